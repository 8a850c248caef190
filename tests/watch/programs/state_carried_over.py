# The state still leads into the graph of the step before.
import torch

weight = torch.ones(2, 2, requires_grad=True)
state = torch.ones(2)
for _ in range(2):
    hidden = torch.tanh(weight @ state)
    state = hidden + 1  # blame
    state.pow(2).sum().backward()  # raises
