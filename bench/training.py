"""The program that watching.py times: training steps of four transformer layers.

training.py WIDTH SGD|AdamW plain|anomaly|memory
"""

import os
import re
import sys
import time
from pathlib import Path

import torch
from torch import nn

BATCH, TOKENS = 8, 64
# A repeat is long enough to fill the channel, so that it also shows a replay that falls behind.
STEPS, REPEATS = 15, 2

width, method, mode = int(sys.argv[1]), sys.argv[2], sys.argv[3]
layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, batch_first=True)
model = nn.TransformerEncoder(layer, 4)
optimizer = getattr(torch.optim, method)(model.parameters(), lr=1e-4)
tokens = torch.randn(BATCH, TOKENS, width)


def train(steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        optimizer.zero_grad()
        model(tokens).square().mean().backward()
        optimizer.step()
    return (time.perf_counter() - start) / steps


def peak_megabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1e3


if mode == "memory":
    for steps in (100, 900):
        train(steps)
        print(peak_megabytes(os.getpid()), peak_megabytes(os.getppid()))
else:
    torch.autograd.set_detect_anomaly(mode == "anomaly")
    train(2)
    print(min(train(STEPS) for _ in range(REPEATS)))
