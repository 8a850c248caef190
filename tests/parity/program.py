"""A small program, run on PyTorch while it is written so that each step can suit the last."""

import contextlib
import io
import os
import pickle
import re
import sys
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import torch

PRELUDE = Path(__file__).with_name("prelude.tsc").read_text(encoding="utf-8")
MAX_ELEMENTS = 2000
OTHER_ON_META = re.compile(r'deepcopy|print\(|"meta"|sparse')
VALUE_ERRORS = re.compile("ZeroDivision|out of (bounds|range)(?! [(]exp)|out of DATA|overflow")


class Finished(Exception):
    """Nothing that followed could be compared."""


@dataclass
class Step:
    statement: str
    topic: str  # Differences are grouped by it.
    binds: str | None
    names: list[str]  # What is described afterwards.
    traits: set[str]  # Of the tensors that it mentions, as they were before.
    expected: list[str] = field(default_factory=list)
    suits_meta: bool = True  # Whether it should do the same there as on the CPU.
    stand_ins: list[str] = field(default_factory=list)  # Plain tensors like the one that it binds.


def prelude_scope():
    warnings.simplefilter("ignore")
    scope = {"torch": torch}
    exec(PRELUDE, scope)
    return scope


def traits_of(tensors):
    """Words by which known.py tells the corners."""
    storages = [id(t.untyped_storage()) for t in tensors]
    traits = {"aliased"} if len(set(storages)) < len(storages) else set()
    for t in (t for t in tensors if not t.is_meta):
        facts = {
            str(t.dtype).removeprefix("torch."): True,
            "empty": t.numel() == 0,
            "strided": not t.is_contiguous(),
            "expanded": any(n > 1 and s == 0 for n, s in zip(t.shape, t.stride(), strict=True)),
            "tracked": t.requires_grad,
            "ties": t.data.nan_to_num().unique().numel() < t.numel(),
        }
        traits.update(name for name, holds in facts.items() if holds)
    return traits


def stand_ins_for(value):
    if not isinstance(value, torch.Tensor) or value.is_meta:
        return []
    options = "" if value.dtype == torch.float32 else f", dtype={value.dtype}"
    options += ", requires_grad=True" if value.requires_grad else ""
    listed = re.sub("nan|inf", r"torch.\g<0>", str(value.tolist()))
    return [f"torch.ones({list(value.shape)}{options})", f"torch.tensor({listed}{options})"]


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
        mentioned = [name for name in re.findall(r"\bt\d+\b", statement) if name in self.names]
        step = Step(statement, topic, new_name, names, traits_of(self._tensors(mentioned)))

        try:
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(statement, self.scope)
        except Exception as error:
            step.expected = [f"raises={type(error).__name__}"]
            step.suits_meta = VALUE_ERRORS.search(str(error)) is None
            self.steps.append(step)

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
        step.expected = out.getvalue().splitlines()
        step.suits_meta = OTHER_ON_META.search(statement) is None
        step.stand_ins = stand_ins_for(self.scope.get(new_name))
        self.steps.append(step)

        return True

    def _tensors(self, names):
        return self.scope["tensors_in"]([self.scope[name] for name in names])

    def _can_describe(self):
        return all(self._is_readable(tensor) for tensor in self._tensors(self.names))

    def _fingerprint(self):
        return [
            (t.shape, t.stride(), t._version, t.is_meta or str((t.tolist(), t.grad)))
            for t in self._tensors(self.names)
        ]

    @staticmethod
    def _is_readable(tensor):
        # PyTorch lets a few negative sizes through.
        if tensor.is_sparse or not all(0 <= size <= MAX_ELEMENTS for size in tensor.shape):
            return False
        if tensor.numel() == 0:
            return True
        reach = sum((n - 1) * s for n, s in zip(tensor.shape, tensor.stride(), strict=True))
        needed = (tensor.storage_offset() + reach + 1) * tensor.element_size()
        return tensor.numel() <= MAX_ELEMENTS and needed <= tensor.untyped_storage().nbytes()


def write_programs(writers, file):
    scope = prelude_scope()
    for write in writers:
        program = Program(scope)
        with contextlib.suppress(Finished):
            write(program)
        pickle.dump(program.steps, file)
        file.flush()


def record(writers):
    """Has each writer fill a Program, in a child process. Skips those that crash PyTorch."""
    programs = []
    while writers:
        with tempfile.TemporaryFile() as file:
            sys.stdout.flush()
            if (child := os.fork()) == 0:
                write_programs(writers, file)
                os._exit(0)
            if os.WEXITSTATUS(os.waitpid(child, 0)[1]) != 0:
                raise SystemExit("the generator failed")
            file.seek(0)
            written = []
            with contextlib.suppress(EOFError):
                while True:
                    written.append(pickle.load(file))
        programs += written
        writers = writers[len(written) + 1 :]
    return programs
