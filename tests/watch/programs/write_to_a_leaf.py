# A weight is initialised without no_grad.
from torch import nn

layer = nn.Linear(3, 3)
layer.weight[0].zero_()  # raises
