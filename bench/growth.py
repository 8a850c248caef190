"""Show how time and memory grow when a script gets ten times as large, with the echo on.

A ratio of 10 is proportional. Start-up is subtracted, and each time is the least CPU time of a few
runs. With --instructions, Valgrind counts those instead, which a busy machine does not disturb.
"""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

REPEATS = 3


class Workload(NamedTuple):
    name: str
    step: str  # Repeated, with {i} and {next} counting.
    first: str = ""
    last: str = ""
    flags: tuple[str, ...] = ()

    def script(self, count: int) -> str:
        steps = (self.step.format(i=i, next=i + 1) for i in range(count))
        return "\n".join([self.first, *steps, self.last])


# One line for each step.
LINES = [
    Workload("arithmetic", "n = n + {i}; n", first="n = 0"),
    Workload("views and writes", "y = x[1:].t(); y.add_({i})", first="x = zeros(3, 3)"),
    Workload("a new name each", "x{i} = ones(2); x{i}"),
    Workload("names deleted", "x{i} = ones(2); x{i}; del x{i}"),
    Workload("functions", "def f{i}(a): return a + {i}"),
    Workload("one graph", "y = y * 1; y", "y = ones(2, requires_grad=True)", "y.sum().backward()"),
    Workload("warnings", "x[:, 1:] = x[:, :-1]", first="x = zeros(3, 3)"),
    Workload("transcript", ">>> x = ones(2) * {i}; x"),
]

# One more live alias for each step.
BASE = "x = zeros(10_000, 2)"
ALIASES = [
    Workload("of one tensor", "v{i} = x[{i}]; v{i}", BASE),
    Workload("each of the last", "v{next} = v{i}[:]; v{next}", "v0 = zeros(2)"),
    Workload("in pairs", "x{i} = ones(2); v{i} = x{i}[1:]; v{i}"),
    Workload("in a list", "rows.append(x[{i}]); rows[-1]", f"{BASE}; rows = []"),
    Workload("in a dict", "rows['{i}'] = x[{i}]; rows['{i}']", f"{BASE}; rows = {{}}"),
    Workload("written through", "v{i} = x[{i}]; v{i}.add_(1)", BASE, "writes(x)"),
    Workload("then aliases()", "v{i} = x[{i}]", BASE, "aliases()"),
]

# One more variable for each step, under --trace.
TRACE = ("--trace",)
TRACED = [
    Workload("traced names", "x{i} = ones(2); x{i} += 1", flags=TRACE),
    Workload("traced aliases", "v{i} = x[{i}]; v{i}.add_(1)", BASE, flags=TRACE),
    Workload("traced lists", "p{i} = [ones(2)]; p{i}.append(p{i}[0][1:])", flags=TRACE),
    Workload(
        "traced leaves", "w{i} = ones(2).requires_grad_(); w{i}.sum().backward()", flags=TRACE
    ),
]

Meter = Callable[[list[str], Path], float]


def run_under(tool: list[str], command: list[str]) -> None:
    quiet = subprocess.DEVNULL
    subprocess.run([*tool, *command], stdout=quiet, stderr=quiet, check=True)


def cpu_milliseconds(command: list[str], _log: Path) -> float:
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run_under([], command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1e3 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    return min(once() for _ in range(REPEATS))


def million_instructions(command: list[str], log: Path) -> float:
    run_under(
        ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={log}"], command
    )
    return int(log.read_text().split()[-1]) / 1e6


# A child of this process would count Python's own memory in its peak, so GNU time starts it.
def peak_mebibytes(command: list[str], log: Path) -> float:
    run_under(["time", "--format=%M", f"--output={log}"], command)
    return int(log.read_text()) / 1024


def measure(meter: Meter, command: list[str], script: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script.tsc")
        path.write_text(script)
        return meter([*command, str(path)], Path(folder, "log"))


def growth(meter: Meter, binary: str, workload: Workload, count: int) -> str:
    start_up, small, large = (
        measure(meter, [binary, *workload.flags], workload.script(steps))
        for steps in (1, count, 10 * count)
    )
    small, large = small - start_up, large - start_up
    return f"{small:10.1f}{large:10.1f}{large / small:7.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--instructions", action="store_true")
    parser.add_argument("--only", default="", help="the rows whose names hold this text")
    args = parser.parse_args()
    work, unit = (
        (million_instructions, "million instructions")
        if args.instructions
        else (cpu_milliseconds, "CPU ms")
    )
    for title, workloads, count in [
        ("lines", LINES, 10_000),
        ("live aliases", ALIASES, 1_000),
        ("variables", TRACED, 1_000),
    ]:
        sizes = f"{count:10,}{10 * count:10,}{'ratio':>7}"
        print(f"\n{'':18}{unit:>27}{'peak MiB':>27}\n{title:18}{sizes}{sizes}")
        for workload in workloads:
            if args.only in workload.name:
                cells = (growth(m, args.binary, workload, count) for m in (work, peak_mebibytes))
                print(f"{workload.name:18}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
