import torch

weight = torch.ones(2, 2)
weight.untyped_storage().resize_(0)  # blame
weight.as_strided((4,), (1,))  # raises
