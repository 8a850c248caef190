"""A small program, run on PyTorch while it is written so that each step can suit the last."""

import contextlib
import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch

PRELUDE = Path(__file__).with_name("prelude.tsc").read_text(encoding="utf-8")
MAX_ELEMENTS = 2000
VALUE_ERRORS = re.compile("ZeroDivision|out of (bounds|range)(?! [(]exp)|out of DATA|overflow")


class Finished(Exception):
    """Nothing that followed could be compared."""


@dataclass
class Step:
    statement: str
    topic: str  # Differences are grouped by it.
    names: list[str]  # What is described afterwards.
    expected: list[str]
    suits_meta: bool  # Whether it should do the same there as on the CPU.


def prelude_scope():
    warnings.simplefilter("ignore")
    scope = {"torch": torch}
    exec(PRELUDE, scope)
    return scope


class Program:
    def __init__(self, scope):
        self.steps = []
        self.names = []
        self.scope = dict(scope)

    def value(self, expression):
        return eval(expression, self.scope)

    def tensor_names(self):
        """An expression for each tensor that is bound, alone or in a tuple."""
        found = []
        for name in self.names:
            value = self.scope[name]
            if isinstance(value, torch.Tensor):
                found.append(name)
            elif isinstance(value, tuple) and value and isinstance(value[0], torch.Tensor):
                found += [f"{name}[0]", f"{name}[-1]"]
        return found

    def operand(self, expression):
        """Binds a value that a later step needs."""
        name = self.bind(expression, "operand")
        if name is None:
            raise Finished
        return name

    def bind(self, expression, topic):
        name = f"t{len(self.names)}"
        return name if self.run(f"{name} = {expression}", topic, name) else None

    def run(self, statement, topic, new_name=None):
        """Adds a step, and returns whether it succeeded."""
        before = self._fingerprint()
        names = self.names + ([new_name] if new_name else [])
        try:
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(statement, self.scope)
        except Exception as error:
            expected = [f"raises={type(error).__name__}"]
            suits_meta = VALUE_ERRORS.search(str(error)) is None
            self.steps.append(Step(statement, topic, names, expected, suits_meta))
            # In PyTorch, a failed operation may have counted a write, resized its out= tensor
            # or set some gradients.
            if not self._can_describe() or self._fingerprint() != before:
                raise Finished from error
            return False
        self.names = names
        if not self._can_describe():
            raise Finished
        with contextlib.redirect_stdout(out):
            self.scope["describe"]([self.scope[name] for name in names])
        suits_meta = "deepcopy" not in statement  # There, it is a clone.
        self.steps.append(Step(statement, topic, names, out.getvalue().splitlines(), suits_meta))
        return True

    def _tensors(self):
        return self.scope["tensors_in"]([self.scope[name] for name in self.names])

    def _can_describe(self):
        return all(self._is_readable(tensor) for tensor in self._tensors())

    def _fingerprint(self):
        return [
            (t.shape, t.stride(), t._version, t.is_meta or str((t.tolist(), t.grad)))
            for t in self._tensors()
        ]

    @staticmethod
    def _is_readable(tensor):
        # PyTorch lets a few negative sizes through.
        if not all(0 <= size <= MAX_ELEMENTS for size in tensor.shape):
            return False
        if tensor.numel() == 0:
            return True
        reach = sum((n - 1) * s for n, s in zip(tensor.shape, tensor.stride(), strict=True))
        needed = (tensor.storage_offset() + reach + 1) * tensor.element_size()
        return tensor.numel() <= MAX_ELEMENTS and needed <= tensor.untyped_storage().nbytes()
