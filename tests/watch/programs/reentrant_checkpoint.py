# The fault is in the graph that checkpointing makes during backward.
import torch
from torch.utils.checkpoint import checkpoint


def block(x):
    gate = x.sigmoid()  # blame
    return gate.mul_(2)  # blame


checkpoint(block, torch.ones(3, requires_grad=True), use_reentrant=True).sum().backward()  # raises
