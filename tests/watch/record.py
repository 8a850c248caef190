"""Record what the recorder sends for programs, so that `make test` can replay it without PyTorch.

    tools/torch_python.sh tests/watch/record.py [NAME...]

Without a name, it records again each stream in streams/.
"""

import os
import subprocess
import sys
import tempfile

from marks import PROGRAMS, STREAMS

RECORDER = PROGRAMS.parents[2] / "interp/watch/recorder"
PART_SIZE = 1 << 20


def record(name):
    with tempfile.NamedTemporaryFile() as channel:
        channel.truncate(3 * PART_SIZE)
        settings = {
            "PYTHONPATH": str(RECORDER),
            "TENSORSH_CHANNEL": channel.name,
            "TENSORSH_VARIABLES": "1",
        }
        command = [sys.executable, "-B", PROGRAMS / f"{name}.py"]
        subprocess.run(command, env=os.environ | settings, capture_output=True)
        stream = channel.read(2 * PART_SIZE).partition(b"\0")[0].decode()
    (STREAMS / f"{name}.txt").write_text(stream.replace(f"{PROGRAMS}/", ""))


for name in sys.argv[1:] or [path.stem for path in STREAMS.glob("*.txt")]:
    record(name)
