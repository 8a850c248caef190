"""Looks for differences between tensorsh and PyTorch by running random programs on both.

A seed always gives the same programs. Differences are grouped by the call and the property that
differs, and one program of each group is shrunk and shown.
"""

import argparse
import os
import random
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import known
import names
import torch
from compare import differences
from families import FAMILIES
from program import PRELUDE, record, replay
from shrink import length, shrink

# Makes glibc hand out zeroed memory, so that PyTorch's `empty` holds what ours does.
ZEROED_MEMORY = "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"


def recorded_alone(differences):
    """PyTorch may have corrupted its heap in an earlier program of the same process."""
    return [steps for found in differences for steps in record([partial(replay, found.steps)])]


def shrunk_groups(found, find_differences):
    groups = defaultdict(list)
    for difference in found:
        groups[difference.steps[-1].topic, difference.kind].append(difference)
    for _, group in sorted(groups.items()):
        shortest = min(group, key=lambda difference: length(difference.steps))
        yield len(group), shrink(shortest, find_differences)


def show(count, difference):
    print(f"{count} x {difference.kind}: {'; '.join(step.statement for step in difference.steps)}")
    if "raises=" not in difference.kind:
        print(f"    PyTorch:  {difference.expected[:200]}\n    tensorsh: {difference.actual[:200]}")


def keep(difference, script):
    """Adds the program to a conformance script, which is then to be recorded on PyTorch."""
    steps = difference.steps
    body = [step.statement for step in steps] + [steps[-1].description()]
    lines = ["", "try:", *(f"    {line}" for line in body)]
    lines += ["except Exception as error:", "    describe_error(error)", ""]
    before = script.read_text(encoding="utf-8") if script.exists() else PRELUDE
    script.write_text(before + "\n".join(lines), encoding="utf-8")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorsh")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--count", type=int, default=1400, help="programs in each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["cpu", "meta", "cuda"], default="cpu")
    parser.add_argument("--all", action="store_true", help="also show the listed differences")
    parser.add_argument("--keep", type=Path, metavar="SCRIPT", help="add what is shown to it")
    return parser.parse_args()


def main():
    options = parse_options()
    torch.set_num_threads(1)
    faults = [*known.missing_from_manual(), *names.faults(options.tensorsh)]
    for fault in faults:
        print(fault)

    def find_differences(programs):
        return list(differences(options.tensorsh, programs, options.device))

    def find_unlisted(programs):
        return [d for d in find_differences(programs) if not known.entry_for(d)]

    total, unlisted, listed = 0, 0, Counter()
    for name in options.families:
        rngs = [random.Random(f"{name} {options.seed} {i}") for i in range(options.count)]
        programs = record([partial(FAMILIES[name], rng=rng) for rng in rngs])
        found = find_differences(programs)
        again = recorded_alone(found)
        garbled = [d for d in found if d.kind != "CRASH" and d.steps not in again]
        found = [d for d in found if d not in garbled]
        found += find_differences(recorded_alone(garbled))
        new = [difference for difference in found if not known.entry_for(difference)]
        print(f"== {name}: {len(programs)} programs, {len(found)} differ, {len(new)} not listed")
        shown, find = (found, find_differences) if options.all else (new, find_unlisted)
        for count, difference in shrunk_groups(shown, find):
            show(count, difference)
            if options.keep:
                keep(difference, options.keep)
        total += len(programs)
        unlisted += len(new)
        listed.update(filter(None, map(known.entry_for, found)))

    print(f"== {total} programs: {listed.total()} differ as the manual lists, {unlisted} otherwise")
    for entry, count in listed.most_common():
        print(f"{count:6}  {entry}")
    return bool(faults or unlisted)


if __name__ == "__main__":
    if os.environ.get("GLIBC_TUNABLES") != ZEROED_MEMORY:
        os.environ["GLIBC_TUNABLES"] = ZEROED_MEMORY
        os.execv(sys.executable, [sys.executable, "-B", *sys.argv])
    sys.exit(main())
