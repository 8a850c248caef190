"""The differences that stay, each under the words in which the manual lists it."""

import re
from pathlib import Path
from typing import NamedTuple

MANUAL = Path(__file__).resolve().parents[2] / "docs"

ANY = ""
OTHER_CLASS = "raises=.* but raises="
REFUSED = "raises=.* but passes"
ALLOWED = "passes but raises="
WRITE = r"_\(|\] \S{0,3}= "
INDEXED = r"index_|scatter|repeat_interleave|\[.*\] \S?= "


class Known(NamedTuple):
    """Patterns that must all be found. `trait` is of the statement's tensors; see traits_of."""

    statement: str
    kind: str
    trait: str = ANY
    earlier: str = ANY  # In the statements before it.


KNOWN = {
    # On purpose
    "Refuses some expanded batches": [Known(r"tri[lu]_?\(", REFUSED, "expanded")],
    "Leaves part of some strided `out=` tensors unwritten": [
        Known(r"tri[lu]\(.*out=", "values", "strided"),
        Known(r"tri[lu]\(.*out=", "values", earlier=r"permute|transpose|swap|move|\.m?T|\.t_?\("),
    ],
    "Resizes or clears an `out=` tensor before it reads": [
        Known(r"(sum|mean|prod|max|any|norm|std|var|sort|cat|stack)\(.*out=", ANY, "aliased"),
        Known(r"(matmul|mm|mv|dot|floor|ceil|round|trunc)\(.*out=", ANY, "aliased"),
    ],
    "Lets a few operations write through an expanded `out=`": [
        Known(r"(zeros|ones|eye|matmul|mm|mv)\(.*out=", ALLOWED, "expanded"),
    ],
    "Picks among repeated indices by the index tensor's strides": [
        Known(r"\[.*t\d+.*\] .?= t\d|index_put|scatter_?\(", "values", "strided"),
    ],
    "Orders equal elements as its sorting algorithm happens to": [
        Known(r"topk\(|sort\((?!.*stable=True)", "values|sign of zero", "ties"),
    ],
    "Skips a check, or raises another class, when a tensor is empty": [
        Known(INDEXED + r"|@|matmul|mm_?\(", ".*raises=", "empty"),
        Known("sparse.mm|s @", ALLOWED, earlier=r"tensor\(\[\[\]"),
    ],
    "Gives a wrong gradient": [
        Known("backward_from", "grad", earlier=r"(std|var)\(\(\)"),
        Known(r"logical_\w+_\(", f"node|{ALLOWED}", "tracked"),
    ],
    "Mistakes a view for a leaf": [Known(r"\] \S{1,2}= ", REFUSED, "tracked")],
    # In the last bits
    "rounds on the way": [
        Known(r"prod\(|floor|//|softmax", "values", "float16"),
        Known(r"(prod|softmax)\(.*float16", "values"),
        Known(
            "backward_from", "grad", earlier=r"(prod|softmax|norm)\(.*dtype=torch.b?float(16|32)"
        ),
    ],
    "The point at which a product overflows": [
        Known(r"addmm.*(inf|nan|1e39|1e10|70000|2\*\*40)", "values"),
        Known(r"prod\(", "values", earlier=r"view\(\[[^]]*\d\d"),
    ],
    "the sign of a zero": [Known("clamp|max|min|other", "sign of zero")],
    # In corners
    "A call with two faults": [
        Known(r"out=|unflatten\(.*\(\)\)|:-1|:0", OTHER_CLASS),
        Known(r"index_(copy|add|put)|repeat_interleave|addmm|sparse.mm|s @|cat\(\[s", OTHER_CLASS),
        Known(r"\] = -?(\d{3}|2\.3|1e|2\*\*|torch)|False.*\] .?= ", OTHER_CLASS),
        Known(WRITE + "|dtype=torch.bool", OTHER_CLASS, "tracked"),
        Known(ANY, OTHER_CLASS, "tracked", earlier=r"without_grad.*mul_"),
    ],
    "strides that are never used": [
        Known(r"isinf|isfinite|@|matmul|s\._?(indices|values)", "unused strides")
    ],
    "that PyTorch rejects are accepted": [Known(r"(std|var)\(.*out=", REFUSED, "float16")],
    "With `alpha=0`": [Known(r"addmm.*alpha=(-?0|False)", "values", "float16")],
    "`matmul` writes to an `out=` tensor where it lies": [
        Known(r"matmul\(.*out=", f"strides|{REFUSED}", "strided")
    ],
    "`result_type` takes no": [Known(r"result_type\(.*scalar\d?=", ALLOWED)],
    # In sparse.md
    "adds at the wrong place": [
        Known(r"add_\(s", "values", earlier=r"1:\]"),
        Known(
            r"to_dense|[+-] s$|add_\(s",
            "values",
            earlier=r"(view\(\[[^]]*\b1\b|tensor\(\[\[\d\]).*(permute|expand|::2)",
        ),
    ],
    "The parts of a sum": [
        Known(r"s\._?(indices|values)\(", "bytes|strides", earlier="other[;,)]|coalesce\\(\\)"),
        Known(r"s\.(add|sub)_\(other", "bytes"),
        Known(r"s\._values\(", ANY, earlier=r"\[\](.*)s\.(add|sub)_\(other"),
    ],
    "Scaling keeps entries whose blocks are empty": [
        Known(r"^s = .*(\* |mul)", "text", earlier=r"sparse_coo_tensor\([^)]*\b0\b"),
        Known(r"s\._?(indices|values)\(", ANY, earlier=r"sparse_coo_tensor\([^)]*\b0\b.*(\* |mul)"),
    ],
    "`copy_` may make a sparse tensor smaller": [
        Known(r"s\.copy_", REFUSED),
        Known(r"add_\(s", REFUSED, "expanded|empty"),
    ],
    "A sparse vector times a matrix": [
        Known("s @", "values", earlier=r"coo_tensor\([^)]*\[\d\]\).*(inf|nan)"),
        Known("s @", REFUSED, earlier=r"coo_tensor\([^)]*\[\d\]\)"),
    ],
    "A dense factor cannot make a sparse tensor larger": [
        Known(r"s\.mul_?\(t\d", ALLOWED, earlier=r"\.t_?\(|transpose|cat")
    ],
    "`mul_` refuses a float factor for integers": [
        Known(r"s\.mul_\((0.5|t\d)", ALLOWED, earlier="int64.*float|long|int64.*int64")
    ],
    # In autograd.md
    "have a sibling's name": [Known(r"squeeze\(dim=|rounding_mode=None", "node")],
    "In a write to overlapping windows": [
        Known("backward_from", "grad", earlier=r"(as_strided|unfold|expand)\(.*(_\(|\] \S?= )"),
    ],
    "An integer or bool tensor never": [
        Known(r"fill_?\(", f"node|{REFUSED}", r"int.*tracked|tracked.*uint8|bool.*tracked")
    ],
    "saves its indices only if": [Known("backward_from", REFUSED, earlier="accumulate=True")],
    "The gradient of a 0-norm": [Known("backward_from", "grad", earlier=r"norm\((t\d+, p=)?0\b")],
    "may differ at an infinity or a NaN": [
        Known(
            "backward_from",
            "grad",
            earlier=r"(nan|inf).*(prod|clamp|clip|norm)|(clamp|clip).*(nan|inf)",
        ),
    ],
    "A tensor that is in a graph and then is detached": [
        Known(
            ANY, f"grad|{REFUSED}", earlier=r"retain_grad.*(transpose|\bt|squeeze|as_strided)_\("
        ),
        Known("backward_from", REFUSED, earlier="resize|detach_"),
    ],
    "`matmul` saves its operands themselves": [
        Known("backward_from", ALLOWED, earlier=r"(@|matmul).*mul_")
    ],
    "saves nothing for such a view": [
        Known("backward_from", REFUSED, earlier=r"without_grad\(lambda: t\d+\S*\[")
    ],
    "`requires_grad_` and `retain_grad` count as uses": [
        Known("requires_grad_|retain_grad", ALLOWED, earlier="without_grad|chunk|split|unbind"),
    ],
}


def entry_for(difference):
    *before, step = difference.steps
    earlier = "; ".join(some.statement for some in before)
    for entry, patterns in KNOWN.items():
        for known in patterns:
            if (
                re.search(known.statement, step.statement)
                and re.match(known.kind, difference.kind)
                and re.search(known.trait, " ".join(sorted(step.traits)))
                and re.search(known.earlier, earlier)
            ):
                return entry
    return None


def missing_from_manual():
    pages = [MANUAL / name for name in ("differences.md", "autograd.md", "sparse.md")]
    text = " ".join(word for page in pages for word in page.read_text(encoding="utf-8").split())
    return [f"the manual does not list: {entry}" for entry in KNOWN if entry not in text]
