"""Starts and stops the recorder, and catches the few events that no dispatch mode sees."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import torch

from ._channel import channel
from ._operations import Entered, Recorder, hide_frame, raise_if_from_program
from ._places import USER, owner_of, where, where_in
from ._startup import AfterImport
from ._tensors import describe, note_resizing, number_of, take_freed
from ._variables import scope_of, snapshot, walk_graph

_STALE = "modified by an inplace operation"
_FREED = "backward through the graph a second time"
_UNSAVEABLE = ("Some tensors share memory", "save a non contiguous tensor")
_recording = Entered(Recorder())


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    """Keeps a failure of the recorder from the program."""
    try:
        with torch._C.DisableTorchFunction():
            yield
    except Exception as error:
        raise_if_from_program(error)
        channel.send("skip\n")


def _follow_threads() -> None:
    run = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]
    complain = threading.excepthook

    def run_recorded(thread: threading.Thread) -> None:
        with _recording:
            run(thread)

    def complain_and_report(failure: Any) -> None:
        complain(failure)
        with _reporting():
            _report_uncaught(failure.exc_value)

    threading.Thread._bootstrap_inner = run_recorded  # type: ignore[attr-defined]
    threading.excepthook = complain_and_report


def _follow_data_assignments() -> None:
    original = torch._C.TensorBase.__dict__["data"]

    def set_data(tensor: torch.Tensor, data: object) -> None:
        before = None
        with _reporting():
            before = describe(tensor)
        try:
            original.__set__(tensor, data)
        except BaseException as error:
            hide_frame(error)
            raise
        with _reporting():
            if before is not None:
                words = f"{before} {describe(data)}"
                channel.tell("rebinding", where=where(sys._getframe(1)), tensors=words)

    torch.Tensor.data = property(original.__get__, set_data, doc=original.__doc__)


def _follow_storage_resizing() -> None:
    original = torch.UntypedStorage.resize_

    @functools.wraps(original)
    def resize(storage: Any, size: int) -> Any:
        old_nbytes = storage.nbytes()
        try:
            result = original(storage, size)
        except BaseException as error:
            hide_frame(error)
            raise
        with _reporting():
            if (number := number_of(storage)) is not None:
                note_resizing(storage, old_nbytes)
                place = where(sys._getframe(1))
                channel.tell("resizing", where=place, storage=number, nbytes=storage.nbytes())
        return result

    torch.UntypedStorage.resize_ = resize


def _follow_backward() -> None:
    original = torch.autograd._engine_run_backward

    @functools.wraps(original)
    def run_backward(outputs: Any, *args: Any, **kwargs: Any) -> Any:
        with _reporting():
            # On a GPU, the pass runs in a thread that has no frames.
            channel.tell(
                "backward",
                where=where(sys._getframe(1)),
                roots=_numbers_of(_roots_of(outputs)),
                retains=bool(args[1] if len(args) > 1 else kwargs.get("keep_graph")),
            )
        try:
            return original(outputs, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            if isinstance(error, RuntimeError) and _STALE in str(error):
                with _reporting():
                    stale = _refusing_nodes(outputs, _STALE, str(error))
                    place = where(sys._getframe(1))
                    channel.tell("stale", where=place, message=str(error), nodes=stale)
            elif isinstance(error, RuntimeError) and _FREED in str(error):
                with _reporting():
                    _report_second_pass(outputs, where(sys._getframe(1)), str(error))
            raise

    torch.autograd._engine_run_backward = run_backward


def _roots_of(outputs: Any) -> list[Any]:
    return [out.grad_fn if isinstance(out, torch.Tensor) else out.node for out in outputs]


def _numbers_of(nodes: Iterable[Any]) -> list[int]:
    """Their sequence numbers, without those of leaves. CopySlices stands for the node inside it."""
    return [
        node._sequence_nr() - (type(node).__name__ == "CopySlices")
        for node in nodes
        if node is not None and type(node).__name__ != "AccumulateGrad"
    ]


def _report_second_pass(outputs: Any, place: int, message: str) -> None:
    graph = [
        (number, _numbers_of(earlier for earlier, _ in node.next_functions))
        for node in walk_graph(_roots_of(outputs), set())
        for number in _numbers_of([node])
    ]
    freed = [number for number, _ in _refusing_nodes(outputs, _FREED, message)]
    channel.tell("second pass", where=place, message=message, graph=graph, freed=freed)


def _refusing_nodes(outputs: Any, words: str, message: str) -> list[tuple[int, str]]:
    """The nodes that refuse a saved tensor in these words, the latest first, with each refusal."""
    refusing, hidden = [], []
    for node in sorted(
        walk_graph(_roots_of(outputs), set()), key=lambda node: -node._sequence_nr()
    ):
        if type(node).__name__ == "CopySlices":  # It does not show what the node inside it saved.
            hidden.append((node._sequence_nr() - 1, message))
        for raw in [name for name in dir(node) if name.startswith("_raw_saved_")]:
            try:
                saved = getattr(node, raw)
                group = saved if isinstance(saved, tuple) else [saved]
                # Unpacking would run the hook, and with it the program's code.
                if not any(getattr(one, "unpack_hook", None) for one in group):
                    is_custom = isinstance(node, torch.autograd.function.FunctionCtx)
                    getattr(node, "saved_tensors" if is_custom else raw.removeprefix("_raw"))
            except RuntimeError as error:
                if words in str(error):
                    refusing.append((node._sequence_nr(), str(error)))
    return refusing + hidden


def _leave_compiled_regions(eval_frame: Any) -> None:
    """Under a dispatch mode, torch.compile would fall back to eager mode, and give other bits."""
    original = eval_frame.OptimizeContext.__init__

    def leave() -> Callable[[], None]:
        if not _recording.leave():
            return lambda: None
        channel.send("compiled\n")
        return _recording.__enter__

    @functools.wraps(original)
    def initialize(context: Any, *args: Any, **kwargs: Any) -> None:
        original(context, *args, **kwargs)
        context.enter_exit_hooks.append(leave)

    eval_frame.OptimizeContext.__init__ = initialize


def _is_in_safetensors(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "safetensors.torch"


def _report_uncaught(error: BaseException) -> None:
    """Reports the exception that the others were raised from, with the variables that it saw."""
    seen = set()
    while error.__cause__ is not None and id(error) not in seen:
        seen.add(id(error))
        error = error.__cause__
    stack, entry = [], error.__traceback__
    while entry is not None:
        stack.append((entry.tb_frame, entry.tb_lasti, entry.tb_lineno))
        entry = entry.tb_next
    frames = [frame for frame, _, _ in stack if owner_of(frame.f_code.co_filename) == USER]
    message = str(error) if type(error) in (RuntimeError, ValueError) else ""
    entries = {}
    inside = [i for i, (frame, _, _) in enumerate(stack) if _is_in_safetensors(frame)]
    if inside and any(words in message for words in _UNSAVEABLE):
        scope = scope_of([stack[i][0] for i in inside])
        if isinstance(given := scope.get("tensors"), dict):
            entries = {name: item for name, item in dict.items(given) if type(name) is str}
        del stack[inside[0] :]  # The fault is in what its caller gave it.
    facts = snapshot(vars(sys.modules["__main__"]) | scope_of(frames), list(entries.values()))
    facts |= {"class": type(error).__name__, "message": message, "entries": list(entries)}
    channel.tell("uncaught", where=where_in(stack[::-1]), **facts)


def install() -> None:
    _follow_threads()
    _follow_data_assignments()
    _follow_storage_resizing()
    _follow_backward()
    AfterImport("torch._dynamo.eval_frame", _leave_compiled_regions)
    os.register_at_fork(after_in_child=_recording.leave)
    _recording.__enter__()
    channel.tell("attached", threads=threading.active_count() - 1)


def finish(wants_variables: bool) -> None:
    _recording.leave()
    if not channel.is_open:
        return
    with _reporting():
        channel.send(take_freed())
        # Python sets this for an exception that ends the program, and pytest for a failed test.
        error = getattr(sys, "last_value", None)
        if error is not None and error.__traceback__ and not error.__traceback__.tb_frame.f_back:
            _report_uncaught(error)
        elif wants_variables:
            channel.tell("variables", **snapshot(vars(sys.modules["__main__"])))
