"""tensorsh's explorer, for the live tensors of a program that runs under `tensorsh watch`."""

from __future__ import annotations

import os
import sys

from ._channel import channel

__all__ = ["aliases", "copies", "draw", "info", "memory", "overlap", "why", "writes"]


def _ask(function: str, *arguments: object, **keywords: object) -> None:
    if "torch" not in sys.modules:
        raise RuntimeError(f"tensorsh.{function} has nothing to tell before torch is imported")
    from ._variables import scope_of, snapshot

    variables = snapshot(scope_of([sys._getframe(2)]), arguments)
    reply = channel.ask("question", function=function, keywords=keywords, **variables)
    if reply is None:
        print(f"tensorsh.{function}: this process is not being watched", file=sys.stderr)
    elif "error" in reply:
        raise ValueError(reply["error"])
    else:
        print(reply["text"], end="")


def why(x: object, *others: object) -> None:
    """Tell how a tensor came to be: each view and copy, with its line."""
    _ask("why", x, *others)


def writes(x: object, *others: object) -> None:
    """List the writes to a tensor's storage, and tell which of them touched the tensor."""
    _ask("writes", x, *others)


def aliases(*x: object) -> None:
    """Tell which tensors share storage: within x, with x if it is a tensor, or else in scope."""
    _ask("aliases", *x)


def info(x: object) -> None:
    """Show a tensor's layout, storage and relatives."""
    _ask("info", x)


def overlap(a: object, b: object) -> None:
    """Tell whether two tensors share an element, and name one."""
    _ask("overlap", a, b)


def draw(*tensors: object, file: str | os.PathLike[str] | None = None, **options: str) -> None:
    """Draw which elements of its storage each tensor covers, here or in an SVG file."""
    # The program may have left the folder in which tensorsh runs.
    _ask("draw", *tensors, file=file and os.path.abspath(file), **options)  # noqa: PTH100


def copies() -> None:
    """List the hidden copies so far, by line."""
    _ask("copies")


def memory() -> None:
    """List what is alive, by the line that allocated it, and who holds it."""
    _ask("memory")
