# Healthy recurrent layers, and then a hidden state that is carried past the optimizer's step.
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

torch.manual_seed(0)
batch = pad_sequence([torch.randn(length, 3) for length in (5, 2, 4)], batch_first=True)
for kind in (nn.LSTM, nn.GRU, nn.RNN):
    layer = kind(3, 4, num_layers=2, bidirectional=True, batch_first=True, dropout=0.1)
    optimizer = torch.optim.RMSprop(layer.parameters())
    for _ in range(2):
        packed = pack_padded_sequence(batch, [5, 2, 4], batch_first=True, enforce_sorted=False)
        loss = pad_packed_sequence(layer(packed)[0])[0].square().sum() + layer(batch)[0].sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item().hex())
    with torch.inference_mode():
        print(layer(batch)[0].sum().item().hex())

cell = nn.GRUCell(3, 4)
optimizer = torch.optim.SGD(cell.parameters(), lr=0.1)
state = torch.zeros(3, 4)
for chunk in batch.split(2, dim=1):
    for step in chunk.unbind(1):
        state = cell(step, state)  # blame
    state.sum().backward(retain_graph=True)  # raises
    optimizer.step()  # blame
