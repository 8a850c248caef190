# Under autocast a layer saves a cast of its weight, so changing the weight itself does no harm.
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.Flatten(), nn.Linear(24, 8))
optimizer = torch.optim.Adam(model.parameters())
scaler = torch.amp.GradScaler("cpu")
for dtype in (torch.bfloat16, torch.float16, torch.bfloat16):
    with torch.autocast("cpu", dtype):
        out = model(torch.randn(5, 2, 8))
        out = F.scaled_dot_product_attention(out[None], out[None], out[None])[0]
        loss = F.cross_entropy(out, torch.arange(5)) + torch.cdist(out, out).mean()
    model[3].weight.data.mul_(0.9)
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    print(out.dtype, loss.item().hex())

with torch.autocast("cpu", torch.bfloat16):
    gates = model(torch.randn(5, 2, 8)).sigmoid()  # blame
    gates *= 2  # blame
gates.sum().backward()  # raises
