"""Time tensorsh beside PyTorch and NumPy in one run, on the CPU. `make bench` runs this.

A ratio is the peer's time over ours, so above 1 is ahead. The three take turns for three rounds,
and each time is the best of all its repeats, as a shared machine changes speed by the second.
"of copy" is the memory traffic that a row needs, per second, as a share of that of the fastest
plain copy in the run.
"""

import argparse
import importlib.metadata
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from checkpoints import time_inspect
from watching import time_watching
from workloads import KERNELS, SUITES, VARIETY, Suite

RUN_TORCH = Path(__file__).resolve().parent.parent / "tools" / "run_torch.py"
ROUNDS = 3
REPEATS = 5
TIMED = """
times = []
for repeat in range({repeats}):
    start = time.perf_counter()
    for i in range({loops}):
        {statement}
    times.append((time.perf_counter() - start) / {loops})
print(*times, flush=True)
"""

ONE_STEP = """
import torch
import torch.nn as nn
import torch.nn.functional as F

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = nn.Linear(4, 8), nn.Linear(8, 2)

    def forward(self, x):
        return self.out(F.relu(self.hidden(x)))

model = Net()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
F.mse_loss(model(torch.randn(16, 4)), torch.randn(16, 2)).backward()
optimizer.step()
print(model.out.weight)
"""

Times = dict[str, float]


class Results(NamedTuple):
    ours: Times
    torch: Times
    numpy: Times


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def time_rows(
    who: str,
    command: list[str],
    setup: str,
    loops: int,
    rows: dict[str, str],
    summary: Callable[[list[float]], float] = min,
) -> Times:
    parts = [TIMED.format(repeats=REPEATS, loops=loops, statement=s) for s in rows.values()]
    times: Times = {}
    with tempfile.NamedTemporaryFile("w", suffix=".tsc") as script:
        script.write("\n".join(["import time", setup, *parts]))
        script.flush()
        with subprocess.Popen([*command, script.name], stdout=subprocess.PIPE, text=True) as child:
            assert child.stdout is not None
            for number, name in enumerate(rows, 1):
                show_progress(f"{who} {number}/{len(rows)}: {name}")
                if not (line := child.stdout.readline()):
                    sys.exit(f"\n{who} failed at '{name}'")
                times[name] = summary([float(word) for word in line.split()])
    return times


def time_suite(suite: Suite, binary: str) -> Results:
    same = {row.name: row.statement for row in suite.rows}
    twins = {row.name: row.numpy for row in suite.rows if row.numpy}
    numpy_setup = "import numpy as np\n" + suite.numpy_setup
    return Results(
        time_rows("tensorsh", [binary, "--quiet"], suite.setup, suite.loops, same),
        time_rows("PyTorch", [sys.executable, str(RUN_TORCH)], suite.setup, suite.loops, same),
        time_rows("NumPy", [sys.executable], numpy_setup, suite.loops, twins),
    )


def time_process(who: str, program: str, code: str, row: str = "first answer") -> Times:
    def once(number: int) -> float:
        show_progress(f"{who} {number + 1}/{REPEATS}: start-up")
        start = time.perf_counter()
        if subprocess.run([program, "-c", code], stdout=subprocess.DEVNULL).returncode != 0:
            sys.exit(f"\n{who} failed on: {code}")
        return time.perf_counter() - start

    return {row: min(map(once, range(REPEATS)))}


def time_startup(binary: str) -> Results:
    ours = "x = zeros(10,10); y = x[:, :0]; tril_(x, -1)"
    on_torch = "import torch; x = torch.zeros(10,10); y = x[:, :0]; print(x.tril_(-1))"
    on_numpy = "import numpy as np; x = np.zeros((10,10)); y = x[:, :0]; print(np.tril(x, -1))"
    return Results(
        time_process("tensorsh", binary, ours),
        time_process("PyTorch", sys.executable, on_torch),
        time_process("NumPy", sys.executable, on_numpy),
    )


def time_model(binary: str) -> Results:
    return Results(
        time_process("tensorsh", binary, ONE_STEP, "two layers, one step"),
        time_process("PyTorch", sys.executable, ONE_STEP, "two layers, one step"),
        {},
    )


