"""Compares generated programs of NumPy arrays on tensorsh and on NumPy.

A program prints each result with its strides, base, flags and sharing, or the class of its error.
"""

import sys
import warnings

import numpy as np
from objects import compare

PRELUDE = """\
import operator
import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided, sliding_window_view
live = []

def show(make, names_error=True):
    try:
        r = make()
    except Exception as error:
        return print(" ", type(error).__name__ if names_error else "raises")
    print(repr(r))
    if isinstance(r, np.ndarray):
        bases = [i for i, other in enumerate(live) if r.base is other]
        shared = [i for i, other in enumerate(live) if np.shares_memory(r, other)]
        same = [i for i, other in enumerate(live) if r is other]
        f = r.flags
        print(" ", r.strides if r.size else "", type(r.base).__name__, bases, shared, same)
        print(" ", f.c_contiguous, f.f_contiguous, f.writeable, f.owndata)
        live.append(r)

def put(array, key, value):
    array[key] = value

def in_place(array, op, value):
    return getattr(operator, f"i{op}")(array, value)

"""

INTEGERS = ["bool", "uint8", "int8", "int16", "uint16", "int32", "uint32", "int64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = [*INTEGERS, *FLOATS, "complex64", "complex128"]
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
OPERATORS |= {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "matmul": "@"}


def shape(rng, sizes=(1, 2, 2, 3, 3, 4)):
    return tuple(rng.choice(sizes) for _ in range(rng.choice([0, 1, 2, 2, 3, 3, 4])))


def new(rng, sizes, dtype="int64"):
    """An array in any order of its axes, perhaps reversed or with gaps."""
    order = rng.sample(range(len(sizes)), len(sizes))
    steps = [rng.choice([1, 1, 1, -1, 2]) for _ in sizes]
    whole = tuple(sizes[axis] * abs(steps[axis]) for axis in order)
    key = "".join(f"::{step}, " for step in steps)
    text = f"(np.arange({int(np.prod(whole))}) % 7).astype('{dtype}').reshape({whole})"
    return f"{text}.transpose({np.argsort(order).tolist()})[{key}...]"


def axis(rng):
    return rng.choice([0, 0, 1, 1, -1, -1, 2, -2, 3])


def basic_part(rng):
    def bound():
        return rng.choice(["None"] * 4 + ["0", "1", "2", "-1", "-2", "5"])

    piece = f"slice({bound()}, {bound()}, {rng.choice([1, 1, -1, -1, 2, -2, 3])})"
    return rng.choice([piece] * 5 + ["0", "1", "-1", "np.int64(1)", "None", "..."])


def key(rng, is_advanced, is_written=False):
    pickers = ["[0, -1]", "[1, 0]", "[[0], [1]]", "np.array([1, 1])[::-1]", "[]", "True", "[3]"]
    pickers += ["[True, False]", "np.arange(3) > 0", "np.array(1)"]
    # Which of two values lands on a repeated index depends on the index's strides.
    pickers += [] if is_written else ["np.eye(2, dtype=int).T"]
    parts = [basic_part(rng) for _ in range(rng.randint(0 if is_advanced else 1, 2))]
    for _ in range(rng.choice([1, 1, 2]) if is_advanced else 0):
        parts.insert(rng.randint(0, len(parts)), rng.choice(pickers))
    return f"({', '.join(parts)},)"


def view(rng):
    order = f"order='{rng.choice('CCFAK')}'"
    target = rng.choice(
        ["-1", "(-1, 1)", "(1, -1)", "(2, -1)", "(-1, 2)", "(1, 2, 1, -1)", "(3, -1)"]
    )
    return rng.choice(
        [f"a[{key(rng, False)}]"] * 6
        + [f"a[{key(rng, True)}]"] * 3
        + [f"a.reshape({target})"] * 3
        + ["a.T", "a.transpose(1, 0, 2)", f"a.swapaxes({axis(rng)}, {axis(rng)})", "a[a > 2]"]
        + [f"np.moveaxis(a, {axis(rng)}, {axis(rng)})", f"np.reshape(a, {target}, {order})"]
        + ["a.ravel()", f"a.ravel(order='{rng.choice('CFA')}')", f"a.flatten({order})"]
        + ["a.squeeze()", f"np.squeeze(a, {axis(rng)})", f"np.expand_dims(a, {axis(rng)})"]
        + ["np.flip(a)", f"np.flip(a, {axis(rng)})", "np.flipud(a)", "np.fliplr(a)"]
        + ["np.broadcast_to(a, (2,) + a.shape)", f"np.broadcast_to(a, {shape(rng)})"]
        + [f"a.diagonal({rng.randint(-2, 2)})", f"np.diagonal(a, 0, {axis(rng)}, {axis(rng)})"]
        + ["a.view()", "a.view(np.int32)", "a.view('u1')", "a.copy()", "np.copy(a)"]
        + [f"a.copy({order})", f"np.array(a, {order})", f"np.asarray(a, {order})"]
        + ["np.array(a, copy=False)", "np.ascontiguousarray(a)", "np.asfortranarray(a)"]
        + [f"a.astype(a.dtype, {order}, copy=False)", "a.astype('int32')", "np.zeros_like(a)"]
        + [f"np.concatenate([a, a], {axis(rng)})", f"np.stack([a, a.copy()], {axis(rng)})"]
        + [f"sliding_window_view(a, 2, {axis(rng)})", "as_strided(a, a.shape[:1], a.strides[:1])"]
    )


def views(rng):
    """A chain of views and copies, and writes through them."""
    lines = [f"show(lambda: {new(rng, shape(rng))})"]
    for _ in range(rng.randint(1, 5)):
        lines += [f"a = live[{rng.choice(['-1', '-1', '0'])}]"]
        if rng.random() < 0.75:
            lines += [f"show(lambda: {view(rng)})"]
            continue
        value = rng.choice(["9", "[8, 9]", "[[7]]", "2.5", "np.flip(a)", "a.T", "a[..., :1]"])
        writes = [f"put(a, {key(rng, rng.random() < 0.5, True)}, {value})"] * 3 + ["a.fill(9)"]
        writes += [f"in_place(a, 'add', {value})", f"np.copyto(a, np.copy({value}))"]
        writes += [f"a.setflags(write={rng.random() < 0.5})", f"np.add(a, {value}, out=a)"]
        # Such a write often has two faults, and either may be reported.
        lines += [f"show(lambda: {rng.choice(writes)}, names_error=False)", "print(live[0], a)"]
    return lines


def arithmetic(rng):
    """One operator or reduction, across dtypes and layouts."""
    sizes = shape(rng, (0, 1, 2, 2, 3, 3, 3, 4, 4))
    other = [rng.choice([size, size, size, 1]) for size in sizes][rng.randint(0, 1) :]
    dtype = rng.choice(DTYPES)
    b = new(rng, other, rng.choice([dtype, rng.choice(DTYPES)]))
    b = rng.choice([b, b, b, "2", "3", "-1", "300", "0.5", "True", "np.float32(2)", "np.int8(3)"])
    lines = [f"a = {new(rng, sizes, dtype)}", f"b = {b}"]
    # Complex numbers have no order here, and no matrix product or power.
    is_real = "complex" not in "".join(lines)
    name = rng.choice([*OPERATORS][: None if is_real else 3])
    comparison = rng.choice(["==", "!=", "<", ">="][: None if is_real else 2])
    reduction = rng.choice(["sum", "mean", "any", "all", "min", "max"][: None if is_real else 2])
    where = rng.choice(["", f"{axis(rng)}", f"{axis(rng)}, keepdims=True", "axis=(0, -1)"])
    calls = [f"a {OPERATORS[name]} b", f"b {OPERATORS[name]} a", f"in_place(a, '{name}', b)"]
    calls += [
        f"a {comparison} b",
        rng.choice(["-a", "+a", "~a", "abs(a)"][: None if is_real else 3]),
    ]
    calls += [f"a.{reduction}({where})"] * 2 if sizes else []
    calls += ["a ** 2"] if is_real and dtype != "bool" else []
    call = rng.choice(calls)
    return [*lines, f"show(lambda: {call}, names_error={'matmul' not in call})"]


def printing(rng):
    """Numbers of any magnitude, from the random functions and the others that make arrays."""
    sizes = rng.choice(
        [shape(rng), shape(rng), (rng.randint(5, 40),), (3, 17), (1200,), (11, 10, 10)]
    )
    scale = rng.choice(["1", "1", "10", "1e3", "1e-3", "1e-6", "1e7", "1e120"])
    dtype = rng.choice([*FLOATS, "float64"])
    # tensorsh rounds float64 to float32 on its way to float16: see "Differences from NumPy and
    # PyTorch" in docs/numpy.md.
    via = "float32" if dtype == "float16" else dtype
    made = rng.choice(
        [f"(np.random.randn(*{sizes}) * np.float64({scale})).astype('{via}').astype('{dtype}')"] * 3
        + [f"np.random.rand(*{sizes}) + 1j * np.random.randn(*{sizes})"]
        + [f"np.random.randint(0, {rng.choice([2, 100])}, {sizes}, np.{rng.choice(INTEGERS[1:])})"]
        + [f"np.random.randint(-{10 ** rng.randint(0, 12)}, 1000, {sizes})"]
        + [
            f"np.random.randint(-50, 50, {sizes}) / np.{dtype}(8)",
            f"np.random.rand(*{sizes}) > 0.5",
        ]
        + [f"np.array([np.nan, {scale}, -np.inf, -0.0][{rng.randint(0, 2)}:], '{dtype}')"]
        + [f"np.arange({rng.uniform(-2, 2):.2f}, 3, {rng.choice([0.1, 0.3, 1])}, '{dtype}')"]
        + [f"np.linspace(-1, {scale}, {rng.randint(0, 9)}, {rng.random() < 0.7})"]
        + [
            f"np.eye(3, 4, {rng.randint(-3, 4)}, '{dtype}')",
            f"np.full({sizes}, {scale}, order='F')",
        ]
    )
    sums = "a.sum(), a.mean(), a.T.sum(-1)" if dtype != "float16" and "1j" not in made else ""
    lines = [f"np.random.seed({rng.randrange(2**32)})", f"a = np.array({made})", "print(a)"]
    return [*lines, "print(repr(a), [*a.ravel()[:3]])", f"if a.ndim: print({sums})"]


def bridge(rng):
    """An array as a tensor, and that as an array again, with writes on both sides."""
    dtype = rng.choice(DTYPES)
    function = rng.choice(["from_numpy", "from_numpy", "as_tensor", "asarray", "tensor"])
    back = rng.choice(["t.numpy()", "np.asarray(t)", "np.array(t)", "t[..., None].numpy()"])
    return [
        f"a = {new(rng, shape(rng), dtype)}",
        f"if a.ndim and {rng.random() < 0.5}: a = a[len(a) // 2:]",
        "live.append(a)",
        "def run():",
        f"    t = torch.{function}(a)",
        "    print(t, t.stride(), t.storage_offset(), t._base, t.data_ptr() == a.ctypes.data)",
        "    a[...] = 1",
        "    print(t, t._version)",
        "    t.zero_()",
        "    print(a, t._version)",
        f"    return {back}",
        "show(run)",
    ]


FAMILIES = {family.__name__: family for family in (views, arithmetic, printing, bridge)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(compare(FAMILIES, PRELUDE, __doc__))
