"""Run .tsc scripts on real PyTorch.

    tools/torch_python.sh tools/run_torch.py SCRIPT             print what PyTorch prints
    tools/torch_python.sh tools/run_torch.py --record PATH...   write NAME.out beside each NAME.tsc

A line that ends in `# reference: STATEMENT` is an overlap hazard: PyTorch's own result there
depends on its loop order, so STATEMENT, which has a defined result, runs in its place.
"""

import builtins
import contextlib
import io
import os
import re
import shutil
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy
import safetensors.torch
import torch

HAZARD = re.compile(r"^(\s*)\S.*#\s*reference:\s*(.+)$", re.MULTILINE)


def load_npy(path: str) -> torch.Tensor:
    array = numpy.load(path)
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="K"))


def script_globals() -> dict[str, object]:
    """What a script sees without an import. Python's builtins keep their names."""
    methods = {n: m for n in dir(torch.Tensor) if callable(m := getattr(torch.Tensor, n))}
    names = {**methods, **vars(torch)}
    scope = {n: v for n, v in names.items() if not n.startswith("_") and not hasattr(builtins, n)}
    scope.update(
        __name__="__main__",
        torch=torch,
        save_file=safetensors.torch.save_file,
        load_file=safetensors.torch.load_file,
        save_npy=lambda tensor, path: numpy.save(path, tensor.numpy()),
        load_npy=load_npy,
    )
    return scope


def run(script: Path) -> None:
    source = HAZARD.sub(r"\1\2", script.read_text(encoding="utf-8-sig"))
    warnings.simplefilter("ignore")
    exec(compile(source, str(script), "exec"), script_globals())


def output_of(script: Path) -> str:
    """Run a script in a scratch folder that holds a copy of the files/ beside it."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()) as out:
        if (script.parent / "files").is_dir():
            shutil.copytree(script.parent / "files", Path(scratch, "files"))
        os.chdir(scratch)
        run(script)
    return out.getvalue()


def record(script: Path) -> bool:
    """Record in a child process, so that no script's settings reach the next."""
    sys.stdout.flush()
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        draft = script.with_suffix(".out.tmp")
        draft.write_text(output_of(script), encoding="utf-8")
        draft.replace(script.with_suffix(".out"))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main(args: list[str]) -> int | str | None:
    if len(args) == 1 and not args[0].startswith("-"):
        run(Path(args[0]))
        return 0
    if len(args) < 2 or args[0] != "--record":
        return __doc__
    paths = [Path(arg).resolve() for arg in args[1:]]
    scripts = [s for p in paths for s in (sorted(p.rglob("*.tsc")) if p.is_dir() else [p])]
    failed = [script for script in scripts if not record(script)]
    for script in failed:
        print(f"failed on PyTorch: {script}")
    print(f"{len(scripts) - len(failed)} recorded, {len(failed)} failed")
    return bool(failed or not scripts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
