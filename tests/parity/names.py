"""Compares the names that the two sides have."""

import subprocess

import torch

OWNERS = ["torch", "torch.eye(1)", "torch.autograd", "torch.cuda", "torch.nn", "torch.sparse"]
OWNERS += [
    "torch.nn.functional",
    "torch.float32",
    "torch.Generator()",
    "torch.eye(1).untyped_storage()",
]
OWNERS += ["''", "b''", "1", "1.0", "[]", "{}", "set()"]
# A missing feature stops `getattr` even with a default, and a transcript goes on after a traceback.
ENTRY = """
>>> if not hasattr({owner}, "{name}"): print("{name}", getattr({owner}, "{name}", ""))
Traceback (most recent call last):
"""


def faults(tensorsh):
    for owner in OWNERS:
        theirs = dir(eval(owner, {"torch": torch}))
        script = f">>> print(*dir({owner}))\n" + "".join(
            ENTRY.format(owner=owner, name=name) for name in theirs if not name.startswith("_")
        )
        run = subprocess.run([tensorsh], input=script, capture_output=True, text=True, check=False)
        ours, *puzzles = map(str.strip, run.stdout.splitlines())
        for name in sorted(set(ours.split()) - set(theirs)):
            yield f"{owner}.{name} is not in PyTorch"
        for name in puzzles:
            yield f"{owner}.{name} is missing, and the error does not say that it is left out"
