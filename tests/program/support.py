"""What the tests of the whole program share. TENSORSH names the program."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TENSORSH = str(Path(os.environ.get("TENSORSH", ROOT / "build/tensorsh")).resolve())
PATIENCE = 60  # Seconds. Only a test that is failing waits this long.
SANITIZED = os.environ.get("TENSORSH_SANITIZED") == "1"
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\r\a]")


class ProgramTest(unittest.TestCase):
    """Each test has a folder of its own, which is also its home."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.env = {
            **os.environ,
            "PAGER": "cat",
            "HOME": folder.name,
            "XDG_STATE_HOME": f"{folder.name}/state",
            "INPUTRC": os.devnull,
            "TERM": "xterm",
            "NO_COLOR": "",
            "LC_ALL": "C.UTF-8",
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def start(self, *args, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        child = subprocess.Popen(
            [TENSORSH, *args], cwd=self.folder, env=self.env, encoding="utf-8", **pipes | options
        )
        self.addCleanup(child.__exit__, None, None, None)
        self.addCleanup(child.kill)
        return child

    def tensorsh(self, *args, stdin="", status=0, **options):
        """Run to the end, check the exit status, and return the output and the diagnostics."""
        child = self.start(*args, **options)
        output, errors = child.communicate(stdin, timeout=PATIENCE)
        self.assertEqual(child.returncode, status, f"{output}\n{errors}")
        return output, errors


class Terminal:
    """The program on a pseudo-terminal."""

    def __init__(self, test, *args, columns=100):
        self.master, slave = pty.openpty()
        test.addCleanup(os.close, self.master)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        self.child = test.start(
            *args,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.unread = b""

    def send(self, keys):
        os.write(self.master, keys.encode())

    def expect_raw(self, pattern):
        """Wait for a pattern, and return all that was written up to its end."""
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern.encode(), self.unread)):
            ready = select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0]
            try:
                data = os.read(self.master, 65536) if ready else b""
            except OSError:  # The program has ended.
                data = b""
            assert data, f"waited for {pattern!r}, but got {self.unread!r}"
            self.unread += data
        seen, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        return seen.decode()

    def expect(self, pattern):
        return ESCAPES.sub("", self.expect_raw(pattern))

    def prompt(self, prompt=">>> "):
        """Wait for a new prompt, which unlike a redrawn one turns bracketed paste on."""
        return self.expect(r"\x1b\[\?2004h" + re.escape(prompt)).removesuffix(prompt)

    def enter(self, keys, prompt=">>> "):
        """Type keys and Enter, and return what the program answered."""
        self.send(keys + "\r")
        self.expect(r"\x1b\[\?2004l")
        return self.prompt(prompt)

    def continue_block(self, keys):
        """Type keys and Enter, which must start another line of the same entry."""
        self.send(keys + "\r")
        self.expect(r"\n\r?\.\.\. ")

    def paste(self, text, prompt=">>> "):
        return self.enter(f"\x1b[200~{text}\x1b[201~", prompt)

    def wait(self):
        return self.child.wait(PATIENCE)
