"""The dispatch mode, which runs each of PyTorch's operations and then reports it."""

from __future__ import annotations

import itertools
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ._channel import channel
from ._places import PACKAGE, owner_of, where
from ._tensors import describe, freed, is_dangling, shrunk, take_freed

_Key = torch._C.DispatchKey
_current_node = torch._C._current_autograd_node
_nodes_made = torch._C._autograd._get_sequence_nr
_is_grad_enabled = torch.is_grad_enabled
_is_forward_grad_enabled = torch._C._is_fwd_grad_enabled
_set_excluded = torch._C._dispatch_tls_set_dispatch_key_excluded
_WithoutTorchFunction = torch._C.DisableTorchFunction
_ENGINE = torch.autograd.graph._engine_run_backward.__code__

# The one argument besides tensors that the replay needs, as a number.
_DETAILS: dict[str, Callable[[Any], int]] = {
    "diagonal": lambda diagonal: int(diagonal or 0),
    "memory_format": lambda given: int(given not in (None, torch.preserve_format)),
    "output_mask": lambda mask: sum(wanted << i for i, wanted in enumerate(mask)),
}
# Under inference_mode these arrive whole, which would hide the copies that they make.
_PRODUCTS = {"aten::matmul", "aten::linear", "aten::einsum", "aten::tensordot"}
_next_number = itertools.count(1).__next__


class Operator:
    """What the schema of one overload says."""

    def __init__(self, overload: Any) -> None:
        schema = overload._schema
        self.overload = overload
        self.call = overload._op
        self.number = _next_number()
        arguments = list(enumerate(schema.arguments))
        tensors = [(i, argument) for i, argument in arguments if "Tensor" in str(argument.type)]
        self.tensors = [(i, argument.name, f" {n} ") for n, (i, argument) in enumerate(tensors)]
        self.detail = next(((i, a.name) for i, a in arguments if a.name in _DETAILS), None)
        self.is_mutable = schema.is_mutable
        self.returns_new = any(not _is_written(result) for result in schema.returns)
        self.is_product = schema.name in _PRODUCTS and not self.is_mutable
        self.is_view = not self.is_mutable and any(result.alias_info for result in schema.returns)
        self.dangled_at: set[int] = set()
        tags = [tag.name for tag in overload.tags]

        # A mode runs with every dispatch key above its own switched off. An operation that calls
        # others needs these back, or it would drop a conjugation, or leave versions unchanged.
        self.keys = []
        if not self.is_view and "pointwise" not in tags:
            self.keys += [_Key.Conjugate, _Key.Negative, _Key.ZeroTensor]
        calls_others = self.is_mutable or _has_kernel(overload, _Key.CompositeImplicitAutograd)
        if calls_others and not _has_kernel(overload, _Key.ADInplaceOrView):
            self.keys.append(_Key.ADInplaceOrView)

        channel.tell(
            "operator",
            number=self.number,
            name=schema.name,
            parameters=[[argument.name, _is_written(argument)] for _, argument in tensors],
            is_view=self.is_view,
            tags=tags,
        )

    def record(
        self, frame: FrameType | None, args: tuple[Any, ...], kwargs: dict[str, Any], result: object
    ) -> str:
        """The words of a call. records.h lists them."""
        node = _current_node()
        is_recording = _is_grad_enabled()
        # Checkpointing runs a forward pass inside backward.
        if node is not None and (not is_recording or frame is None or frame.f_code is _ENGINE):
            # CopySlices runs the node that was made just before it.
            is_wrapper = type(node).__name__ == "CopySlices"
            autograd = f"backward {node._sequence_nr() - is_wrapper}"
        elif is_recording or _is_forward_grad_enabled() or torch.is_inference_mode_enabled():
            autograd = f"forward {_nodes_made()}"
        else:
            autograd = f"function {_nodes_made()}"
        detail = 0
        if self.detail is not None:
            i, name = self.detail
            detail = _DETAILS[name](args[i] if i < len(args) else kwargs.get(name))
        words = f"{self.number} {where(frame)} {autograd} {detail}"

        for i, name, label in self.tensors:
            value = args[i] if i < len(args) else kwargs.get(name)
            if isinstance(value, Tensor):
                words += label + _describe_or_skip(value, is_recording)
            elif type(value) is list:
                words += _describe_all(value, label, is_recording)
        if isinstance(result, Tensor):
            if self.returns_new:
                words += " -1 " + _describe_or_skip(result, False)
        elif self.returns_new and isinstance(result, (list, tuple)):
            words += _describe_all(result, " -1 ", False)
        return words


def _is_written(argument: Any) -> bool:
    return argument.alias_info is not None and bool(argument.alias_info.is_write)


