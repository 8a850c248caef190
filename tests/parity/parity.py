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

import faults
import known
import names
import torch
from compare import differences
from families import FAMILIES
from program import PRELUDE, record, replay
from shrink import length, shrink

# Makes glibc hand out zeroed memory, so that PyTorch's `empty` holds what ours does.
ZEROED_MEMORY = "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"


def rule_for(difference):
    return faults.rule_for(difference.steps[-1].message, difference.message)


def is_unexplained(difference):
    return not (rule_for(difference) or known.entry_for(difference))


def confirmed(found, find_differences):
    """Records each unexplained difference again in a process of its own, as an earlier program may
    have corrupted PyTorch's heap. If the recording changes, it is compared again."""
    for difference in found:
        if difference.kind != "CRASH" and is_unexplained(difference):
            again = record([partial(replay, difference.steps)])
            if again != [difference.steps]:
                yield from find_differences(again)
                continue
        yield difference


def shrunk_groups(found, find_differences):
    groups = defaultdict(list)
    for difference in found:
        groups[difference.steps[-1].topic, difference.kind].append(difference)
    for _, group in sorted(groups.items()):
        shortest = min(group, key=lambda difference: length(difference.steps))
        yield len(group), shrink(shortest, find_differences)


def show(count, difference):
    print(f"{count} x {difference.kind}: {'; '.join(step.statement for step in difference.steps)}")
    theirs = difference.steps[-1].message or difference.expected
    ours = difference.message or difference.actual
    for side, text in ("PyTorch: ", theirs), ("tensorsh:", ours):
        print("   ", side, text.partition("\n")[0][:200])


def summarise(heading, counts):
    print(f"== {counts.total()} {heading}")
    for reason, count in counts.most_common():
        print(f"{count:6}  {reason}")


def keep(difference, script):
    """Writes a script that shows the difference when run on both sides."""
    steps = difference.steps
    body = [step.statement for step in steps] + [steps[-1].description()]
    lines = [PRELUDE, "try:", *(f"    {line}" for line in body)]
    lines += ["except Exception as error:", "    describe_error(error)", ""]
    script.write_text("\n".join(lines), encoding="utf-8")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorsh")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--count", type=int, default=1400, help="programs in each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["cpu", "meta", "cuda"], default="cpu")
    parser.add_argument("--all", action="store_true", help="also show the accepted differences")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="make it, with a script for each one shown"
    )
    options = parser.parse_args()
    if options.keep:
        try:
            options.keep.mkdir(parents=True)
        except OSError as error:
            parser.error(f"--keep needs a new folder: {error}")
    return options


def main():
    options = parse_options()
    torch.set_num_threads(1)
    omissions = [*known.missing_from_manual(), *names.faults(options.tensorsh)]
    for omission in omissions:
        print(omission)

    def find_differences(programs):
        return list(differences(options.tensorsh, programs, options.device))

    def find_unexplained(programs):
        return list(filter(is_unexplained, find_differences(programs)))

    total, unexplained, by_rule, listed = 0, 0, Counter(), Counter()
    for name in options.families:
        rngs = [random.Random(f"{name} {options.seed} {i}") for i in range(options.count)]
        programs = record([partial(FAMILIES[name], rng=rng) for rng in rngs])
        found = list(confirmed(find_differences(programs), find_differences))
        new = []
        for difference in found:
            if rule := rule_for(difference):
                by_rule[rule] += 1
            elif entry := known.entry_for(difference):
                listed[entry] += 1
            else:
                new.append(difference)
        print(f"== {name}: {len(programs)} programs, {len(found)} differ, {len(new)} unexplained")
        shown, find = (found, find_differences) if options.all else (new, find_unexplained)
        for number, (count, difference) in enumerate(shrunk_groups(shown, find), 1):
            show(count, difference)
            if options.keep:
                keep(difference, options.keep / f"{name}_{number}.tsc")
        total += len(programs)
        unexplained += len(new)

    summarise("raise another class, as a rule allows", by_rule)
    summarise("differ as the manual lists", listed)
    print(f"== {unexplained} of {total} programs differ otherwise")
    return bool(omissions or unexplained)


if __name__ == "__main__":
    if os.environ.get("GLIBC_TUNABLES") != ZEROED_MEMORY:
        os.environ["GLIBC_TUNABLES"] = ZEROED_MEMORY
        os.execv(sys.executable, [sys.executable, "-B", *sys.argv])
    sys.exit(main())
