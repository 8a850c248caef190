"""Time tensorsh beside PyTorch on the GPU, in one run. The GPU bundle runs this.

A ratio is PyTorch's time over ours, so above 1 is ahead. Bandwidth is the bytes that a row must
move per second, as a share of what PyTorch's contiguous copy_ moves. Each time is the best of five
repeats, and includes waiting for the GPU. This Python must have PyTorch.
"""

import argparse
import math
import os
import subprocess
import sys
from typing import NamedTuple


class Row(NamedTuple):
    name: str
    statement: str
    tensors_moved: float = 0  # How many times the size of `a` it reads and writes, if that counts.
    least_bandwidth: float = 0
    least_ratio: float = 0.95
    loops: int = 5


def small(name: str, statement: str) -> Row:
    return Row(name, statement, least_ratio=2, loops=2000)


SETUP = """
import time
import torch
torch.set_default_device("{device}")
side = {side}
a = torch.rand(1, side) + torch.rand(side, 1); b = a.flip(0); out = a + b; row = torch.rand(side)
square = a[: side // 4, : side // 4].contiguous(); half = square.bfloat16()
order = torch.randperm(side); line = torch.rand(side * side // 16); mask = line > 0.5
entries = torch.randint(0, side, (2, side * side // 64))
sparse = torch.sparse_coo_tensor(entries, line[: entries.size(1)], (side, side))
a16 = a.half(); b16 = b.half(); out16 = a16 + b16; brain = a.bfloat16(); brain_out = brain + 1
flags = a > 1; flags2 = b > 1; flags_out = ~flags
x = torch.ones(4, 4)
"""
ROWS = [
    Row("copy_", "out.copy_(a)", 2, 0.9),
    Row("fill_", "out.fill_(2)", 1, 0.9),
    Row("add", "torch.add(a, b, out=out)", 3, 0.9),
    Row("exp", "torch.exp(a, out=out)", 2, 0.9),
    Row("sum", "y = a.sum()", 1, 0.9),
    Row("add float16", "torch.add(a16, b16, out=out16)", 1.5, 0.9),
    Row("mul bfloat16", "torch.mul(brain, 0.1, out=brain_out)", 1, 0.9),
    Row("sum float16", "y = a16.sum()", 0.5, 0.9),
    Row("to bfloat16", "brain_out.copy_(a)", 1.5, 0.9),
    Row("greater", "torch.gt(a, b, out=flags_out)", 2.25, 0.9),
    Row("and bool", "torch.bitwise_and(flags, flags2, out=flags_out)", 0.75, 0.9),
    Row("sum bool", "y = flags.sum()", 0.25),
    Row("copy_ transposed", "out.copy_(a.t())", 2, 0.8),
    Row("tril_ transposed", "out.t().tril_(-1)", 0.5, least_ratio=2),
    Row("copy_ odd offset", "out[:, 1:].copy_(a[:, :-1])", 2),
    Row("add broadcast", "torch.add(a, row, out=out)", 2),
    Row("cat columns", "y = torch.cat([a, b], 1)", 4),
    Row("sum dim 0", "y = a.sum(0)", 1),
    Row("argmax dim 1", "y = a.argmax(1)", 1),
    Row("cumsum dim 1", "y = a.cumsum(1)", 2),
    Row("cumsum dim 0", "y = a.cumsum(0)", 2),
    Row("softmax dim 1", "y = a.softmax(1)", 2),
    Row("softmax bfloat16", "y = brain.softmax(1)", 1),
    Row("index rows", "y = a[order]", 2),
    Row("index_add_ rows", "out.index_add_(0, order, a)", 3),
    Row("nonzero", "y = mask.nonzero()"),
    Row("sort", "y = line.sort()"),
    Row("coalesce", "y = sparse.coalesce()"),
    Row("matmul float32", "y = square @ square.t()"),
    Row("matmul bfloat16", "y = half @ half.t()"),
    small("add 4x4", "y = x + x"),
    small("add_ 4x4", "x.add_(1)"),
    small("sum 4x4", "y = x.sum()"),
    small("tril_ 4x4", "x.tril_(-1)"),
]
TIMED = """
best = 1e9
for repeat in range({repeats}):
    {wait}
    start = time.perf_counter()
    for i in range({loops}):
        {statement}
    {wait}
    best = min(best, time.perf_counter() - start)
print(best / {loops}, flush=True)
"""
SIDE = 16384  # A float32 matrix of 1 GiB.


def time_rows(program: str, device: str, rehearse: bool, libraries: str | None) -> list[float]:
    """A row that fails gets NaN. CUDA may be unusable after it, so a new process does the rest."""
    wait = "torch.cuda.synchronize()" if device == "cuda" else "pass"
    env = dict(os.environ)
    if libraries:
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, [libraries, env.get("LD_LIBRARY_PATH")]))
    times: list[float] = []
    while len(times) < len(ROWS):
        code = SETUP.format(device=device, side=64 if rehearse else SIDE) + f"{wait}\nprint(0)\n"
        for row in ROWS[len(times) :]:
            repeats, loops = (1, 1) if rehearse else (5, row.loops)
            code += TIMED.format(repeats=repeats, loops=loops, wait=wait, statement=row.statement)
        quiet = [] if program == sys.executable else ["--quiet"]
        child = subprocess.run(
            [program, *quiet, "-c", code], env=env, capture_output=True, text=True
        )
        if not child.stdout:
            sys.exit(f"{program} failed to set up:\n{child.stderr}")
        times += map(float, child.stdout.split()[1:])
        if len(times) < len(ROWS):
            print(f"{program} failed on {ROWS[len(times)].name}:\n{child.stderr}", file=sys.stderr)
            times.append(math.nan)
    return times


def report(ours: list[float], theirs: list[float]) -> None:
    copy_rate = ROWS[0].tensors_moved / theirs[0]
    print(f"copy bandwidth {copy_rate * 4 * SIDE**2 / 1e9:.0f} GB/s")
    print(f"{'':18}{'tensorsh':>12}{'PyTorch':>12}{'ratio':>7}{'bandwidth':>11}  target")
    for row, our, their in zip(ROWS, ours, theirs, strict=True):
        share = row.tensors_moved / our / copy_rate
        met = their / our >= row.least_ratio and share >= row.least_bandwidth
        print(
            f"{row.name:18}{our * 1e6:9.1f} us{their * 1e6:9.1f} us{their / our:7.2f}"
            f"{f'{share:.0%}' if share else '-':>11}  {'met' if met else 'MISSED'}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--libraries", help="a folder of shared libraries for the binary alone")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="run each row once on small tensors, PyTorch's on the CPU, and report no times",
    )
    args = parser.parse_args()
    ours = time_rows(args.binary, "cuda", args.rehearse, args.libraries)
    theirs = time_rows(sys.executable, "cpu" if args.rehearse else "cuda", args.rehearse, None)
    if args.rehearse:
        print(f"{len(ROWS)} rows were tried on both sides")
    else:
        import torch

        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, ", end="")
        report(ours, theirs)
    if any(map(math.isnan, ours + theirs)):
        sys.exit("some rows failed")


if __name__ == "__main__":
    main()
