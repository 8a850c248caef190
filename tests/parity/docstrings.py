"""Runs the examples in PyTorch's docstrings on both sides, and gives the share that print the same.

The examples are read from the installed package: from each public function of `torch` and each
public method of `Tensor`. All those of one docstring make one script, which starts with
`import torch` and a seed, and prints the value of each expression as the Python prompt would. The
output that the docstring shows is not used. A docstring that several names share counts once.

The denominator is the scripts that run to their end on PyTorch and print the same there twice. One
that shows an error, needs a GPU or uses a name that it never defines does not run. One that prints
uninitialised memory or an address is counted apart. Nothing is excluded for what tensorsh lacks.
"""

import argparse
import ast
import contextlib
import ctypes
import inspect
import os
import re
import signal
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import torch

REQUIRED_SHARE = 0.75
SECONDS_FOR_EACH = 20
PREAMBLE = """\
import torch
torch.manual_seed(0)
def echo_value(value):
    if value is not None:
        print(repr(value))
"""
M_PERTURB = -6  # The option of glibc's mallopt that fills each new block with a byte.
ADDRESS = re.compile(r" at 0x[0-9a-f]+>")
LEFT_OUT = re.compile(r"leaves out|AttributeError|NameError|ModuleNotFoundError|ImportError")
MISSING, ERROR, DIFFERENT = "lack a name or a feature", "raise an error", "print something else"


class Failure(NamedTuple):
    cause: str
    detail: str


def docstrings() -> dict[str, str]:
    """Each docstring that has examples, under the first name that has it."""
    names: dict[str, str] = {}
    for prefix, owner in ("torch", torch), ("Tensor", torch.Tensor):
        for name in dir(owner):
            member = getattr(owner, name)
            if not name.startswith("_") and inspect.isroutine(member):
                names.setdefault(member.__doc__ or "", f"{prefix}.{name}")
    return {name: text for text, name in names.items() if ">>>" in text}


def statements_in(docstring: str) -> Iterator[ast.stmt]:
    """Unlike doctest, takes lines without `...` too, for as long as a bracket is open."""
    source: list[str] = []
    continues = False
    for line in map(str.strip, docstring.splitlines()):
        text = re.sub("#.*", "", "\n".join(source), flags=re.MULTILINE)
        is_open = sum(map(text.count, "([{")) > sum(map(text.count, ")]}"))
        has_prompt = line.startswith(">>>") or (continues and re.match(r"\.\.\.( |$)", line))
        continues = bool(has_prompt or is_open)
        if continues:
            source.append(line[4:] if has_prompt else line)
    yield from ast.parse("\n".join(source)).body


def script_of(docstring: str) -> str | None:
    """None if the examples are not Python."""
    try:
        lines = [
            f"echo_value(({ast.unparse(each)}))"
            if isinstance(each, ast.Expr)
            else ast.unparse(each)
            for each in statements_in(docstring)
        ]
    except SyntaxError:
        return None
    return PREAMBLE + "\n".join(lines) + "\n"


def output_on_pytorch(script: str, fresh_byte: int) -> str | None:
    """None if it fails. A child process runs it, so that its settings reach no other script."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        sys.stdout.flush()
        if (child := os.fork()) == 0:
            status = 1
            with contextlib.suppress(BaseException):
                signal.alarm(SECONDS_FOR_EACH)
                os.chdir(scratch)
                os.dup2(output.fileno(), sys.stdout.fileno())
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
                ctypes.CDLL(None).mallopt(M_PERTURB, fresh_byte)
                exec(script, {"__name__": "__main__"})
                sys.stdout.flush()
                status = 0
            os._exit(status)
        if os.waitpid(child, 0)[1] != 0:
            return None
        output.seek(0)
        return output.read()


def failure_of(tensorsh: Path, script: str, expected: str) -> Failure | None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "example.tsc").write_text(script, encoding="utf-8")
        run = subprocess.run(
            [tensorsh, "--quiet", "example.tsc"], cwd=scratch, capture_output=True, text=True
        )
    if run.returncode != 0:
        found = re.search(r"\w+Error: .*", run.stderr)
        message = found[0] if found else f"status {run.returncode}: {run.stderr[:100]}"
        return Failure(MISSING if LEFT_OUT.search(run.stderr) else ERROR, message)
    for theirs, ours in zip_longest(expected.splitlines(True), run.stdout.splitlines(True)):
        if theirs != ours:
            return Failure(DIFFERENT, f"PyTorch {theirs!r}, tensorsh {ours!r}")
    return None


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tensorsh", type=Path)
    tensorsh = parser.parse_args().tensorsh.resolve()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    examples = docstrings()
    unrunnable, unrepeatable = [], []
    failures: dict[str, list[str]] = defaultdict(list)
    for name, docstring in examples.items():
        script = script_of(docstring)
        if script is None or (expected := output_on_pytorch(script, 0x55)) is None:
            unrunnable.append(name)
        elif ADDRESS.search(expected) or output_on_pytorch(script, 0x33) != expected:
            unrepeatable.append(name)
        elif failure := failure_of(tensorsh, script, expected):
            failures[failure.cause].append(f"{name}: {failure.detail[:160]}")

    for cause in MISSING, ERROR, DIFFERENT:
        print(f"== {len(failures[cause])} {cause}", *failures[cause], sep="\n    ")
    print(f"== {len(unrunnable)} do not run on PyTorch:", *unrunnable)
    print(f"== {len(unrepeatable)} do not print the same twice on PyTorch:", *unrepeatable)
    total = len(examples) - len(unrunnable) - len(unrepeatable)
    same = total - sum(map(len, failures.values()))
    print(f"== {same} of the other {total} docstrings print the same: {same / total:.1%}")
    return same < REQUIRED_SHARE * total


if __name__ == "__main__":
    sys.exit(main())
