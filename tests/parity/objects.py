"""Compares generated programs of classes and generators on tensorsh and on CPython.

A program logs each step that it takes, and the class of each error. A seed always gives the same
programs.
"""

import argparse
import contextlib
import difflib
import io
import random
import subprocess
import sys

from object_programs import FAMILIES, PRELUDE

END = "== end\n"


def run_on_python(program):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(program, {"__name__": "__main__"})
    return output.getvalue().partition(END)[0]


def run_on_tensorsh(tensorsh, program):
    run = subprocess.run(
        [tensorsh, "--quiet"],
        input=program,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    failure = f"status {run.returncode}: {run.stderr}" if run.returncode else ""
    return run.stdout.partition(END)[0] + failure


def compare(families, prelude, description):
    """The main function of a comparison of printed text."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tensorsh")
    parser.add_argument("--count", type=int, default=200, help="programs in each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shown", type=int, default=1, help="differences shown in each family")
    options = parser.parse_known_args()[0]  # The other flags are for parity.py.

    differing = 0
    for name, family in families.items():
        found = []
        for i in range(options.count):
            lines = family(random.Random(f"{name} {options.seed} {i}"))
            program = "\n".join([*lines, f"print({END!r}, end='')", ""])
            theirs = run_on_python(prelude + program)
            ours = run_on_tensorsh(options.tensorsh, prelude + program)
            if theirs != ours:
                found.append((len(program), program, theirs.splitlines(), ours.splitlines()))
        print(f"== {name}: {options.count} programs, {len(found)} differ")
        for _, program, theirs, ours in sorted(found)[: options.shown]:
            diff = difflib.unified_diff(theirs, ours, "CPython", "tensorsh", lineterm="")
            print(program, *diff, sep="\n")
        differing += len(found)
    return differing > 0


if __name__ == "__main__":
    # CPython reports here an error in a generator that it closes, and tensorsh drops that.
    sys.unraisablehook = lambda _: None
    sys.exit(compare(FAMILIES, PRELUDE, __doc__))
