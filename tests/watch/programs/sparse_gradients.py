# Operations on sparse tensors are skipped, and what happens around them is still seen.
import torch
from torch import nn

torch.manual_seed(0)
words = torch.tensor([[1, 2, 2], [4, 1, 0]])
for table in (nn.Embedding(6, 3, sparse=True), nn.EmbeddingBag(6, 3, sparse=True)):
    for kind in (torch.optim.SparseAdam, torch.optim.SGD, torch.optim.Adagrad):
        optimizer = kind(table.parameters(), lr=0.1)
        for _ in range(2):
            optimizer.zero_grad()
            (table(words).square().sum() + table(words.flip(0)).sum()).backward()
            optimizer.step()
        print(table.weight.grad.layout, table.weight.sum().item().hex())

edges = torch.eye(4).to_sparse()
features = torch.randn(4, 3, requires_grad=True)
mixed = (torch.sparse.mm(edges, features) + edges.to_sparse_csr() @ features).exp()
edges.clone().mul_(2).coalesce().values().add_(1)
mixed.data.clamp_(max=1)  # blame
(mixed * 2).sum().backward()  # warns: hidden-write
print(features.grad.sum().item().hex())
