"""Check that includes point one way, from each folder to those below it:  check_includes.py ROOT"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# From the bottom up. Each may include itself and those before it. A file belongs to the deepest
# of these that holds it.
FLOORS = [
    "kernels",
    "runtime/base",
    "runtime/geometry",
    "runtime/core",
    "runtime/graph",
    "runtime/gate",
    "runtime/ops",
    "runtime/layers",
    "runtime/engine",
    "runtime/print",
    "runtime/io",
    "interp/syntax",
    "interp/system",
    "interp/values",
    "interp/eval",
    "interp/library/torch",
    "interp/library/python",
    "interp/library/numpy",
    "interp/library/files",
    "interp/library/torch/ops",
    "interp/library",
    "interp/explore",
    "interp/shell",
    "interp/watch",
    "interp",
    "tests",
]
LAYERS = {floor.partition("/")[0] for floor in FLOORS}
SUFFIXES = {".h", ".cpp", ".cu"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def floor_of(path: str) -> str | None:
    return next((str(up) for up in PurePosixPath(path).parents if str(up) in FLOORS), None)


def fault(floor: str, included: str) -> str | None:
    if {".", ".."} & set(included.split("/")):
        return f"'{included}' is relative; give the path from the project's root"
    other = floor_of(included)
    if other is not None and FLOORS.index(other) > FLOORS.index(floor):
        return f"{floor} must not depend on {other}, but includes '{included}'"
    return None


def sources(root: Path) -> list[Path]:
    files = (file for layer in LAYERS for file in (root / layer).rglob("*"))
    return sorted(file.relative_to(root) for file in files if file.suffix in SUFFIXES)


def faults(root: Path, source: Path) -> Iterator[str]:
    floor = floor_of(source.as_posix())
    if floor is None:
        yield f"{source}: its folder is on no floor; add it to FLOORS in check_includes.py"
        return
    lines = (root / source).read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines, 1):
        if (match := INCLUDE.match(line)) and (why := fault(floor, match[1])):
            yield f"{source}:{number}: {why}"


def main(args: list[str]) -> str | None:
    if len(args) != 1:
        return __doc__
    root = Path(args[0])
    if not (found := sources(root)):
        return f"no sources under {root}"
    return "\n".join(line for source in found for line in faults(root, source)) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
