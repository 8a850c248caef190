import numpy as np
import torch

image = np.fliplr(np.zeros((2, 3)))
torch.from_numpy(image)  # raises
