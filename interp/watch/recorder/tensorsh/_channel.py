"""The way to tensorsh: lines of ASCII in shared memory. channel.h has the other end.

No file descriptor is used after the start, so the program may close or reuse any. And a line is
delivered as soon as it is stored, however the program then ends.
"""

from __future__ import annotations

import _thread
import json
import mmap
import os
import time
from collections import deque
from typing import Any

PART_SIZE = 1 << 20  # The memory has two buffers that take turns, and then the reply.
NAP_SECONDS = 0.002
MOST_NAPS = 15_000  # Counted and not timed, so that a job can be suspended for any time.


class Channel:
    def __init__(self) -> None:
        self.is_open = False
        self._queue: deque[str] = deque()
        self._sending = _thread.allocate_lock()
        self._asking = _thread.allocate_lock()

    def open(self, path: str) -> None:
        descriptor = os.open(path, os.O_RDWR)
        self._buffer, self._spare, self._reply = (
            mmap.mmap(descriptor, PART_SIZE, offset=part * PART_SIZE) for part in range(3)
        )
        os.close(descriptor)
        self._path = path
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    def send(self, lines: str) -> None:
        """Never waits for a lock, so any thread, finalizer or signal handler may call it."""
        queue = self._queue
        queue.append(lines)
        while queue and self._sending.acquire(False):
            try:
                while queue:
                    self._store(queue.popleft().encode())
            finally:
                self._sending.release()

    def tell(self, kind: str, /, **facts: object) -> None:
        self.send(json.dumps({"is": kind, **facts}) + "\n")

    def ask(self, kind: str, /, **facts: object) -> Any:
        """Returns None if tensorsh does not answer."""
        if not self.is_open:
            return None
        with self._asking:
            self._reply[0] = 0
            self.tell(kind, **facts)
            if not self._wait_while(self._reply, 0, is_zero=True):
                return None
            return json.loads(self._reply[: self._reply.find(b"\0", 0)])

    def _store(self, data: bytes) -> None:
        while self.is_open:
            try:
                self._buffer.write(data)
                return
            except ValueError:  # It does not fit.
                room = PART_SIZE - self._buffer.tell()
                self._buffer.write(data[:room])
                data = data[room:]
            # tensorsh clears a buffer once it has read it all, the last byte last.
            self._wait_while(self._spare, -1, is_zero=False)
            self._spare.seek(0)
            self._buffer, self._spare = self._spare, self._buffer

    def _wait_while(self, part: mmap.mmap, position: int, is_zero: bool) -> bool:
        """Closes the channel, and returns False, if tensorsh has died or makes no progress."""
        for _ in range(MOST_NAPS):
            if (part[position] == 0) != is_zero:
                return True
            if not os.access(self._path, os.F_OK):
                break
            time.sleep(NAP_SECONDS)
        self.close()
        return False


channel = Channel()
