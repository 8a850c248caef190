# Each from_numpy gives another storage, though all of them are the array's memory.
import numpy as np
import torch

array = np.zeros(8, dtype=np.float32)
left = torch.from_numpy(array[:4])
right = torch.as_tensor(array[4:])
whole = torch.from_numpy(array)
unaligned = torch.frombuffer(array, dtype=torch.int16, offset=1, count=2)
right += 1
whole[:2].fill_(2)
apart = torch.from_numpy(np.zeros(8, dtype=np.float32))
lent = torch.zeros(4)
back = torch.from_numpy(lent.numpy()[1:])
own = torch.zeros(4)
print(whole)
