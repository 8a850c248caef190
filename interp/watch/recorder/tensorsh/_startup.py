"""Waits for the program to import PyTorch, which it may first want to configure."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from ._channel import channel

OLDEST_PYTORCH = (2, 6)


class AfterImport:
    """Calls a function with a module, once that has been imported."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._then = then
        self._is_searching = False
        self._loader: Any = None
        if name in sys.modules:
            then(sys.modules[name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None:
            self._loader, spec.loader = spec.loader, self
        return spec  # type: ignore[no-any-return]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        # A new list, as another thread may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        self._then(module)


def start(channel_path: str, wants_variables: bool) -> None:
    channel.open(channel_path)
    if find_spec("torch") is None:
        channel.tell("no pytorch", python=sys.executable)
        os._exit(1)
    channel.tell("start")
    os.register_at_fork(after_in_child=channel.close, after_in_parent=lambda: channel.tell("fork"))
    exit_reports: list[Callable[[], None]] = []

    def attach(torch: ModuleType) -> None:
        version = str(getattr(torch, "__version__", "0.0"))
        try:
            if tuple(map(int, version.split(".")[:2])) < OLDEST_PYTORCH:
                channel.tell("old pytorch", python=sys.executable, version=version)
            elif channel.is_open:
                from . import _hooks

                _hooks.install()
                exit_reports.append(lambda: _hooks.finish(wants_variables))
        except Exception as error:
            channel.tell("unknown pytorch", version=version, error=repr(error))

    @atexit.register  # The first to be registered, so the last to run.
    def finish() -> None:
        for report in exit_reports:
            report()
        # multiprocessing imports these when it starts a process without a fork.
        starters = {"multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver"}
        channel.tell("end", spawned=not starters.isdisjoint(sys.modules))
        channel.close()

    AfterImport("torch", attach)
