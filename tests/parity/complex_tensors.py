"""Compares generated programs of complex tensors, and of the dtypes for storage, with PyTorch.

A program prints each result with its layout, bits, history and sharing, or the class of its error.
"""

import sys
import warnings

from objects import compare

PRELUDE = """\
import torch
live = []

def values(t):
    t = t.detach().to(torch.complex128).resolve_conj().resolve_neg()
    return [round(x, 3) + 0.0 for x in torch.view_as_real(t).flatten().tolist()]

def show(make):
    try:
        r = make()
    except Exception as error:
        return print(" ", type(error).__name__)
    base = [i for i, other in enumerate(live) if r._base is other]
    print(values(r), r.dtype, r.shape, r.stride(), r.storage_offset(), r.is_conj(), r.is_neg())
    print(" ", base, r._version, type(r.grad_fn).__name__)
    live.append(r)

def put(tensor, key, value):
    tensor[key] = value
    return tensor

"""

VIEWS = ["z.conj()"] * 4 + ["z.real", "z.imag", "z.imag", "torch.view_as_real(z)", "z.mH", "z.H"]
VIEWS += ["torch.view_as_complex(z)", "z.mT", "z[0]", "z[..., 1:]", "z[..., ::2]", "z.unsqueeze(0)"]
COPIES = ["z.resolve_conj()", "z.resolve_neg()", "z.conj_physical()", "z.clone()", "z.reshape(-1)"]
COPIES += ["z.contiguous()", "z.flip(0)", "z[[0, 0]]", "torch.cat([z, z.conj()])", "z.tril()"]
COPIES += ["z.to(torch.complex128)", "z.repeat(2, 1, 1, 1)", "z.roll(1)", "z[z.real > 0]"]
ARITHMETIC = ["z + w", "z - w", "z * w", "z / (w * w.conj() + 1j)", "2 - z", "z * (1 - 2j)", "-z"]
ARITHMETIC += [
    "z * z.real",
    "1j / (z.abs() + 1j)",
    "z.abs()",
    "(z + 0.5j).angle()",
    "(z / 8).exp()",
]
ARITHMETIC += ["z.sum(0)", "z.mean()", "z.add(w, alpha=2)", "torch.where(z.real > 0, z, 1j)"]
ARITHMETIC += ["torch.complex(z.real, w.real)", "torch.polar(z.abs() + 1, w.real)"]
WRITES = [
    "z.mul_(2)",
    "z.mul_(1j)",
    "z.add_(1 + 1j)",
    "z.neg_()",
    "z.fill_(3)",
    "put(z, (..., slice(1)) if z.ndim else (), 2j)",
]
WRITES += ["z.copy_(w.clone())", "z.sub_(w.clone())", "put(z, [0], 4)", "z.conj_physical_()"]
WRITES += ["z.masked_fill_(z.real > 0, 5)", "z.tril_()", "z.zero_()"]


def chain(rng, lines):
    for _ in range(rng.randint(1, 6)):
        lines += [f"z = live[{rng.choice(['-1', '-1', '-1', '0'])}]"]
        lines += [f"w = {rng.choice(['z.conj()', 'z.flip(0) if z.ndim else z', 'z.real * 2'])}"]
        lines += [
            f"show(lambda: {rng.choice(rng.choice([VIEWS, VIEWS, COPIES, ARITHMETIC, WRITES]))})"
        ]
    return [*lines, "print(*map(values, live))"]


def start(rng):
    sizes = [rng.choice([2, 2, 3]) for _ in range(rng.randint(1, 3))]
    floats = f"torch.randint(-4, 5, {[*sizes, 2]}, dtype=torch.{rng.choice(['float', 'double'])})"
    made = rng.choice([floats, *[f"torch.view_as_complex({floats}).clone()"] * 4])
    return [f"torch.manual_seed({rng.randrange(1000)})", f"x = {made}"]


def aliasing(rng):
    """A chain of views, copies, arithmetic and writes."""
    return chain(rng, [*start(rng), "show(lambda: x)"])


def gradients(rng):
    """The same with a history, and then backward through the last tensor and the first."""
    lines = chain(rng, [*start(rng), "x.requires_grad_()", "show(lambda: x * 1)"])
    return [
        *lines,
        "def weighted(t):",
        "    weights = torch.arange(t.numel()).view(t.shape) + (2 - 1j)",
        "    return (t * weights.to(torch.complex128)).real.sum()",
        "try:",
        "    (weighted(live[-1]) + weighted(live[0])).backward()",
        "    print(values(x.grad))",
        "except RuntimeError:",
        "    print('refused')",
    ]


def storage(rng):
    """Conversions to and from each dtype for storage, and their text."""
    floats = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
    dtype = rng.choice([*floats, "float8_e8m0fnu", "uint16", "uint32", "uint64"])
    powers = f"2.0 ** torch.randint(-20, {20 if 'float' in dtype else 10}, (3, 4))"
    moved = rng.choice(["y.t().contiguous()", "y[[2, 0]]", "torch.cat([y, y], 1)", "y.clone()[1:]"])
    least = -40 if "e4" in dtype or "e5" in dtype else 1
    return [
        f"torch.manual_seed({rng.randrange(1000)})",
        f"y = (torch.randint({least}, 40, (3, 4)) * {powers}).to(torch.{dtype})",
        f"print(y.view(torch.uint8), {moved}, y.double(), y.bool(), y.tolist())",
    ]


def printing(rng):
    sizes = [rng.choice([1, 2, 3, 11]) for _ in range(rng.randint(0, 3))]
    made = f"torch.{rng.choice(['rand', 'randn'])}({sizes}, dtype=torch.cdouble)"
    return [
        f"torch.manual_seed({rng.randrange(1000)})",
        f"z = {made} * {rng.choice(['1', '100', '1e-6', '1e9'])}",
        f"z.{rng.choice(['real', 'imag'])}.{rng.choice(['round_()', 'zero_()', 'mul_(1)'])}",
        "print(z, z.conj(), z.conj().imag)",
    ]


FAMILIES = {family.__name__: family for family in (aliasing, gradients, storage, printing)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(compare(FAMILIES, PRELUDE, __doc__))
