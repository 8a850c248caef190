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
VALUE_ERRORS = re.compile(
    "ZeroDivision|out of (bounds|range)(?! [(]exp)|out of DATA|overflow|Class values|all elements"
    "|invalid multinomial|probability tensor|weights sum to zero|weights cannot be negative"
)


class Finished(Exception):
    """Nothing that followed could be compared."""


@dataclass
class Step:
    statement: str
    topic: str  # Differences are grouped by it.
    binds: str | None
    names: list[str]  # What is described afterwards.
    traits: set[str]  # Of the tensors that it mentions, as they were before.
    asks_for_nodes: bool
    expected: list[str] = field(default_factory=list)
    message: str = ""  # PyTorch's, if it raised.
    suits_meta: bool = True  # Whether it should do the same there as on the CPU.
    stand_ins: list[str] = field(default_factory=list)  # Plain tensors like the one that it binds.

    def description(self):
        """The call that prints what is compared."""
        return f"describe([{', '.join(self.names)}]{'' if self.asks_for_nodes else ', False'})"


def prelude_scope():
    warnings.simplefilter("ignore")
    scope = {"torch": torch}
    exec(PRELUDE, scope)
    return scope


def places_of(t):
    return torch.arange(reach_of(t)).as_strided(t.shape, t.stride(), 0)


def has_odd_strides(t):
    return t.stride() != torch.empty(t.shape, device="meta").stride()


def reach_of(t):
    spans = ((n - 1) * s for n, s in zip(t.shape, t.stride(), strict=True))
    return sum(spans) + 1 if t.numel() > 0 else 0


def traits_of(tensors):
    """Words by which known.py tells the deliberate differences."""
    traits = set()
    for t in (t for t in tensors if not t.is_meta):
        facts = {
            str(t.dtype).removeprefix("torch."): True,
            "tracked": t.requires_grad,
            "odd_bools": t.dtype == torch.bool and (t.view(torch.uint8) > 1).any(),
            "empty": t.numel() == 0,
            "long": t.numel() > 16,
            "strided_vector": t.dim() == 1 and not t.is_contiguous(),
            "zero_dim": t.dim() == 0,
            "unit_dim": t.dim() > 2 and 1 in t.shape,
            "infinite": not t.data.isfinite().all(),
            "offset": t.storage_offset() > 0,
            "contiguous_oddly": t.is_contiguous() and has_odd_strides(t),
            "odd_strides": has_odd_strides(t),
            "expanded": any(n > 1 and s == 0 for n, s in zip(t.shape, t.stride(), strict=True)),
            "overlapping": places_of(t).unique().numel() < t.numel(),
        }
        traits.update(name for name, holds in facts.items() if holds)
    return traits


def stand_ins_for(value):
    if not isinstance(value, torch.Tensor) or value.is_meta or value.is_sparse:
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
        self.asks_for_nodes = True

    def value(self, expression):
        return eval(expression, self.scope)

    def tensor_names(self):
        """An expression for each tensor that is bound, alone or in a tuple."""
        found = []
        for name in self.names:
            value = self.scope[name]
            if isinstance(value, torch.Tensor) and not value.is_sparse:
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
        names = self.names + ([new_name] if new_name and new_name not in self.names else [])
        step = Step(statement, topic, new_name, names, self._traits(statement), self.asks_for_nodes)

        try:
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(statement, self.scope)
        except Exception as error:
            step.expected = [f"raises={type(error).__name__}"]
            step.message = str(error)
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
            self.value(step.description())
        step.expected = out.getvalue().splitlines()
        step.suits_meta = OTHER_ON_META.search(statement) is None
        step.stand_ins = stand_ins_for(self.scope.get(new_name))
        self.steps.append(step)
        # PyTorch lets a fill give integers a history, and then fails on nearly any use of them.
        if any(t.requires_grad and not t.is_floating_point() for t in self._tensors(names)):
            raise Finished
        return True

    def _traits(self, statement):
        """Of the tensors that the statement reads, and with `out_` of those that follow out=."""
        call, _, outs = statement.partition("out=")
        read, written = (
            self._tensors(name for name in re.findall(r"\w+", text) if name in self.names)
            for text in (call, outs)
        )
        traits = traits_of(read) | {f"out_{trait}" for trait in traits_of(written)}
        if any(a.untyped_storage() is b.untyped_storage() for a in read for b in written):
            traits.add("out_aliased")
        if self._repeats_an_index(statement):
            traits.add("repeated")
        return traits

    def _repeats_an_index(self, statement):
        """Whether an assignment, index_put or put stores to one element twice."""
        found = re.match(r"(t\d+(?:\[-?\d\])?)\[(.*)\] \S?= ", statement)
        found = found or re.search(r"(t\d+(?:\[-?\d\])?)\.index_put_?\((\(.*?\))", statement)
        flat = re.search(r"(t\d+)\.put_?\((t\d+)", statement)
        found = found or flat
        try:
            target = self.value(found[1])
            places = torch.arange(target.numel()).view(-1 if flat else target.shape)
            picked = eval(f"places[{found[2]}]", self.scope, {"places": places})
        except Exception:
            return False
        return picked.unique().numel() < picked.numel()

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
        if not all(0 <= size <= MAX_ELEMENTS for size in tensor.shape):
            return False
        if tensor.numel() == 0:
            return True
        needed = (tensor.storage_offset() + reach_of(tensor)) * tensor.element_size()
        return tensor.numel() <= MAX_ELEMENTS and needed <= tensor.untyped_storage().nbytes()


def write_programs(writers, file):
    scope = prelude_scope()
    for write in writers:
        program = Program(scope)
        with contextlib.suppress(Finished):
            write(program)
        pickle.dump(program.steps, file)
        file.flush()


def replay(steps, program):
    for step in steps:
        program.asks_for_nodes = step.asks_for_nodes
        program.run(step.statement, step.topic, step.binds)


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