def best_of_rounds(measure: Callable[[], Results]) -> Results:
    rounds = [measure() for _ in range(ROUNDS)]
    return Results(
        *(
            {row: min(run[row] for run in runs) for row in runs[0]}
            for runs in zip(*rounds, strict=True)
        )
    )


def cell(seconds: float | None) -> str:
    if seconds is None:
        return f"{'-':>11}"
    scale, unit = (
        (1e3, "ms") if seconds >= 1e-3 else (1e6, "us") if seconds >= 1e-5 else (1e9, "ns")
    )
    return f"{seconds * scale:8.1f} {unit}"


def copy_bandwidth(binary: str) -> float:
    """MiB read and written per second, by whoever copies fastest."""
    copy = next(row for row in KERNELS.rows if row.name == "copy_")
    results = best_of_rounds(partial(time_suite, KERNELS._replace(rows=[copy]), binary))
    return copy.traffic / min(times[copy.name] for times in results)


def report(suite: str, results: Results, least_seconds: Times) -> None:
    ours, torch, numpy = results
    over_torch = {row: torch[row] / ours[row] for row in ours}
    over_best = {row: min(torch[row], numpy.get(row, torch[row])) / ours[row] for row in ours}
    show_progress("")
    print(
        f"\n{suite:24}{'tensorsh':>11}{'PyTorch':>11}{'NumPy':>11}{'/PyTorch':>10}{'/faster':>10}"
        + (f"{'of copy':>9}" if least_seconds else "")
    )
    for row in ours:
        times = "".join(cell(each.get(row)) for each in results)
        share = f"{least_seconds[row] / ours[row]:9.0%}" if row in least_seconds else ""
        print(f"{row:24}{times}{over_torch[row]:10.2f}{over_best[row]:10.2f}{share}")
    means = [statistics.geometric_mean(ratios.values()) for ratios in (over_torch, over_best)]
    print(f"{'geometric mean':57}{means[0]:10.2f}{means[1]:10.2f}", flush=True)


def time_on_busy_cores(binary: str) -> None:
    """Means, not best times, which would hide a wait for a thread that has lost its core."""
    spin = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(spin) for _ in range(len(os.sched_getaffinity(0)) - 1)]
    print(f"\n{'busy cores':24}{'threads':>11}{'one thread':>11}{'ratio':>10}")
    try:
        for suite in KERNELS, VARIETY:
            rows = {row.name: row.statement for row in suite.rows}
            commands = [[binary, "--quiet"], [binary, "--quiet", "--threads", "1"]] * ROUNDS
            runs = [
                time_rows("tensorsh", command, suite.setup, 4 * suite.loops, rows, statistics.mean)
                for command in commands
            ]
            show_progress("")
            for row in rows:
                shared, alone = (statistics.mean(run[row] for run in runs[i::2]) for i in (0, 1))
                print(f"{row:24}{cell(shared)}{cell(alone)}{shared / alone:10.2f}", flush=True)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def main() -> None:
    known = ["startup", "model", *SUITES, "busy", "inspect", "watch"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("suites", nargs="*", default=known, help=", ".join(known))
    args = parser.parse_args()
    if unknown := [suite for suite in args.suites if suite not in known]:
        parser.error(f"no suite '{unknown[0]}'; there are {', '.join(known)}")

    torch, numpy = map(importlib.metadata.version, ["torch", "numpy"])
    print(f"PyTorch {torch}, NumPy {numpy}, {len(os.sched_getaffinity(0))} cores", flush=True)
    bandwidth = 0.0
    for name in args.suites:
        if name == "startup":
            report(name, best_of_rounds(partial(time_startup, args.binary)), {})
        elif name == "model":
            report(name, best_of_rounds(partial(time_model, args.binary)), {})
        elif name == "busy":
            time_on_busy_cores(args.binary)
        elif name == "inspect":
            time_inspect(os.path.realpath(args.binary))
        elif name == "watch":
            time_watching(args.binary)
        else:
            bound = [row for row in SUITES[name].rows if row.traffic]
            if bound and not bandwidth:
                bandwidth = copy_bandwidth(args.binary)
                show_progress("")
                print(f"\nA plain copy moves {bandwidth / 1024:.1f} GiB/s, read and written.")
            least_seconds = {row.name: row.traffic / bandwidth for row in bound}
            results = best_of_rounds(partial(time_suite, SUITES[name], args.binary))
            report(name, results, least_seconds)


if __name__ == "__main__":
    main()
