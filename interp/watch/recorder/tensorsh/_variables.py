"""The program's variables, as a table of objects. None of its code is run to read them."""

from __future__ import annotations

import contextlib
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import torch

from ._channel import channel
from ._places import USER, owner_of
from ._tensors import addresses, describe, take_freed

MOST_OBJECTS = 500_000
MOST_DEPTH = 32
LONGEST_TEXT = 200
# A longer container is listed only if it starts or ends with something that can hold a tensor.
MOST_PLAIN_ITEMS = 1000

_PLAIN = (type(None), bool, int, float, str, bytes)


def scope_of(frames: Sequence[FrameType]) -> dict[str, object]:
    """The variables of frames, outermost first. An inner one hides an outer one of its name."""
    scope: dict[str, object] = {}
    for frame in frames:
        scope.update(frame.f_globals)
    for frame in frames:
        scope.update(frame.f_locals)
    return scope


def walk_graph(roots: Iterable[Any], seen: set[Any]) -> Iterator[Any]:
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            yield node
            pending.extend(earlier for earlier, _ in node.next_functions)


def snapshot(scope: dict[str, object], arguments: Sequence[object] = ()) -> dict[str, object]:
    channel.send(take_freed())
    table = _Table()
    with torch._C.DisableTorchFunction():
        given = [table.add(argument) for argument in arguments]
        names = table.add_attributes(scope, 0)
    return {"objects": table.rows, "names": names, "arguments": given, "addresses": addresses()}


class _Table:
    """A row refers to earlier rows by their positions. A way back to an object itself is cut."""

    def __init__(self) -> None:
        self.rows: list[dict[str, object]] = [{"object": "an object that was not followed"}]
        self._known: dict[
            int, tuple[int, object]
        ] = {}  # The object keeps its id from being reused.
        self._nodes: set[Any] = set()

    def add(self, value: object, depth: int = 0) -> int:
        if id(value) not in self._known:
            if depth > MOST_DEPTH or len(self.rows) > MOST_OBJECTS:
                return 0
            self._known[id(value)] = (0, value)
            with contextlib.suppress(RuntimeError):  # As when another thread changes a dict.
                self.rows.append(self._row(value, depth + 1))
                self._known[id(value)] = (len(self.rows) - 1, value)
        return self._known[id(value)][0]

    def add_attributes(self, attributes: dict[str, Any], depth: int) -> list[tuple[str, int]]:
        return [
            (name, self.add(value, depth))
            for name, value in list(attributes.items())
            if isinstance(name, str) and not name.startswith("__") and not _is_foreign(value)
        ]

    def _row(self, value: Any, depth: int) -> dict[str, object]:
        kind = type(value)  # isinstance would ask a proxy for its __class__.
        if _is_literal(value):
            return {"value": value}
        if issubclass(kind, torch.Tensor):
            return self._tensor_row(value, depth)
        if issubclass(kind, dict):
            items = list(dict.items(value))
            if _is_worth_listing([item for _, item in items]):
                return {"dict": [(self.add(k, depth), self.add(v, depth)) for k, v in items]}
        for base in (tuple, list, deque, set, frozenset):
            if issubclass(kind, base) and _is_worth_listing(items := list(base.__iter__(value))):
                listed = [self.add(item, depth) for item in items]
                return {"tuple" if base is tuple else "list": listed}
        attributes = self.add_attributes(_attributes_of(value), depth)
        return {"object": f"a {kind.__name__}", "attributes": attributes}

    def _tensor_row(self, tensor: Any, depth: int) -> dict[str, object]:
        if (
            tensor.layout != torch.strided
            or tensor.is_nested
            or torch._is_functional_tensor(tensor)
        ):
            return {"object": f"a tensor of layout {tensor.layout}"}
        row = {"tensor": describe(tensor), "requires_grad": tensor.requires_grad}
        # Asking a view for its grad_fn can give it a new one, and even raise.
        root = tensor._base if tensor._is_view() else tensor
        if root.grad_fn is not None:
            graph = [node._sequence_nr() for node in walk_graph([root.grad_fn], self._nodes)]
            name = type(root.grad_fn).__name__ if root is tensor else "ViewBackward0"
            row.update(grad_fn=name, graph=graph)
        elif root is tensor and tensor.grad is not None:
            row["grad"] = self.add(tensor.grad, depth)
        return row


def _is_literal(value: Any) -> bool:
    kind = type(value)
    return (
        value is None
        or kind is bool
        or (kind is int and abs(value) < 2**63)
        or (kind is float and math.isfinite(value))
        or (kind is str and len(value) <= LONGEST_TEXT and value.isprintable())
    )


def _is_worth_listing(items: Sequence[object]) -> bool:
    return len(items) <= MOST_PLAIN_ITEMS or not {type(items[0]), type(items[-1])} <= set(_PLAIN)


def _is_foreign(value: Any) -> bool:
    """Whether it is a class, or a module or plain function that is not the user's."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return owner_of(str(_own_dict(value).get("__file__") or "<built-in>")) != USER
    if kind is FunctionType:
        return owner_of(value.__code__.co_filename) != USER
    return issubclass(kind, (type, type(len)))


def _own_dict(value: object) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _attributes_of(value: Any) -> dict[str, Any]:
    kind = type(value)
    attributes = _own_dict(value)
    if issubclass(kind, torch.nn.Module):
        groups = [attributes.pop(name, {}) for name in ("_parameters", "_buffers", "_modules")]
        own = {name: item for group in groups for name, item in group.items()}
        # Each module has a dozen dicts for hooks, nearly all of them empty.
        return own | {k: v for k, v in attributes.items() if not k.endswith(("_hooks", "_kwargs"))}
    if kind is MethodType:
        return {"self": value.__self__}
    if kind is FunctionType:
        for i, cell in enumerate(value.__closure__ or ()):
            with contextlib.suppress(ValueError):  # The cell is empty.
                attributes[value.__code__.co_freevars[i]] = cell.cell_contents
    for base in kind.__mro__:
        for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
            if isinstance(slot, MemberDescriptorType):
                with contextlib.suppress(AttributeError):
                    attributes[name] = slot.__get__(value)
    return attributes
