"""Differences that stay: PyTorch's accidents, and which of a call's two faults is named."""

import re
from typing import NamedTuple

ANY = ""
OTHER_CLASS = "raises=.* but raises="
REFUSED = "raises=.* but passes"
ALLOWED = "passes but raises="
STRIDED = "contiguous=False"
ALIASED = r"(?s)storage=(\d+) .*storage=\1 "
EMPTY = r"sizes=\([^)]*\b0\b"
NO_DIMS = r"sizes=\(\)"
TRACKED = "node=[A-Z]"


class Known(NamedTuple):
    """Patterns for the statement, for how it differs, and for the tensors that it found."""

    statement: str
    kind: str
    state: str = ANY


KNOWN = [
    # Two faults in one call.
    Known(ANY, "raises=RuntimeError but raises=NotImplementedError"),
    Known(r"\] .?= ", "raises=(Runtime|Value)Error but raises=(Index|Value)Error"),
    Known(r"out=|unflatten\(.*\(\)\)|repeat_interleave|index_copy|index_put|scatter", OTHER_CLASS),
    Known(r"(squeeze|transpose)_\(", OTHER_CLASS, TRACKED),
    # Index operations on an empty or zero-dimensional tensor, and mv of the latter.
    Known(r"index_|scatter|\] .?= ", ".*raises=", EMPTY),
    Known(r"index_|scatter|mv\(", "raises=", NO_DIMS),
    # PyTorch skips some checks of dtypes and numbers when they cannot matter.
    Known(r"randn_like|normal_|@|matmul|mm\(", ALLOWED, EMPTY),
    Known(r"repeat_interleave|1e39", ALLOWED),
    # An out= tensor that is also an input, is not contiguous or has an unusual dtype or shape.
    Known(r"(sum|mean|prod|max|any|matmul|cat|stack)\(.*\b(t\d+)\b.*out=\2\b", ANY),
    Known(r"(sum|cat|stack|floor|ceil|round|trunc)\(.*out=", REFUSED, ALIASED),
    Known(r"(matmul|linspace|eye|zeros|ones)\(.*out=", f"{REFUSED}|{ALLOWED}", STRIDED),
    Known(r"stack\(.*out=", "strides", r"sizes=\((\d+, ){2}"),
    Known(r"matmul\(.*out=", "strides"),
    Known(r"linspace\(.*out=", "sizes"),
    Known(r"any\(.*out=", ALLOWED, "uint8"),
    # PyTorch leaves part of some permuted out= tensors unwritten.
    Known(r"tri[lu]\(.*out=", "values|sizes", r"sizes=\((\d+, ){3}"),
    # It refuses some expanded batches.
    Known(r"tri[lu]_?\(", REFUSED, r"strides=\([^)]*\b0\b"),
    # set_ to a storage, with the sizes that the tensor has already.
    Known(r"set_\((\)|.*untyped_storage)", f"strides|{REFUSED}"),
    # Of two values for a repeated index, PyTorch's choice follows the strides of the index.
    Known(r"\[.*t\d+.*\] .?= t\d|index_put|scatter_?\(", "values", STRIDED),
    # It rounds to 16 bits on the way, and we at the end.
    Known(r"prod\(|floor|//", "values", "torch.b?float16"),
    # Its vector and scalar loops choose differently between 0 and -0, and overflow at other points.
    Known(r"clamp|max|min", "values", r"-0\.0"),
    Known(r"prod\(", "values", r"sizes=\([^)]*\d\d"),
    # It makes these tests of an integer tensor from other operations.
    Known(r"isinf|isfinite", "strides", r"sizes=\([^)]*\b[01]\b"),
    # Nodes that have a sibling's name, and operations that only one side differentiates.
    Known(r"squeeze\(dim=|repeat_interleave|index_select|rounding_mode=None|\d % ", "node"),
    Known(r"\] = ", "node", NO_DIMS),
    Known(r"logical_|\.(eq|ne|[lg][te])_\(", f"node|{ALLOWED}", TRACKED),
    # It takes a view for a leaf just after its base was given a history.
    Known(r"\] \S{1,2}= ", REFUSED, TRACKED),
    # The gradients of prod and clamp at infinities and NaNs.
    Known("backward_from", "grad", r"(?s)(?=.*node=(Prod|Clamp)).*(nan|inf)"),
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
