"""Differences that stay: PyTorch's accidents, and which of a call's two faults is named."""

import re
from typing import NamedTuple

ANY = ""
OTHER_CLASS = "raises=.* but raises="
REFUSED = "raises=.* but passes"
EMPTY = r"sizes=\([^)]*\b0\b"
NO_DIMS = r"sizes=\(\)"


class Known(NamedTuple):
    """Patterns for the statement, for how it differs, and for the tensors that it found."""

    statement: str
    kind: str
    state: str = ANY


KNOWN = [
    # Two faults in one call.
    Known(ANY, "raises=RuntimeError but raises=NotImplementedError"),
    Known(r"\] .?= ", "raises=RuntimeError but raises=(Index|Value)Error"),
    Known(r"out=|unflatten\(.*\(\)\)|repeat_interleave", OTHER_CLASS),
    # Index operations on an empty or zero-dimensional tensor, and mv of the latter.
    Known(r"index_|scatter|\] .?= ", "raises=", EMPTY),
    Known(r"index_|scatter|mv\(", OTHER_CLASS, NO_DIMS),
    # PyTorch skips the dtype checks of some operations when there is nothing to compute.
    Known(r"randn_like|normal_|@|matmul|mm\(", "passes but raises=", EMPTY),
    Known(r"repeat_interleave", "passes but raises=NotImplementedError"),
    # An out= tensor that is also an input, or is not contiguous.
    Known(r"(sum|mean|prod|max|any|matmul|cat|stack)\(.*\b(t\d+)\b.*out=\2\b", ANY),
    Known(r"(matmul|linspace)\(.*out=", REFUSED, "contiguous=False"),
    Known(r"tri[lu]\(.*out=", "values", "contiguous=False"),
    Known(r"stack\(.*out=", "strides", "contiguous=False"),
    Known(r"linspace\(.*out=", "sizes"),
    # set_ to a storage, with the sizes that the tensor has already.
    Known(r"set_\(.*untyped_storage", f"strides|{REFUSED}"),
    # PyTorch refuses some expanded batches.
    Known(r"tri[lu]_?\(", REFUSED, r"strides=\([^)]*\b0\b"),
    # Of two values for a repeated index, PyTorch's choice follows the strides of the index.
    Known(r"\[.*t\d+.*\] .?= t\d|index_put|scatter_?\(", "values", "contiguous=False"),
]


def is_known(difference):
    *earlier, step = difference.steps
    state = "\n".join(line for before in earlier for line in before.expected)
    return any(
        re.search(known.statement, step.statement)
        and re.match(known.kind, difference.kind)
        and re.search(known.state, state)
        for known in KNOWN
    )
