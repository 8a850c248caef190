# The critic's backward goes on through the generator, and frees what that saved.
import torch
from torch import nn

generator = nn.Linear(2, 4)
critic = nn.Linear(2, 1)
fake = generator(torch.ones(3, 2)).tanh().view(6, 2)  # blame
critic(fake).mean().backward()  # blame
loss = -critic(fake).mean()
loss.backward()  # raises
