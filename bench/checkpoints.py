"""Time `tensorsh inspect` on 2 GB files, beside the least that Python does for the same answer."""

import os
import subprocess
import sys
import tempfile
import time

REPEATS = 5
WRITE = """
weights = {f"layers.{i}.weight": rand(1024, 1728) for i in range(300)}
save_file(weights, "model.safetensors")
torch.save(weights, "model.pt")
for i in range(150):
    weights[f"layers.{150 + i}.weight"].copy_(weights[f"layers.{i}.weight"])
save_file(weights, "pairs.safetensors")
"""
# Without PyTorch or a copy of the data, and with the hash that processors have instructions for.
HASH = """
import hashlib, json, mmap
with open('pairs.safetensors', 'rb') as file:
    data = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
start = 8 + int.from_bytes(data[:8], 'little')
spans = [entry['data_offsets'] for entry in json.loads(bytes(data[8:start])).values()]
assert len({hashlib.sha256(data[start + a : start + b]).digest() for a, b in spans}) == 150
"""
PEERS = {
    "model.safetensors": "import safetensors as s; s.safe_open('model.safetensors', 'np').keys()",
    "model.pt": "import torch; torch.load('model.pt', map_location='meta', mmap=True)",
    "pairs.safetensors": HASH,
}


def measure(command: list[str], folder: str) -> tuple[float, float]:
    """The milliseconds and peak megabytes of one run. The peak is at least this process's own."""
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return (time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1e3


def time_inspect(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, "-c", WRITE], cwd=folder, check=True)
        print(f"\n{'inspect, 2 GB':24}{'tensorsh':>20}{'Python':>20}{'/Python':>10}")
        for name, peer in PEERS.items():
            commands = [binary, "inspect", name], [sys.executable, "-c", peer]
            ours, theirs = (min(measure(c, folder) for _ in range(REPEATS)) for c in commands)
            cells = "".join(f"{ms:9.1f} ms{mb:5.0f} MB" for ms, mb in (ours, theirs))
            print(f"{name:24}{cells}{theirs[0] / ours[0]:10.2f}")
