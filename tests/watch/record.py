"""Record what the recorder sends for programs, so that `make test` can replay it without PyTorch.

    tools/torch_python.sh tests/watch/record.py [NAME...]

Without a name, it records again each stream in streams/.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time

from marks import PROGRAMS, STREAMS

RECORDER = PROGRAMS.parents[2] / "interp/watch/recorder"
PART_SIZE = 1 << 20


def portable(line):
    """Without this installation's paths, or the text of its packages."""
    if line.startswith('{"is": "source"') and (source := json.loads(line))["installed"]:
        line = json.dumps(source | {"text": ""}) + "\n"
    return re.sub(r'"[^"]*/(site|dist)-packages/', '"', line).replace(f"{PROGRAMS}/", "")


def record(name):
    with tempfile.NamedTemporaryFile() as channel:
        channel.truncate(3 * PART_SIZE)
        settings = {
            "PYTHONPATH": str(RECORDER),
            "TENSORSH_CHANNEL": channel.name,
            "TENSORSH_VARIABLES": "1",
        }
        command = [sys.executable, "-B", PROGRAMS / f"{name}.py"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=os.environ | settings, **quiet) as program:
            while program.poll() is None:
                os.pwrite(channel.fileno(), b"{}", 2 * PART_SIZE)  # It may wait for a reply.
                time.sleep(0.05)
        stream = channel.read(2 * PART_SIZE).partition(b"\0")[0].decode()
    (STREAMS / f"{name}.txt").write_text("".join(map(portable, stream.splitlines(True))))


for name in sys.argv[1:] or [path.stem for path in STREAMS.glob("*.txt")]:
    record(name)
