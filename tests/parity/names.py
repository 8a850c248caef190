"""Compares the names that the two sides have."""

import subprocess

import torch

OWNERS = ["torch", "torch.eye(1)", "torch.autograd", "torch.cuda", "torch.nn", "torch.sparse"]
SCRIPT = """
print(*dir({owner}))
for name in {names}:
    try:
        getattr({owner}, name)
    except AttributeError as error:
        if "leaves" not in str(error):
            print(name)
"""


def faults(tensorsh):
    for owner in OWNERS:
        theirs = dir(eval(owner, {"torch": torch}))
        script = SCRIPT.format(owner=owner, names=[n for n in theirs if not n.startswith("_")])
        run = subprocess.run([tensorsh, "-c", script], capture_output=True, text=True, check=True)
        ours, *puzzles = run.stdout.splitlines()
        for name in sorted(set(ours.split()) - set(theirs)):
            yield f"{owner}.{name} is not in PyTorch"
        for name in puzzles:
            yield f"{owner}.{name} is missing, and the error does not say that it is left out"
