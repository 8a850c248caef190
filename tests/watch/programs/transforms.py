# torch.func wraps its tensors, and the recorder sees the plain ones inside.
import torch
import torch.autograd.forward_ad as dual
from torch import func, nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(inplace=True), nn.Linear(4, 1))
weights = dict(model.named_parameters())
inputs = torch.randn(5, 3)


def loss(weights, row):
    return func.functional_call(model, weights, row).square().sum()


def doubled(x):
    y = x.clone()
    y[:2].mul_(2)
    return y.sin()


def show(x):
    print(x.sum().item().hex())


show(func.vmap(func.grad(loss), in_dims=(None, 0))(weights, inputs)["0.weight"])
show(func.hessian(lambda row: loss(weights, row))(inputs[0]))
show(func.jacfwd(doubled)(inputs[0]) + func.jacrev(doubled)(inputs[0]))
show(func.jvp(doubled, (inputs,), (inputs,))[1])
show(func.functionalize(doubled)(inputs))
show(func.vmap(doubled, in_dims=1)(inputs))
show(func.linearize(doubled, inputs)[1](inputs))
with dual.dual_level():
    show(dual.unpack_dual(doubled(dual.make_dual(inputs, inputs))).tangent)
x = inputs.clone().requires_grad_()
(slope,) = torch.autograd.grad(doubled(x).sum(), x, create_graph=True)
slope.square().sum().backward()
show(x.grad)


def shifted(rows):
    rows[:, 1:] += rows[:, :-1]  # warns: overlap
    return rows


func.vmap(shifted)(torch.zeros(2, 3, 4))
