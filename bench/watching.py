"""What `tensorsh watch` adds to a training step, beside PyTorch's anomaly mode."""

import itertools
import subprocess
import sys
from pathlib import Path

TRAINING = Path(__file__).with_name("training.py")
ROUNDS = 3


def train(python: list[str], *arguments: str) -> list[float]:
    done = subprocess.run([*python, TRAINING, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return [float(word) for word in done.stdout.split()]


def time_watching(binary: str) -> None:
    alone, watched = [sys.executable], [binary, "watch", "--python", sys.executable]
    ways = [(alone, "plain"), (watched, "plain"), (alone, "anomaly")]
    print(f"\n{'watch, a training step':24}{'alone':>11}{'watched':>19}{'anomaly mode':>19}")
    for method, width in itertools.product(("SGD", "AdamW"), ("32", "256")):
        rounds = [
            [train(python, width, method, mode)[0] for python, mode in ways] for _ in range(ROUNDS)
        ]
        plain, *others = map(min, zip(*rounds, strict=True))
        cells = "".join(f"{step * 1e3:8.1f} ms{step / plain:7.2f}x" for step in others)
        print(f"{f'{method}, width {width}':24}{plain * 1e3:8.1f} ms{cells}", flush=True)

    peaks = train(watched, "32", "AdamW", "memory")
    print(f"\n{'watch, peak memory':24}{'100 steps':>11}{'1,000 steps':>14}")
    for name, (early, late) in ("the program", peaks[::2]), ("tensorsh", peaks[1::2]):
        print(f"{name:24}{early:8.1f} MB{late:11.1f} MB")
