"""Check that includes point one way, from interp to runtime to kernels:  check_includes.py ROOT"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may include itself and those before it.
LAYERS = ["kernels", "runtime", "interp", "tests"]
SUFFIXES = {".h", ".cpp", ".cu"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def fault(layer: str, included: str) -> str | None:
    parts = included.split("/")
    if "." in parts or ".." in parts:
        return f"'{included}' is relative; give the path from the project's root"
    if parts[0] in LAYERS[LAYERS.index(layer) + 1 :]:
        return f"{layer} must not depend on {parts[0]}, but includes '{included}'"
    return None


def sources(root: Path) -> list[Path]:
    files = (file for layer in LAYERS for file in (root / layer).rglob("*"))
    return sorted(file.relative_to(root) for file in files if file.suffix in SUFFIXES)


def faults(root: Path, source: Path) -> Iterator[str]:
    lines = (root / source).read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines, 1):
        if (match := INCLUDE.match(line)) and (why := fault(source.parts[0], match[1])):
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
