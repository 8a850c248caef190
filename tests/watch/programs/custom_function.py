# A Function saves its input, which the caller then reuses as scratch space.
import torch


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * 3 * x**2


class DoubleInPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


weight = torch.arange(3.0, requires_grad=True)
Cube.apply(DoubleInPlace.apply(weight + 1)).sum().backward()
print(weight.grad)

hidden = weight + 1
out = Cube.apply(hidden)  # blame
hidden.zero_()  # blame
out.sum().backward()  # raises
