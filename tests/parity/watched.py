"""Check `tensorsh watch` on real PyTorch. `make parity` runs this.

Each program in tests/watch/programs must print the same and end alike when it is watched, and give
the findings that it is marked with. And each conformance script must get the same warnings from
both front ends.
"""

import argparse
import contextlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "watch"), str(TESTS.parent / "tools")]

import marks  # noqa: E402

PYTHON = Path(sys.executable).absolute()
TAGS = {"overlap", "lost-write", "hidden-write"}
# See "What it cannot see" in docs/watch.md.
UNSEEN = {
    ("conformance/autograd/bookkeeping_of_views_and_passes.tsc", 38, "hidden-write"),
    ("conformance/autograd/function_marks_dirty.tsc", 55, "overlap"),
    ("conformance/autograd/function_saved_tensors.tsc", 23, "hidden-write"),
    ("conformance/models/batch_norm_statistics_change_unseen.tsc", 13, "hidden-write"),
    ("conformance/layers/running_statistics_change_unseen.tsc", 10, "hidden-write"),
}


def run(*command):
    """The exit status, the output, and the report if the command writes report.json."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(TESTS / "conformance/files/files", Path(scratch, "files"))
        ended = subprocess.run(command, cwd=scratch, capture_output=True, stdin=subprocess.DEVNULL)
        report = Path(scratch, "report.json")
        return ended.returncode, ended.stdout, report.exists() and json.loads(report.read_bytes())


def watch(binary, *arguments):
    return run(binary, "watch", "--python", PYTHON, "--report", "report.json", *arguments)


def check_program(binary, program):
    *alone, _ = run(PYTHON, "-B", program)
    *watched, report = watch(binary, program)
    if watched != alone:
        return [f"{program.name}: gave {watched} when watched, and {alone} alone"]
    due, found = marks.expected(program), marks.found(program, report)
    return [
        f"{program.name}: {what} are {found[what]}, and should be {due[what]}"
        for what in due
        if found[what] != due[what]
    ]


def run_scripts(paths):
    """What is watched: the scripts as written, in one process, as PyTorch takes seconds to load."""
    import torch
    from run_torch import script_globals

    warnings.simplefilter("ignore")
    for path in paths:
        torch.set_grad_enabled(True)
        torch.set_default_dtype(torch.float32)
        torch.set_default_device(None)
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(Path(path).read_bytes(), path, "exec"), script_globals())


def warnings_in(report):
    found = [d for d in report["diagnostics"] if d.get("tag") in TAGS]
    return {(Path(d["file"]).relative_to(TESTS).as_posix(), d["line"], d["tag"]) for d in found}


def check_agreement(binary, pool):
    scripts = sorted((TESTS / "conformance").rglob("*.tsc"))
    watching = pool.submit(watch, binary, __file__, "--run", *scripts)
    ours = set()
    for script in scripts:
        ours |= warnings_in(run(binary, "--quiet", "--report", "report.json", script)[-1])
    status, _, report = watching.result()
    if status != 0:
        return [f"the conformance scripts ended with status {status} when watched"]
    watched = warnings_in(report)
    print(
        f"{len(scripts)} conformance scripts: {len(ours & watched)} of {len(ours)} warnings agree"
    )
    ours -= UNSEEN
    return [
        *(f"{path}:{line}: {tag} only when watched" for path, line, tag in sorted(watched - ours)),
        *(f"{path}:{line}: no {tag} when watched" for path, line, tag in sorted(ours - watched)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    binary = parser.parse_args().binary
    programs = sorted(marks.PROGRAMS.glob("*.py"))
    with ThreadPoolExecutor(2) as pool:
        faults = check_agreement(binary, pool)
        faults += sum(pool.map(partial(check_program, binary), programs), [])
    print(*faults, f"{len(programs)} watched programs, {len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(run_scripts(sys.argv[2:]) if sys.argv[1:2] == ["--run"] else main())
