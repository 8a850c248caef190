# A trainer thread steps the weights while the main thread still holds a graph.
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1))


def shift(number):
    history = torch.zeros(3, 6) + number
    for _ in range(50):
        history[:, 1:] = history[:, :-1]  # warns: overlap
        model(torch.ones(2, 4)).sum().backward()
    return history.sum().item()


with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(shift, range(4))))


@torch.no_grad()
def decay():
    model[2].weight.mul_(0.5)  # blame


loss = model(torch.ones(2, 4)).sum()  # blame
worker = threading.Thread(target=decay)
worker.start()
worker.join()
loss.backward()  # raises
