# A mask that was expanded has one row of memory for all its rows.
import torch

mask = torch.zeros(1, 4).expand(3, 4)  # blame
mask += torch.eye(3, 4)  # raises
