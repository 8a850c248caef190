"""Decides when a call that raises on both sides may raise another class here than in PyTorch.

It may if an argument has the wrong type, or if the call has two faults and each side reports a
different one. Both are read from the two messages, which the table below sorts into kinds of
fault. A message that could stand for several kinds belongs to all of them, and one that the table
does not know belongs to none. Two faults are proven only by two known messages with no kind in
common, so two faults of one kind are not accepted.
"""

import re
from typing import NamedTuple

WRONG_TYPE = "an argument of the wrong type"
TWO_FAULTS = "two faults in one call"


class Wording(NamedTuple):
    """Patterns for the messages in which each side reports one kind of fault."""

    pytorch: str
    tensorsh: str


KINDS = {
    WRONG_TYPE: Wording(
        r"invalid combination of arguments|argument '\w+'.* must be|expected Tensor as element"
        r"|NoneType|only integers, slices|only integer tensors of a single element",
        r"needs .* for '\w+', but got|expected a number at depth|a list may hold tensors",
    ),
    "sparse input": Wording(r"[Ss]parse|uncoalesced|strided tensors", r"sparse|coalesced"),
    "autograd": Wording(
        r"requires?[ _]grad|automatic differentiation|Autograd not|derivative|gradient|graph leaves"
        r"|A view was created|is a view (and|of)|backward through the graph|Can't detach",
        r"requires?[ _]grad|autograd|derivative|gradient|backward|grad_fn|detached in place",
    ),
    "dimension": Wording(
        r"Dimension out of range|Dimension specified as|appears multiple times|cannot be identical"
        r"|start_dim cannot come after|duplicate dims|repeated dim|Expected dim <",
        r"^dim -?\d+ (is out of range|does not exist)|two different dimensions|comes after end_dim",
    ),
    "unsupported dtype": Wording(
        r"not implemented for '|operator, (on|with) .*bool|[Ff]loating point|does not support"
        r"|Integer division with|Unsupported dtype|only implemented on|bool is not supported",
        r"is not defined for|needs (floats|integers)|makes (floats|numbers)|cannot add up in"
        r"|does not divide \w+ by|norm may widen",
    ),
    "dtypes that differ": Wording(
        r"same (dtype|scalar type)|expected (dtype|scalar type)|dtypes match|did not match"
        r"|Found dtype|equal to src.dtype|Expected a Storage of type",
        r"needs one dtype|does not convert|vectors of one dtype|on a storage of",
    ),
    "dtype of an index or mask": Wording(
        r"for index|boolean masks|BoolTensor for mask|condition to be a boolean|used as indices"
        r"|\"repeat_interleave\w*\" not implemented",
        r"needs an .* index, not|(mask|condition|index tensor|repeats) must be",
    ),
    "sizes": Wording(
        r"[Ss]hape|[Ss]izes? (of|mismatch|does not|must|\[)|equal (size|length)|same size"
        r"|matri(x|ces)|vector(?!_norm)|\b\d-?D\b|dimensional|\d-dim|dimensions"
        r"|Index (should|to scalar)|source is scalar|Number of|no larger than|reduction dim"
        r"|dimension is empty|exceeds dimension|too many indices|Expected dim \d|sum exactly"
        r"|different element sizes|should contain"
        # PyTorch asks a tensor of too few dimensions for a size, and so fails with these.
        r"|Dimension out of range|Dimension specified as",
        r"\bsizes \(|zero-dimensional|too many indices|the mask picks|pass the end of dim"
        r"|, but input \d+ |pieces|at least one size|repeat got|cannot view \w+ as",
    ),
    "index range": Wording(
        r"index (-?\d+ |is )?(is )?out of|out of DATA bounds|tried to (access|take)|indexing axis"
        r"|setStorage",  # From index_fill along an empty dim.
        r"(index|target|padding_idx=) ?(-?\d+ )?is out of range",
    ),
    "step of a slice": Wording(r"step must be greater than zero|slice step", r"a slice's step"),
    "value of a number": Wording(
        r"without overflow|(?<!slice )step|negative|ZeroDivision|[Aa]lpha|index k out of range"
        r"|expects 'from'|\[from, to\)|std >=|(from|to - 1) is out of bounds|invalid storage offset"
        r"|must be (larger|greater)|to be greater than",
        r"not fit in|(?<!slice's )step|negative|holds a zero|does not suit|^k must be"
        r"|cannot be repeated|no integer from|cannot draw|std must be|cannot cut into"
        r"|a piece cannot have|must be \d or more",
    ),
    "dtype of the destination": Wording(
        r"cast to the desired output|out tensor to have dtype|input and out to match|Found dtype"
        r"|self and (out|result)|tensor for result|result dtype|convert result type"
        r"|same type as tensor for argument|expected scalar_type|output values must be of same"
        r"|== output.dtype",
        r"so out= must be|which cannot be stored in|does not suit a result",
    ),
    "memory format": Wording(r"memory format|channels_last", r"preserve_format|channels_last"),
    "overlap": Wording(r"single memory location", r"an expanded tensor|memory that it also reads"),
}


def kinds_in_pytorch(message: str) -> set[str]:
    return {kind for kind, wording in KINDS.items() if re.search(wording.pytorch, message)}


def kinds_in_tensorsh(message: str) -> set[str]:
    """The first line states the fault. The others give its history, and advice."""
    fault = message.partition("\n")[0]
    return {kind for kind, wording in KINDS.items() if re.search(wording.tensorsh, fault)}


def rule_for(pytorch_message: str, tensorsh_message: str) -> str | None:
    """The rule that lets the classes differ, if any. A side that did not raise has no message."""
    if not (pytorch_message and tensorsh_message):
        return None
    theirs, ours = kinds_in_pytorch(pytorch_message), kinds_in_tensorsh(tensorsh_message)
    if WRONG_TYPE in theirs | ours:
        return WRONG_TYPE
    if theirs and ours and theirs.isdisjoint(ours):
        return TWO_FAULTS
    return None
