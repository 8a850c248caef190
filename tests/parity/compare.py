"""Runs recorded programs on tensorsh, and finds the first difference in each."""

import math
import re
import subprocess
import tempfile
from ast import literal_eval
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from program import PRELUDE

MARK = "@step"
MESSAGE_MARK = "@message"
NO_VALUES = "no values"  # As describe_error prints it.
NUMBER = re.compile(r"-?(?:inf|nan|[\d.]+(?:e[-+]\d+)?)")
ZERO = re.compile(r" *-?\b0\.0*(?![\de])")
# Sums and transcendental functions may differ in the last bits.
INEXACT = re.compile(
    r"sparse|sqrt|alpha|(add|sub)_?\([^t]|reduce=|_add|accumulate|sum|mean|prod|matmul|@|mm|mv|dot|"
    r"exp_?\(|log_?\(|sin|cos|tan|sigmoid|pow|\*\*=? |randn|norm|addc|lerp|std|var|trace|softmax"
    r"|exp2|log(2|10|it|addexp)|xlogy|hypot|ldexp|dist|trapez|addr|inner|cross|lgamma|cov|corr"
    r"|logspace|_reduce|bincount|put_?\(.*True"
    r"|erf|expm1|log1p|\bF\.|\bnn\.(?!Parameter)|\.optim\."
)
# There `cpu` copies, and ties keep their order.
OTHER_ON_CUDA = re.compile(r"\.cpu\(|topk|kthvalue|multinomial|sort\((?!.*stable=True)")
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-5, "float64": 1e-12}


@dataclass
class Difference:
    steps: list  # Up to the one that differs.
    kind: str
    expected: str
    actual: str
    message: str = ""  # tensorsh's, if it raised. PyTorch's is in the last step.


def script_of(programs):
    """The text, and the number of the line on which each step stands."""
    lines = PRELUDE.splitlines()
    line_numbers = []
    for step in (step for steps in programs for step in steps):
        line_numbers.append(len(lines) + 3)
        lines += [
            f'print("{MARK}", flush=True)',
            "try:",
            f"    {step.statement}",
            f"    {step.description()}",
            "except Exception as error:",
            "    describe_error(error)",
            f'    print("{MESSAGE_MARK}", error)',
        ]
    return "\n".join(lines) + "\n", line_numbers


def tolerance_of(steps, dtype):
    step = steps[-1]
    if not any(INEXACT.search(earlier.statement) for earlier in steps):
        return None
    if dtype not in TOLERANCES or not re.search(
        "out=|backward_from|gradients_from", step.statement
    ):
        return TOLERANCES.get(dtype)
    # These are no finer than what they came from, and integers are computed with as float32.
    dtypes = re.findall(r"dtype=torch\.(\w+)", "\n".join(step.expected))
    unlisted = TOLERANCES["float32"] if "out=" in step.statement else 0
    return max(TOLERANCES.get(name, unlisted) for name in dtypes)


def close(expected, actual, tolerance):
    if tolerance is None or NUMBER.sub("", expected) != NUMBER.sub("", actual):
        return False
    return all(
        a == b or math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=tolerance / 10)
        for a, b in zip(NUMBER.findall(expected), NUMBER.findall(actual), strict=True)
    )


def used_strides(line):
    """Those by which an index can move, of the tensor that a line describes."""
    fields = dict(field.partition("=")[::2] for field in line.split(" | "))
    sizes, strides = (literal_eval(fields[name]) for name in ("sizes", "strides"))
    return [stride for size, stride in zip(sizes, strides, strict=True) if size > 1 and all(sizes)]


def finer_kind(kind, wanted, got):
    if kind in ("values", "text") and ZERO.sub("0", wanted) == ZERO.sub("0", got):
        return "sign of zero"
    return kind


def first_difference(steps, actual_lines, compares_values):
    for expected, actual in zip_longest(steps[-1].expected, actual_lines, fillvalue=""):
        if expected == actual:
            continue
        if "raises=" in expected + actual:
            wanted, got = (line if "raises=" in line else "passes" for line in (expected, actual))
            return f"{wanted} but {got}", wanted, got
        fields = expected.split(" | ")
        tolerance = tolerance_of(steps, fields[0].removeprefix("dtype=torch."))
        for wanted, got in zip_longest(fields, actual.split(" | "), fillvalue=""):
            kind = wanted.partition("=")[0] if len(fields) > 1 else "text"
            is_data = kind in ("values", "grad")
            excused = is_data and (not compares_values or close(wanted, got, tolerance))
            if wanted != got and not excused:
                if kind == "strides" and used_strides(expected) == used_strides(actual):
                    kind = "unused strides"
                return finer_kind(kind, wanted, got), wanted, got
    return None


def differences(tensorsh, programs, device):
    """On meta, tensorsh must give what PyTorch gives on the CPU, but for the values."""
    text, line_numbers = script_of(programs)
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "programs.tsc")
        script.write_text(text, encoding="utf-8")
        command = [tensorsh, "--quiet", "--device", device, script]
        run = subprocess.run(command, capture_output=True, text=True)
    hazards = {int(n) for n in re.findall(r":(\d+):\d+: warning\[overlap\]", run.stderr)}
    outputs = run.stdout.split(MARK + "\n")[1:]
    if not outputs and programs:
        raise SystemExit(f"tensorsh ran nothing:\n{run.stderr}")
    first = 0
    for number, steps in enumerate(programs):
        if run.returncode != 0 and first + len(steps) >= len(outputs):
            ending = f"status {run.returncode}: {run.stderr[-300:]}"
            yield Difference(steps[: len(outputs) - first], "CRASH", "", ending)
            yield from differences(tensorsh, programs[number + 1 :], device)
            return
        for i, step in enumerate(steps):
            # After an overlap hazard the values differ on purpose, and later steps depend on them.
            hazard = line_numbers[first + i] in hazards
            printed, _, message = outputs[first + i].partition(MESSAGE_MARK)
            actual = printed.splitlines()
            if device == "meta" and (NO_VALUES in actual or not step.suits_meta):
                break
            if device == "cuda" and OTHER_ON_CUDA.search(step.statement):
                break
            if hazard and "ZeroDivision" in step.message:  # By what PyTorch had just stored.
                break
            found = first_difference(steps[: i + 1], actual, device != "meta" and not hazard)
            if found:
                yield Difference(steps[: i + 1], *found, message.strip())
            if found or hazard:
                break
        first += len(steps)
