"""A tensor as a few numbers. Nothing is attached to it, and its storage is only weakly held."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections import deque
from typing import Any

import torch

MOST_LAYOUTS = 4096


class StorageRef(weakref.ref):  # type: ignore[type-arg]
    __slots__ = ("address", "words")
    address: int
    words: str  # Its number, which is never reused, and its kind of device.


_storages: dict[int, StorageRef] = {}
_next_number = itertools.count(1).__next__
_layouts: dict[tuple[object, ...], str] = {}
# The callback is not written in Python, as a Ctrl-C that came during it would be lost.
freed: deque[StorageRef] = deque()
# By id, the size that each shrunk storage had. Only their tensors can end past their storage.
shrunk: dict[int, int] = {}


def describe(tensor: Any, with_role: bool = False) -> str:
    """Raises unless the tensor is strided. records.h lists the words."""
    storage = tensor.untyped_storage()
    known = _storages.get(id(storage))
    if known is None or known() is None:
        known = StorageRef(storage, freed.append)
        known.address = id(storage)
        known.words = f"{_next_number()} {'cpu' if tensor.is_cpu else tensor.device.type}"
        _storages[id(storage)] = known
    key = (tensor.dtype, tensor.shape, tensor.stride())
    layout = _layouts.get(key) or _describe_layout(*key)
    version = 0 if tensor.is_inference() else tensor._version
    # Asking a view whether it is a leaf can change its grad_fn.
    is_parameter = with_role and tensor.requires_grad and not tensor._is_view() and tensor.is_leaf
    return (
        f"{tensor._cdata} {known.words} {storage.nbytes()} {version} {'1' if is_parameter else '0'}"
        f" {tensor.storage_offset()} {layout}"
    )


def _describe_layout(dtype: torch.dtype, sizes: torch.Size, strides: tuple[int, ...]) -> str:
    if len(_layouts) >= MOST_LAYOUTS:
        _layouts.clear()
    words = (str(dtype).removeprefix("torch."), dtype.itemsize, len(sizes), *sizes, *strides)
    text = _layouts[dtype, sizes, strides] = " ".join(map(str, words))
    return text


def number_of(storage: object) -> int | None:
    known = _storages.get(id(storage))
    return int(known.words.split()[0]) if known is not None and known() is storage else None


def note_resizing(storage: Any, old_nbytes: int) -> None:
    full_nbytes = max(old_nbytes, shrunk.pop(id(storage), 0))
    if storage.nbytes() < full_nbytes:
        shrunk[id(storage)] = full_nbytes


def is_dangling(tensor: Any) -> bool:
    """Whether its storage was shrunk to end before the tensor does. Raises unless it is strided."""
    storage = tensor.untyped_storage()
    if id(storage) not in shrunk or tensor.numel() == 0 or tensor.is_meta:
        return False
    last = tensor.storage_offset()
    for dim, stride in enumerate(tensor.stride()):
        last += (tensor.shape[dim] - 1) * stride
    return bool((last + 1) * tensor.element_size() > storage.nbytes())


def addresses() -> list[tuple[int | None, int, int, bool]]:
    """The number, address and size of each live storage, and whether it is exposed.

    PyTorch forbids resizing a storage whose address other code may have, such as NumPy. Unless
    there is such a storage, none overlaps another, and the list is empty.
    """
    live: list[Any] = [known() for known in list(_storages.values())]
    live = [storage for storage in live if storage is not None and storage.device.type != "meta"]
    if all(storage.resizable() for storage in live):
        return []
    rows = []
    for storage in live:
        with contextlib.suppress(RuntimeError):  # A wrapper's storage has no address.
            if (nbytes := storage.nbytes()) and (address := storage.data_ptr()):
                rows.append((number_of(storage), address, nbytes, not storage.resizable()))
    return rows


def take_freed() -> str:
    """The records of the storages that have been freed since the last call."""
    lines = ""
    try:
        while freed:
            known = freed.popleft()
            if _storages.get(known.address) is known:
                del _storages[known.address]
                shrunk.pop(known.address, None)
            lines += f"free {known.words}\n"
    except LookupError:  # Another thread was quicker.
        pass
    return lines
