# Sharded training frees a flat buffer under its views. PyTorch crashes on the next use of one.
import torch

flat = torch.arange(8.0)
weight = flat[2:6]
shard = flat.clone()
flat.untyped_storage().resize_(0)
gradient = torch.zeros_like(weight)
flat.untyped_storage().resize_(32)
flat.copy_(shard)
print(weight.sum(), flush=True)
flat.untyped_storage().resize_(0)  # blame
weight.sum()  # raises
