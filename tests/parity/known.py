"""The deliberate differences, each under the words in which the manual lists it."""

import re
from pathlib import Path
from typing import NamedTuple

MANUAL = Path(__file__).resolve().parents[2] / "docs"

ANY = ".*"
REFUSED = "raises=.* but passes"
ALLOWED = "passes but raises=RuntimeError"
NONSENSE = "raises=.*|values|sizes"
REDUCTIONS = "(nan)?(sum|mean)|prod|(a|arg)?(max|min)|any|all|norm|std|var"
PAIRS = "aminmax|cummax|cummin|kthvalue|median|frexp"
BACKWARD = "backward|gradients_from"
SPARSE_VIEW = r"tracked.*s\.(t|transpose|values)\("
MODULE_CALL = r"= t\d+\("
LAYOUT_CHANGE = r"(\bt|transpose|squeeze|as_strided)_\("


class Known(NamedTuple):
    """Patterns that must all be found."""

    statement: str
    kind: str
    trait: str = ANY  # Of the statement's tensors; see traits_of.
    earlier: str = ANY  # In the statements before it, each followed by its traits.
    message: str = ANY  # PyTorch's.


KNOWN = {
    # Where PyTorch corrupts data
    "Refuses some expanded batches": [
        Known(r"tri[lu]_?\(", REFUSED, "expanded", message="single memory location")
    ],
    "Leaves part of some strided `out=` tensors unwritten": [
        Known(r"tri[lu]\(.*out=", "values", "out_odd_strides|out_aliased"),
        Known(r"narrow_copy\(.*out=", "values", "out_odd_strides"),
    ],
    "Resizes or clears an `out=` tensor before it reads": [
        Known(rf"\.({REDUCTIONS}|sort|matmul|mm|mv|dot)\(", NONSENSE, "out_aliased"),
        Known(r"\.(floor|ceil|round|trunc)\(", f"values|{REFUSED}", "out_aliased"),
        Known(r"\.index_select\(", REFUSED, "out_aliased.*out_empty", message="single memory"),
        Known(r"\.(msort|narrow_copy|searchsorted|isin)\(", NONSENSE, "out_aliased"),
        Known(r"\.(scatter|index_)\w*\(", REFUSED, "out_aliased", message="single memory"),
        Known(r"\.stack\(", ALLOWED, "out_aliased.*out_empty"),
        Known(r"\.addr\(", ALLOWED, "out_aliased"),
        Known(
            rf"\.({PAIRS}|msort|vdot|normal|log(cum)?sumexp|addbmm|addmv|addr)\(",
            f"{NONSENSE}|bytes",
            "out_aliased",
        ),
    ],
    "Has its own rules for an expanded or reshaped `out=` tensor": [
        Known(rf"\.({PAIRS})\(", f"{ALLOWED}|{REFUSED}", "out_expanded"),
        Known(r"\.(kthvalue|median|frexp)\(.*out=", "(unused )?strides"),
    ],
    "Reads past the line in `median` along an expanded dimension": [
        Known(r"median\(", "values", "expanded")
    ],
    "Zeroes the input of `cov`": [
        Known(r"\.cov\(.*weights=t", "version"),
        Known(r"\.cov\(.*weights=t", REFUSED, message="in-place|single memory"),
    ],
    "Picks any index in `nanmedian` for a line of NaNs alone": [
        Known(r"nanmedian\(t", "values", "infinite", r"nan\b")
    ],
    "Grows the tensor in `addbmm_`": [Known(r"addbmm_\(", ALLOWED)],
    "Checks less, or more, in `addbmm` with `out=` and in empty `addmv` and `baddbmm`": [
        Known(r"baddbmm_?\(", f"{ALLOWED}|{REFUSED}", "empty"),
        Known(r"addbmm\(.*out=", ALLOWED),
        Known(r"addmv_?\(", f"sizes|{ALLOWED}|{REFUSED}", "empty"),
    ],
    "Fails in the backward pass of `dist` with `p=0`": [
        Known(BACKWARD, REFUSED, earlier=r"dist\(t\d+, 0\)")
    ],
    "Picks among repeated indices by the strides of its operands": [
        Known(ANY, "values", "odd_strides.*repeated"),
    ],
    "Refuses a few `test_elements` in `isin`": [
        Known(r"isin\(", REFUSED, "odd_strides", message="view size is not compatible")
    ],
    "Mistakes the flags of `torch.unique_consecutive`": [
        Known(r"torch\.unique_consecutive\(t\d+, (True|False)", "text|sizes|values")
    ],
    "Leaves slices that hold NaN in no defined order": [
        Known(r"unique\(.*dim=", "values", "infinite")
    ],
    "adds at the wrong place": [
        Known(r"add_\(s", "values", "offset"),
        Known(r"to_dense|[+-] s$|add_\(s", "values", "contiguous_oddly"),
        Known(r"add_\(s", REFUSED, message="v_ptr != nullptr"),
    ],
    "Lets `batch_norm` and `embedding` update a tensor that is expanded": [
        Known(r"F\.batch_norm|max_norm", ALLOWED, "expanded"),
        Known(MODULE_CALL, ALLOWED, earlier=r"from_pretrained[^;]*max_norm[^;]*expanded"),
    ],
    "Gives NaN for causal attention with a negative scale": [
        Known(r"is_causal.*scale=-", "values")
    ],
    "A loss over no classes or no samples": [
        Known(r"F\.(nll_loss|cross_entropy)", ".* but raises=.*", "empty"),
        Known(MODULE_CALL, ".* but raises=.*", "empty", r"nn\.(NLL|CrossEntropy)Loss"),
    ],
    "Copies elements that it has not yet written in a circular `pad`": [
        Known(r"F\.pad.*-1.*circular", ALLOWED)
    ],
    "A convolution's strides that no index uses": [
        Known(r"F\.conv", "unused strides"),
        Known(MODULE_CALL, "unused strides", earlier=r"nn\.Conv"),
    ],
    "Leaves part of the result of fused attention unwritten": [
        Known("scaled_dot_product", "values", "expanded"),
    ],
    "`grad_weight must be contiguous`": [Known(BACKWARD, REFUSED, message="grad_weight must be")],
    "`batch_norm` of integers": [
        Known(r"F\.batch_norm", ".* but raises=NotImplementedError", "int64", message="mean")
    ],
    "PyTorch skips a few checks": [
        Known(r"F\.batch_norm", ALLOWED, "zero_dim"),
        Known(r"scaled_dot_product|F\.conv.*dilation=[(\d, ]*0", "passes but .*", "empty"),
        Known(MODULE_CALL, "passes but .*", "empty", r"nn\.Conv.*dilation=[(\d, ]*0"),
    ],
    "refuses to go back through an empty result": [
        Known(BACKWARD, REFUSED, message="adaptive_avg_pool2d_backward")
    ],
    # Where its gradient is wrong
    "For `batch_norm` and grouped convolutions, with some inputs that are not contiguous": [
        Known(BACKWARD, "grad", earlier=r"F\.batch_norm[^;]*odd_strides[^;]*unit_dim"),
        Known(BACKWARD, "grad", earlier=r"F\.conv[^;]*groups=[23][^;]*odd_strides"),
        # What a module's hook saw is compared as text.
        Known(
            BACKWARD,
            "grad|text",
            earlier=rf"nn\.BatchNorm.*{MODULE_CALL}[^;]*odd_strides[^;]*unit_dim",
        ),
        Known(
            BACKWARD, "grad|text", earlier=rf"nn\.Conv[^;]*groups=2.*{MODULE_CALL}[^;]*odd_strides"
        ),
    ],
    "`batch_norm` with a weight or running statistics that are not contiguous": [
        Known(BACKWARD, "grad", earlier=r"F\.batch_norm[^;]*strided_vector")
    ],
    "`std` and `var` with `dim=()`": [
        Known(BACKWARD, "grad", earlier=r"(std|var)(\(|_mean\(t\d+, )\(\)")
    ],
    "For `as_strided_scatter`": [
        Known(BACKWARD, f"grad|grad_storage|{REFUSED}", earlier=r"as_strided_scatter\(")
    ],
    "For `narrow_copy` with a negative start": [
        Known(BACKWARD, f"grad|{REFUSED}", earlier=r"narrow_copy\(t\d+, -?\d, -")
    ],
    "For the blocks of `block_diag` that follow an empty vector": [
        Known(BACKWARD, "grad", earlier=r"block_diag[^;]*empty")
    ],
    "cannot go back through `index_reduce` with an int32 index": [
        Known(BACKWARD, REFUSED, earlier="index_reduce", message="index_fill_.*int64")
    ],
    "After `retain_grad`, a layout change in place": [
        Known(BACKWARD, "grad", earlier=f"(retain_grad|inputs=).*{LAYOUT_CHANGE}"),
        Known(
            ANY,
            REFUSED,
            earlier=f"(retain_grad|inputs=).*{LAYOUT_CHANGE}",
            message="INTERNAL ASSERT",
        ),
    ],
    "In a write to overlapping windows": [
        Known(BACKWARD, "grad", earlier=r"((?<!grad)_\(|\] \S?= )[^;]*overlapping"),
    ],
    "a leaf has fewer dimensions than its gradient": [
        Known(BACKWARD, ALLOWED, earlier=r"\.data = [^;]*empty")
    ],
    # In the last bits
    "rounds on the way": [
        Known(
            r"prod\(|floor_divide|//|softmax|rounding_mode|alpha=|(add|sub)_?\([^t].*, t",
            "values",
            "float16",
        ),
        Known(r"(prod|softmax)\(.*float16", "values"),
        Known(r"F\.(batch_norm|binary_cross)", "values", "float16"),
        Known(BACKWARD, "grad", earlier=r"(prod|softmax|norm)\(.*dtype=torch.b?float16"),
    ],
    "The point at which a product overflows": [
        Known(r"add(b?mm|mv).*(inf|nan|1e39|1e10|70000|2\*\*40)", "values"),
        Known("addmv", REFUSED, "float16", message="without overflow"),
        Known(r"prod\(", "values", "float.*long"),
    ],
    "Whether an infinity or a NaN spreads": [
        Known(r"(std|var)_mean|add(bmm|mv).*alpha=(-?0|False)", "values", "infinite"),
        Known(BACKWARD, "grad", earlier=r"(nan|-0\.0).*logit_?\("),
    ],
    "the sign of a zero": [Known("clamp|clip|max|min|median|^s = .*other", "sign of zero")],
    "the payload of a NaN": [Known(ANY, "values|grad", "infinite", r"view\(torch\.")],
    "bools whose bytes are neither 0 nor 1": [
        Known(ANY, "values", "odd_bools"),
        Known(r"view\(torch\.", "values", earlier="odd_bools"),
    ],
    # Arguments of a wrong type
    "Takes a number for `out=`": [
        Known(r"(out=|\.to\()(1|0.5|t\d+.tolist\(\))[,)]", "passes but raises=TypeError"),
        Known(r"einsum\(.*\[\[", "passes but raises=TypeError"),
    ],
    # Sparse gradients
    "The gradient of a dense factor is sparse at a leaf": [
        Known(BACKWARD, "raises=.*", earlier=r"s\.mul_?\(t\d", message="'SparseCPU' backend")
    ],
    # Left out
    "autograd refuses a write to one, and its use after a write": [
        Known(r"s\.\w+_\(|values\(\)\.", f"node|{ALLOWED}", earlier=SPARSE_VIEW),
        Known(ANY, ".* but raises=RuntimeError", earlier=SPARSE_VIEW + r".*values\(\)\.\w+_\("),
    ],
    "A dense factor cannot make a sparse tensor larger": [
        Known(r"s\.mul_?\(t\d", ALLOWED, earlier=r"\.t_?\(|transpose|cat")
    ],
}


def entry_for(difference):
    *before, step = difference.steps
    earlier = "; ".join(f"{some.statement} {' '.join(sorted(some.traits))}" for some in before)
    for entry, patterns in KNOWN.items():
        for known in patterns:
            if (
                re.search(known.statement, step.statement)
                and re.fullmatch(known.kind, difference.kind)
                and re.search(known.trait, " ".join(sorted(step.traits)))
                and re.search(known.earlier, earlier)
                and re.search(known.message, step.message)
            ):
                return entry
    return None


def missing_from_manual():
    pages = [MANUAL / name for name in ("differences.md", "autograd.md", "sparse.md")]
    text = " ".join(word for page in pages for word in page.read_text(encoding="utf-8").split())
    return [f"the manual does not list: {entry}" for entry in KNOWN if entry not in text]
