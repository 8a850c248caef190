"""Looks for differences between tensorsh and PyTorch by running random programs on both.

A seed always gives the same programs. Differences are grouped by the call and the property that
differs, and the shortest program of each group is shown.
"""

import argparse
import contextlib
import os
import pickle
import random
import re
import sys
import tempfile
from collections import defaultdict

import torch
from compare import differences
from families import FAMILIES
from known import is_known
from program import Finished, Program, prelude_scope

# Makes glibc hand out zeroed memory, so that PyTorch's `empty` holds what ours does.
ZEROED_MEMORY = "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"


def write_programs(family, seeds, file):
    scope = prelude_scope()
    for seed in seeds:
        program = Program(scope)
        with contextlib.suppress(Finished):
            family(program, random.Random(seed))
        pickle.dump(program.steps, file)
        file.flush()


def record(family, seeds):
    """Writes programs in a child process, and skips those that crash PyTorch."""
    programs = []
    while seeds:
        with tempfile.TemporaryFile() as file:
            sys.stdout.flush()
            if (child := os.fork()) == 0:
                write_programs(family, seeds, file)
                os._exit(0)
            if os.WEXITSTATUS(os.waitpid(child, 0)[1]) != 0:
                raise SystemExit("the generator failed")
            file.seek(0)
            written = []
            with contextlib.suppress(EOFError):
                while True:
                    written.append(pickle.load(file))
        programs += written
        seeds = seeds[len(written) + 1 :]
    return programs


def needed_statements(steps):
    """Leaves out the steps that failed, and those whose result the last one does not use."""
    kept = [steps[-1].statement]
    for step in reversed(steps[:-1]):
        name, _, expression = step.statement.partition(" = ")
        is_pure = name.isidentifier() and not re.search(r"_\(|out=|rand|backward", expression)
        is_used = re.search(rf"\b{name}\b", " ".join(kept)) if is_pure else True
        if is_used and not step.expected[0].startswith("raises="):
            kept.insert(0, step.statement)
    return kept


def report(found):
    groups = defaultdict(list)
    for difference in found:
        groups[difference.steps[-1].topic, difference.kind].append(difference)
    for (_, kind), group in sorted(groups.items()):
        shortest = min(group, key=lambda d: len("".join(needed_statements(d.steps))))
        print(f"{len(group)} x {kind}: {'; '.join(needed_statements(shortest.steps))}")
        if "raises=" not in kind:
            print(f"    PyTorch:  {shortest.expected[:200]}\n    tensorsh: {shortest.actual[:200]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorsh")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--count", type=int, default=2000, help="programs in each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["cpu", "cuda", "meta"], default="cpu")
    parser.add_argument("--all", action="store_true", help="also show the known differences")
    options = parser.parse_args()

    torch.set_num_threads(1)
    total = 0
    for name in options.families:
        seeds = [f"{name} {options.seed} {i}" for i in range(options.count)]
        programs = record(FAMILIES[name], seeds)
        found = list(differences(options.tensorsh, programs, options.device))
        new = [difference for difference in found if options.all or not is_known(difference)]
        print(f"== {name}: {len(programs)} programs, {len(found)} differ, {len(new)} shown")
        report(new)
        total += len(new)
    return total > 0


if __name__ == "__main__":
    if os.environ.get("GLIBC_TUNABLES") != ZEROED_MEMORY:
        os.environ["GLIBC_TUNABLES"] = ZEROED_MEMORY
        os.execv(sys.executable, [sys.executable, "-B", *sys.argv])
    sys.exit(main())
