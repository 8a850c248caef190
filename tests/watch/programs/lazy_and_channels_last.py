# Parameters that were given other data: by a lazy module's first call, and by a conversion.
import torch
from torch import nn

print(nn.LazyLinear(4)(torch.ones(3, 5)).shape)
conv = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
with torch.no_grad():
    conv.weight.flatten(1)[:, :5] = 0  # warns: lost-write
