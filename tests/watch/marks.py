"""What a program in programs/ expects of `tensorsh watch`, by the comments that end its lines:

# warns: TAG                   a warning is due here, and none is due on an unmarked line
# raises                       the program fails here, and the error is explained
# blame                        an explanation names this line
# copies: N times, B bytes     in a program with such marks, these are all the hidden copies
"""

import re
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
STREAMS = PROGRAMS.with_name("streams")


def expected(program):
    def marks(pattern):
        lines = enumerate(program.read_text(encoding="utf-8").splitlines(), 1)
        return {(n, *m.groups()) for n, line in lines if (m := re.search(f"  # {pattern}$", line))}

    return {
        "warnings": marks(r"warns: (\S+)"),
        "errors": marks("raises"),
        "blamed": marks("blame"),
        "copies": marks(r"copies: (\d+) times, (\d+) bytes"),
    }


def found(program, report):
    """What a --report says, in the form of expected()."""

    def line(place):
        return place["line"] if Path(place["file"]).name == program.name else None

    due = expected(program)
    diagnostics = report["diagnostics"]
    copies = {(line(c), str(c["count"]), str(c["bytes"])) for c in report["copies"]}
    return {
        "warnings": {(line(d), d["tag"]) for d in diagnostics if d["severity"] == "warning"},
        "errors": {(line(d),) for d in diagnostics if d["severity"] == "error"},
        "blamed": {(line(place),) for d in diagnostics for place in d["related"]} & due["blamed"],
        "copies": copies if due["copies"] else set(),
    }
