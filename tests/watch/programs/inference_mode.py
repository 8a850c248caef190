# Under inference_mode an operation arrives whole. Its views must still share their base's version.
import torch

torch.manual_seed(0)
weight = torch.randn(2, 3, requires_grad=True)
cache = torch.randn(2, 3)
loss = (weight * cache).sum()  # blame
with torch.inference_mode():
    print(cache.t().reshape(6))  # copies: 1 times, 24 bytes
    cache.reshape(6).narrow(0, 1, 2).zero_()  # blame
loss.backward()  # raises
