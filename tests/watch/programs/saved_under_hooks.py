# A saved-tensor hook switches PyTorch's version check off, so the gradient is silently wrong.
import torch

x = torch.ones(3, requires_grad=True)
with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved):
    y = x.exp()  # blame
y += 1  # blame
y.sum().backward()  # warns: hidden-write
print(x.grad)
