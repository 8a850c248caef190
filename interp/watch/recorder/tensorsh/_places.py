"""Where in the program an operation is called."""

from __future__ import annotations

import bisect
import dis
import functools
import itertools
import linecache
import os
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType

import torch

from ._channel import channel

PYTORCH, INTERNAL, PACKAGE, USER = range(4)  # Whose code it is. The first two are never a place.

_PYTORCH_FOLDER = torch.__file__.removesuffix("__init__.py")
_INTERNAL_FOLDERS = (os.__file__.removesuffix("os.py"), __file__.removesuffix("_places.py"))
_SUBSCRIPT_STORES = ("STORE_SUBSCR", "STORE_SLICE")
_NAMES = {*dir(torch.Tensor), *dir(torch.nn.functional)}
_NAMES |= {name for name, member in vars(torch).items() if callable(member)}

Span = tuple[tuple[int, int], tuple[int, int]]  # The line and column of its start, and of its end.


@functools.cache
def owner_of(filename: str) -> int:
    if filename.startswith(_PYTORCH_FOLDER):
        return PYTORCH
    is_installed = "/site-packages/" in filename or "/dist-packages/" in filename
    if filename.startswith("<") or (filename.startswith(_INTERNAL_FOLDERS) and not is_installed):
        return INTERNAL
    return PACKAGE if is_installed else USER


@functools.cache
def _send_source(filename: str) -> None:
    text = "".join(linecache.getlines(filename))
    channel.tell("source", file=filename, text=text, installed=owner_of(filename) == PACKAGE)


class Code:
    """What is known of a code object. It is forgotten with that, so `exec` in a loop is no leak."""

    def __init__(self, code: CodeType) -> None:
        self.owner = owner_of(code.co_filename)
        self.wheres: dict[tuple[object, ...], int] = {}
        self._code = weakref.ref(code, functools.partial(_codes.pop, id(code)))
        _codes[id(code)] = self

    @functools.cached_property
    def _instructions(self) -> tuple[list[int], list[dis.Instruction]]:
        code = self._code()
        assert code is not None
        instructions = list(dis.get_instructions(code))
        return [instruction.offset for instruction in instructions], instructions

    def _from(self, offset: int, step: int) -> Iterator[dis.Instruction]:
        """The instruction at `offset`, and then those after or before it."""
        offsets, instructions = self._instructions
        start = bisect.bisect_right(offsets, offset) - 1
        return (instructions[i] for i in range(start, len(offsets) if step > 0 else -1, step))

    def span(self, offset: int) -> Span | None:
        earlier = self._from(offset, -1)
        current = next(earlier)
        span = _span_of(current)
        if span is None or current.opname not in _SUBSCRIPT_STORES:
            return span
        # Python gives only the target. The value was evaluated before it, and stands after it.
        start, end = span
        for other in filter(None, map(_span_of, earlier)):
            if other[0] < start:
                break
            end = max(end, other[1])
        return start, end

    def drops_result(self, offset: int) -> bool:
        later = self._from(offset, 1)
        current = next(later)
        if current.opname == "PRECALL":
            next(later)
        return current.opname in _SUBSCRIPT_STORES or next(later, current).opname == "POP_TOP"

    def callee(self, offset: int) -> str:
        """The name of the function or attribute that is used at `offset`, or else ""."""
        earlier = self._from(offset, -1)
        current = next(earlier)
        if current.opname == "LOAD_ATTR":
            return str(current.argval)
        if "CALL" not in current.opname:
            return "matmul" if current.argrepr.startswith("@") else ""
        if (call := _span_of(current)) is None:
            return ""
        # Of all that starts where the call does, the callee was evaluated last.
        for instruction in earlier:
            span = _span_of(instruction)
            if span and span[0] == call[0] and span != call and instruction.opname != "PUSH_NULL":
                return instruction.argval if isinstance(instruction.argval, str) else ""
        return ""


def _span_of(instruction: dis.Instruction) -> Span | None:
    """Python has these from 3.11 on."""
    at = getattr(instruction, "positions", None)
    if at is None or None in at:
        return None
    return (at.lineno, at.col_offset), (at.end_lineno, at.end_col_offset)


_codes: dict[int, Code] = {}
_numbers: dict[str, int] = {}
_next_number = itertools.count(1).__next__


def _code_of(frame: FrameType) -> Code:
    return _codes.get(id(frame.f_code)) or Code(frame.f_code)


def where(innermost: FrameType | None) -> int:
    """A number for the place, its caller and the call. It is 0 if the program has no frame."""
    place = innermost
    while place is not None:
        code = _codes.get(id(place.f_code)) or Code(place.f_code)
        if code.owner >= PACKAGE:
            break
        place = place.f_back
    if place is None or innermost is None:
        return 0
    caller = place.f_back
    while caller is not None and (_codes.get(id(caller.f_code)) or _code_of(caller)).owner != USER:
        caller = caller.f_back
    key = (
        place.f_lasti,
        id(innermost.f_code),
        innermost.f_lasti,
        caller and id(caller.f_code),
        caller and caller.f_lasti,
    )
    number = code.wheres.get(key)
    if number is None:
        stack = [(frame, frame.f_lasti, frame.f_lineno) for frame in _frames(innermost, caller)]
        number = code.wheres[key] = where_in(stack)
    return number


def _frames(frame: FrameType | None, last: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = None if frame is last else frame.f_back


def where_in(stack: list[tuple[FrameType, int, int]]) -> int:
    """The same for frames, innermost first, each with its instruction's offset and its line."""
    owners = [_code_of(frame).owner for frame, _, _ in stack]
    depth = next((i for i, owner in enumerate(owners) if owner >= PACKAGE), None)
    if depth is None:
        return 0
    name = _code_of(stack[0][0]).callee(stack[0][1])
    place = stack[depth]
    caller = next((stack[i] for i in range(depth + 1, len(stack)) if owners[i] == USER), None)
    facts = {
        "place": _site(*place),
        "caller": caller and _site(*caller),
        "instruction": place[1],
        "drops": _code_of(place[0]).drops_result(place[1]),
        "caller_drops": caller is not None and _code_of(caller[0]).drops_result(caller[1]),
        "name": name if name in _NAMES else "",
        "within": next(filter(None, (_method_of(frame) for frame, _, _ in stack[:depth])), ""),
    }
    key = repr((facts, stack[0][1]))
    if key not in _numbers:
        number = _next_number()
        channel.tell("where", number=number, **facts)
        _numbers[key] = number
    return _numbers[key]


def _site(frame: FrameType, offset: int, line: int) -> list[object]:
    _send_source(frame.f_code.co_filename)
    return [frame.f_code.co_filename, _code_of(frame).span(offset) or line]


def _method_of(frame: FrameType) -> str:
    """Such as "Adam.step", for a public method of one of PyTorch's classes."""
    name: str = getattr(frame.f_code, "co_qualname", "")
    owner, _, method = name.partition(".")
    is_public = method.isidentifier() and not method.startswith("_")
    return name if is_public and owner != "Tensor" and _code_of(frame).owner == PYTORCH else ""
