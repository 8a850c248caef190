"""Ctrl-C stops a write over huge overlapping windows, and leaves the tensor as it was."""

import signal
import time
import unittest

from support import PATIENCE, ProgramTest

SCRIPT = """
row = ones(4_000_000, dtype=uint8)
windows = row.unfold(0, 2_000_000, 1)
gapped = row.as_strided((700_000, 700_000), (2, 3))
try:
    print("writing", flush=True)
    {}
except KeyboardInterrupt:
    print(row.min().item(), row._version)
"""


class InterruptedWrites(ProgramTest):
    def test_nothing_is_half_written(self):
        for write in [
            "gapped.fill_(0)",
            "windows.tril_()",
            "windows.masked_fill_(tensor(True), 0)",
        ]:
            with self.subTest(write):
                child = self.start("--quiet", "-c", SCRIPT.format(write))
                child.stdout.readline()
                time.sleep(0.3)  # So that the signal most likely arrives inside the kernel.
                child.send_signal(signal.SIGINT)
                self.assertEqual(child.communicate(timeout=PATIENCE)[0], "1 0\n")


if __name__ == "__main__":
    unittest.main()
