"""Checks the H100's machine code for contiguous operations:  machine_code.py BUILD_FOLDER

The PTX stand-in records the launch that each statement makes, and sass.py follows one thread of it.
It needs cuobjdump and nvdisasm, but no GPU, and measures no time.
"""

import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import sass

SETUP = """
a, b, out = (empty(16384, 16384, dtype=torch.{dtype}) for _ in range(3))
def new(dtype): return empty(16384, 16384, dtype=dtype)
"""
PARAMETERS_AT = 0x210  # In constant bank 0, which starts with the sizes of the block and the grid.


class Row(NamedTuple):
    statement: str
    dtype: str
    most_instructions: int  # For each 16 bytes of the widest operand.
    most_registers: int = 40
    must_use: str = ""  # A pattern for one of the instructions.


FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["bool", "uint8", "int8", "int16", "int32", "int64"]
ROWS = [
    *(
        Row(text, dtype, 60)
        for text in ["out.copy_(a)", "out.fill_(2)"]
        for dtype in ["float32", "uint8"]
    ),
    *(
        Row(text, dtype, 60)
        for text in ["out.tril_()", "out.t().tril_()"]
        for dtype in ["float32", "float16"]
    ),
    *(
        Row("add(a, b, out=out)", dtype, 60)
        for dtype in ["float32", "float64", "uint8", "int16", "int32", "int64"]
    ),
    Row("add(a, b, out=out)", "int8", 64),
    Row("out.add_(1)", "float32", 60),
    Row("add(a, b, alpha=2, out=out)", "float32", 60),
    Row("add(a, b, out=out)", "float16", 100, must_use="F2FP.F16"),
    Row("add(a, b, out=out)", "bfloat16", 100, must_use="F2FP.BF16"),
    *(Row("mul(a, 0.1, out=out)", dtype, 100) for dtype in ["float16", "bfloat16"]),
    Row("bitwise_and(a, b, out=out)", "bool", 100),
    *(Row("gt(a, b, out=new(torch.bool))", dtype, 100) for dtype in FLOATS + INTEGERS),
    Row("new(torch.bfloat16).copy_(a)", "float32", 100, must_use="F2FP.BF16"),
    Row("new(torch.float16).copy_(a)", "float32", 100, must_use="F2FP.F16"),
    *(
        Row("new(torch.float32).copy_(a)", dtype, 100)
        for dtype in ["float16", "bfloat16", "float64", "uint8", "int64"]
    ),
    *(Row(f"new(torch.{dtype}).copy_(a)", "float32", 100) for dtype in ["bool", "int64"]),
    *(
        Row("a.sum()", dtype, 100, most_registers=64, must_use="SHFL")
        for dtype in [*FLOATS, "int64", "bool"]
    ),
    *(
        Row(f"a.sum({dim})", dtype, 100, most_registers=64)
        for dim in [1, 0]
        for dtype in ["float32", "float16"]
    ),
]


class Launch(NamedTuple):
    kernel: str
    blocks: int
    threads: int
    parameters: bytes


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def first_launch(build: Path, row: Row) -> Launch:
    script = f"{SETUP.format(dtype=row.dtype)}{row.statement}"
    module = str(build / "libtensorsh_cuda_ptx.so")
    env = {**os.environ, "TENSORSH_CUDA_MODULE": module, "TENSORSH_PTX": "log=1,idle=1"}
    command = [str(build / "tensorsh"), "--quiet", "--device", "cuda", "-c", script]
    log = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stderr
    kernel, blocks, threads, parameters = re.findall(r"^launch (.*)", log, re.MULTILINE)[0].split()
    return Launch(kernel, int(blocks), int(threads), bytes.fromhex(parameters))


class Cubin:
    def __init__(self, build: Path, folder: Path) -> None:
        output_of("cuobjdump", "-xelf", "all", build / "libtensorsh_cuda.so", folder=folder)
        self.path = max(
            folder.glob("*sm_90.cubin"), key=lambda path: path.stat().st_size, default=folder
        )
        if self.path == folder:
            sys.exit("The module has no code for sm_90: add 90 to CMAKE_CUDA_ARCHITECTURES")
        usage = output_of("cuobjdump", "-res-usage", self.path)
        self.usage = {
            name: (int(registers), int(stack))
            for name, registers, stack in re.findall(
                r"Function (\w+):\s+REG:(\d+) STACK:(\d+)", usage
            )
        }
        pieces = re.split(r"Function : (\w+)", output_of("cuobjdump", "-sass", self.path))
        self.listings = dict(zip(pieces[1::2], pieces[2::2], strict=True))

    def jump_tables(self, kernel: str) -> bytes:
        dump = output_of("readelf", "--wide", f"--hex-dump=.nv.constant2.{kernel}", self.path)
        return bytes.fromhex("".join(re.findall(r"^  0x\w+ (.{35})", dump, re.MULTILINE)))

    def trace(self, launch: Launch, block: int) -> sass.Trace:
        sizes = struct.pack("<6I", launch.threads, 1, 1, launch.blocks, 1, 1)
        banks = {
            0: sizes.ljust(PARAMETERS_AT, b"\0") + launch.parameters,
            2: self.jump_tables(launch.kernel),
        }
        return sass.trace(sass.parse(self.listings[launch.kernel]), sass.Thread(banks, block, 37))


def check(row: Row, launch: Launch, cubin: Cubin) -> list[str]:
    """Prints the row's figures, and gives those that are past their limits."""
    # Of a triangle, one of these blocks lies in the zeroed part.
    traces = [cubin.trace(launch, block % launch.blocks) for block in [31, launch.blocks - 32]]
    trace = max(traces, key=lambda each: len(each.stores))
    accesses = max(trace.loads, trace.stores, key=sum)
    # The inputs of one element count once.
    vectors = max(
        sum(accesses) / 16 / (2 if "a, b" in row.statement else 1), sum(trace.stores) / 16
    )
    instructions = round(trace.instructions / vectors)
    registers, stack = cubin.usage[launch.kernel]
    print(
        f"{row.statement:34}{row.dtype:10}{instructions:13}{registers:11}{max(accesses):8}"
        f"{trace.loads_in_flight or '-':>11}"
    )
    limits = {
        "instructions": instructions <= row.most_instructions,
        "registers": registers <= row.most_registers,
        "stack": stack == 0,
        "width": min(accesses) >= 16,
        "loads in flight": trace.loads_in_flight >= 2 or not trace.loads,
        row.must_use: any(name.startswith(row.must_use) for name in trace.names),
    }
    return [
        f"{row.statement} on {row.dtype}: {name}" for name, is_met in limits.items() if not is_met
    ]


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        cubin = Cubin(build, Path(folder))
        print(f"{'':44}{'instructions':>13}{'registers':>11}{'access':>8}{'in flight':>11}")
        faults = [fault for row in ROWS for fault in check(row, first_launch(build, row), cubin)]
    # Only the slow path of sine and cosine, in the general pointwise kernels, needs an array.
    faults += [
        f"{name}: stack"
        for name, (_, stack) in cubin.usage.items()
        if stack > (40 if "Pointwise" in name else 0)
    ]
    if faults:
        sys.exit("past their limits:\n  " + "\n  ".join(faults))


if __name__ == "__main__":
    main()
