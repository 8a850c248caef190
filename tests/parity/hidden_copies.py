"""Compares copies() with the clones that PyTorch makes, on random views, reshapes and products.

PyTorch's are counted by a TorchDispatchMode. The bytes must agree on every line.
"""

import argparse
import collections
import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode

COPYING = (torch.ops.aten.clone.default, torch.ops.aten._to_copy.default)
SIZES = [1, 1, 2, 2, 3, 4]


class CloneCounter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.nbytes = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if func in COPYING:
            self.nbytes += result.nbytes
        return result


def laid_out(rng, sizes, requires_grad):
    """Code for a tensor of these sizes, which may be sliced, permuted and expanded."""
    order = list(range(len(sizes)))
    if rng.random() < 0.5:
        rng.shuffle(order)
    stored, cuts = [], []
    for dim in order:
        size = 1 if rng.random() < 0.1 else sizes[dim]
        step = rng.choice([1] * 8 + [2])
        stored.append(size * step + rng.choice([0] * 6 + [1]))
        cuts.append(f":{size * step}:{step}")
    back = [order.index(dim) for dim in range(len(sizes))]
    made = f"torch.ones({stored}, requires_grad={requires_grad})"
    return f"{made}[{', '.join(cuts)}].permute({back}).expand({list(sizes)})"


def other_sizes(rng, sizes):
    sizes = list(sizes)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(sizes))
        if rng.random() < 0.7:
            sizes[at : at + 2] = [math.prod(sizes[at : at + 2])]
        elif sizes[at] % 2 == 0:
            sizes[at : at + 1] = [2, sizes[at] // 2]
    return sizes


def product(rng, tensor):
    """Code that multiplies t with a new tensor, from either side."""
    is_left = rng.random() < 0.5
    inner = tensor.shape[-1 if is_left or tensor.dim() == 1 else -2]
    batch = [rng.choice([n, n, n, 1] if n != 1 else SIZES) for n in tensor.shape[:-2]]
    batch = [rng.choice(SIZES) for _ in range(rng.choice([0, 0, 0, 1, 2]))] + batch
    matrix = [inner, rng.choice(SIZES)] if is_left else [rng.choice(SIZES), inner]
    sizes = rng.choice([[inner], matrix, batch[-1:] + matrix, batch + matrix, batch + matrix])
    other = laid_out(rng, sizes, rng.random() < 0.3) + f".to({tensor.dtype})"
    return f"t @ {other}" if is_left else f"{other} @ t"


def next_step(rng, tensor):
    if tensor.dim() == 0:
        return "t[None]"
    first, last = sorted(rng.choices(range(tensor.dim()), k=2))
    sizes = list(tensor.shape)
    if rng.random() < 0.4:
        return product(rng, tensor)
    return rng.choice(
        [
            f"t.transpose({first}, {last})",
            f"t.narrow({first}, 0, {rng.randint(min(1, sizes[first]), sizes[first])})",
            f"t.unsqueeze({first}).expand({[*sizes[:first], 2, *sizes[first:]]})",
            "t[..., ::2]",
            f"t.reshape({other_sizes(rng, sizes)})",
            f"t.flatten({first}, {last})",
            "t.ravel()",
            "t.contiguous()",
            rng.choice(["t.float()", "t.double()", "t.detach()", "t[:0]"]),
        ]
    )


def program(rng):
    """Each line of a program, with the bytes that PyTorch copied there."""
    sizes = rng.choices(SIZES, k=rng.randint(2, 5))
    code = laid_out(rng, sizes, rng.random() < 0.3)
    scope = {"torch": torch}
    for _ in range(rng.randint(3, 7)):
        line = ("with torch.no_grad(): " if rng.random() < 0.1 else "") + f"t = {code}"
        with CloneCounter() as counter:
            exec(line, scope)
        yield line, counter.nbytes
        if scope["t"].numel() > 10_000:
            return
        code = next_step(rng, scope["t"])


def reported_bytes(tensorsh, lines):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [tensorsh, "--quiet", "--report", report, "-"]
        subprocess.run(command, input="\n".join(lines), text=True, check=True)
        by_line = collections.Counter()
        for copy in json.loads(report.read_text())["copies"]:
            by_line[copy["line"]] += copy["bytes"]
        return by_line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorsh")
    parser.add_argument("--count", type=int, default=5000, help="programs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_known_args()[0]  # The other flags are for parity.py.

    programs = [list(program(random.Random(f"{options.seed} {i}"))) for i in range(options.count)]
    reported = reported_bytes(options.tensorsh, [line for one in programs for line, _ in one])
    start, differing = 1, 0
    for one in programs:
        rows = [(line, theirs, reported[start + i]) for i, (line, theirs) in enumerate(one)]
        start += len(one)
        if all(theirs == ours for _, theirs, ours in rows):
            continue
        differing += 1
        for line, theirs, ours in rows if differing <= 5 else []:
            print(line + ("" if theirs == ours else f"  # PyTorch {theirs} B, tensorsh {ours} B"))
    copying = sum(any(nbytes for _, nbytes in one) for one in programs)
    print(f"== hidden copies: {len(programs)} programs, {copying} copy, {differing} differ")
    return differing > 0


if __name__ == "__main__":
    sys.exit(main())