def _has_kernel(overload: Any, key: object) -> bool:
    name = overload.name()
    return bool(torch._C._dispatch_has_kernel(name) and overload.has_kernel_for_dispatch_key(key))


def _is_special(types: tuple[Any, ...]) -> bool:
    """Whether a class runs operations in its own way, as DTensor and FakeTensor do."""
    return any(kind.__torch_dispatch__ is not Tensor.__torch_dispatch__ for kind in types)


def _describe_or_skip(tensor: Tensor, with_role: bool) -> str:
    try:
        return describe(tensor, with_role)
    except (RuntimeError, NotImplementedError) as error:  # It is sparse or nested.
        raise_if_from_program(error)
        return "-"


def _describe_all(values: Any, label: str, with_role: bool) -> str:
    tensors = [value for value in values if isinstance(value, Tensor)]
    return "".join([label + _describe_or_skip(tensor, with_role) for tensor in tensors])


def raise_if_from_program(error: Exception) -> None:
    """A signal handler of the program can raise in the middle of the recorder's work."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if any(owner_of(frame.f_code.co_filename) >= PACKAGE for frame in frames):
        raise error


def hide_frame(error: BaseException) -> None:
    """Drops the caller's frame from the traceback. A bare `raise` does not put it back."""
    if error.__traceback__ is not None:
        error.__traceback__ = error.__traceback__.tb_next


_operators: dict[int, Operator] = {}


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Else PyTorch would import its compiler, which takes seconds.

    def __torch_dispatch__(
        self, func: Any, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        operator = _operators.get(id(func))
        if operator is None and hasattr(func, "_op"):
            operator = _operators[id(func)] = Operator(func)
        frame = sys._getframe().f_back
        is_understood = (
            operator is not None and channel.is_open and not (types and _is_special(types))
        )
        if shrunk and is_understood:
            assert operator is not None
            _report_dangling(operator, frame, args, kwargs)
        try:
            if operator is None:
                result = func(*args, **kwargs)
            elif operator.is_product and is_understood:
                with Entered(self):
                    return func._op_dk(_Key.CompositeImplicitAutograd, *args, **kwargs)
            else:
                for key in operator.keys:
                    _set_excluded(key, False)
                result = operator.call(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            if is_understood and isinstance(error, RuntimeError):
                assert operator is not None
                _report_failure(operator, frame, args, kwargs, str(error))
            raise
        line = "skip\n"
        if is_understood:
            assert operator is not None
            # The views in PyTorch's own derivatives are a third of a training step's operations,
            # and explain nothing. Whatever reads or writes through one describes it in full.
            if operator.is_view and frame is not None and frame.f_code is _ENGINE:
                return result
            try:
                with _WithoutTorchFunction():
                    line = f"op {operator.record(frame, args, kwargs, result)}\n"
            except Exception as error:
                raise_if_from_program(error)
        channel.send(take_freed() + line if freed else line)
        return result


def _report_dangling(
    operator: Operator, frame: FrameType | None, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> None:
    """Waits until tensorsh has explained a use of freed memory, as the call may crash on it."""
    if operator.is_view:
        return
    try:
        with _WithoutTorchFunction():
            for i, name, _ in operator.tensors:
                value = args[i] if i < len(args) else kwargs.get(name)
                for item in value if type(value) is list else (value,):
                    if isinstance(item, Tensor) and is_dangling(item):
                        # A call that needs only the layout can be made in every step.
                        if (place := where(frame)) not in operator.dangled_at:
                            operator.dangled_at.add(place)
                            channel.ask("dangling", call=operator.record(frame, args, kwargs, None))
                        return
    except Exception as error:
        raise_if_from_program(error)


def _report_failure(
    operator: Operator,
    frame: FrameType | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    message: str,
) -> None:
    is_view = operator.overload is torch.ops.aten.view.default
    if is_view or operator.is_mutable or (shrunk and "out of bounds for storage" in message):
        with _WithoutTorchFunction():
            call = operator.record(frame, args, kwargs, None)
        channel.tell("failure", message=message, call=call, sizes=args[1] if is_view else None)


class Entered:
    """Puts a mode on this thread's stack, without the global flags that its own `with` sets."""

    def __init__(self, mode: Recorder) -> None:
        self._mode = mode

    def __enter__(self) -> None:
        torch._C._push_on_torch_dispatch_stack(self._mode)

    def __exit__(self, *error: object) -> None:
        self.leave()

    def leave(self) -> bool:
        """Returns False if the mode is not the topmost, and so stays."""
        depth = torch._C._len_torch_dispatch_stack()
        if depth == 0 or torch._C._get_dispatch_stack_at(depth - 1) is not self._mode:
            return False
        torch._C._pop_torch_dispatch_stack(None)
        return True
