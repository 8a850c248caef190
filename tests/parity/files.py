"""Sends random checkpoints from PyTorch, safetensors and NumPy through tensorsh and back.

For each file, tensorsh must describe what it loaded as the real reader does, and what it then
saves must be the same again to the real reader. Then each format is saved at each of its limits,
which takes 5 GB of disk and 2 GB of memory.
"""

import argparse
import collections
import contextlib
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

DTYPES = ["bool", "uint8", "int8", "short", "int", "long", "half", "bfloat16", "float", "double"]

# Both sides run this.
DESCRIBE = """
def describe(value, seen):
    if isinstance(value, dict):
        facts = [type(value).__name__, repr(getattr(value, "default_factory", None))]
        facts.append(getattr(value, "_metadata", None))
        return facts + [(k, describe(v, seen)) for k, v in value.items()]
    if type(value) in (list, tuple):
        return [type(value).__name__] + [describe(item, seen) for item in value]
    if not isinstance(value, torch.Tensor):
        return repr(value)
    facts = [type(value).__name__, str(value.dtype), tuple(value.shape), value.requires_grad]
    facts.append(describe(getattr(value, "scale", None), seen))
    if value.is_sparse:
        return facts + [value.is_coalesced(), describe([value._indices(), value._values()], seen)]
    storage = value.untyped_storage()
    if value.is_meta or storage.nbytes() == 0:
        return facts + [value.is_meta, value.stride() if value.numel() else None]
    number = seen.setdefault(storage.data_ptr(), len(seen))
    place = [value.stride(), value.storage_offset(), storage.nbytes(), number]
    return facts + place + [value.tolist()]

def show(value):
    print(describe(value, {}))

def load_sorted(path):
    return dict(sorted(load_file(path).items()))
"""


def random_base(rng, dtypes=DTYPES):
    sizes = [rng.choice([0, 1, 2, 2, 3, 3, 4, 5]) for _ in range(rng.randrange(4))]
    return (torch.rand(sizes) * 100).to(getattr(torch, rng.choice(dtypes)))


def random_view(rng, x):
    for _ in range(rng.randrange(3) if x.ndim else 0):
        dim = rng.randrange(x.ndim)
        cut = slice(rng.randrange(3), rng.choice([None, 2]), rng.choice([1, 1, 2]))
        x = x.transpose(0, dim) if rng.random() < 0.3 else x[(slice(None),) * dim + (cut,)]
    return x.expand(2, *x.shape) if rng.random() < 0.1 else x


def random_views(rng):
    bases = [random_base(rng) for _ in range(3)]
    names = rng.sample(["w", "b", "layer.0", "é", '"', "\\\n", "重み", ""], rng.randrange(5))
    return {name: random_view(rng, rng.choice(bases)) for name in names}


def random_checkpoint(rng):
    weight = random_base(rng, ["float32", "float64"])
    entries = torch.sparse_coo_tensor([[1, 0, 1]], torch.rand(3, 2), (3, 2))
    extras = [
        torch.nn.Parameter(weight, requires_grad=rng.random() < 0.5),
        weight.clone().requires_grad_(),
        random_view(rng, weight.to("meta")),
        entries,
        entries.coalesce(),
        (rng.getrandbits(rng.randrange(63)), -rng.getrandbits(40), rng.random(), None, True),
        collections.Counter(rng.choices("abc", k=5)),
        {1: b"\x00\xff", (2, "x"): [weight.shape, weight.dtype, weight.device, {5}]},
    ]
    for tensor in rng.sample(extras[:5], 2):
        tensor.scale = rng.choice([weight, 3, {"bits": bytearray(b"\x80")}])
    model = collections.OrderedDict(random_views(rng))
    model._metadata = {"": {"version": rng.randrange(4)}}
    return {"model": model, "rest": rng.sample(extras, 3)}


def random_numpy_scalar(rng):
    dtype = np.dtype(rng.choice(["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "f2", "f4", "f8"]))
    return np.frombuffer(rng.randbytes(dtype.itemsize), dtype)[0]


def load_npy(path):
    array = np.load(path)
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="K"))


def load_sorted(path):
    """The library gives empty tensors in a random order."""
    return dict(sorted(safetensors.torch.load_file(path).items()))


def write_pt(rng, path):
    zipped = rng.random() < 0.8
    torch.save(random_checkpoint(rng), path, _use_new_zipfile_serialization=zipped)


def write_pickled(rng, path):
    """What PyTorch loads only with weights_only=False."""
    table = collections.defaultdict(rng.choice([None, int, str, list, dict]), random_views(rng))
    scalars = [random_numpy_scalar(rng) for _ in range(20)]
    torch.save([table, scalars], path, pickle_protocol=rng.randrange(2, 6))


def write_safetensors(rng, path):
    packed = torch.contiguous_format
    tensors = {name: x.clone(memory_format=packed) for name, x in random_views(rng).items()}
    safetensors.torch.save_file(tensors, path, rng.choice([None, {"format": "pt"}]))


def write_npy(rng, path):
    array = random_view(rng, random_base(rng, [d for d in DTYPES if d != "bfloat16"])).numpy()
    np.save(path, array.astype(array.dtype.newbyteorder(rng.choice("<>")), order=rng.choice("CF")))


# The real writer and reader, and then ours.
FORMATS = {
    "pt": (write_pt, lambda path: torch.load(path, weights_only=True), "torch.load", "torch.save"),
    "pth": (write_pickled, lambda p: torch.load(p, weights_only=False), "torch.load", "torch.save"),
    "safetensors": (write_safetensors, load_sorted, "load_sorted", "save_file"),
    "npy": (write_npy, load_npy, "load_npy", "save_npy"),
}


def run(tensorsh, script):
    command = [tensorsh, "--quiet", "-"]
    result = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"tensorsh failed:\n{result.stderr}")
    return result.stdout.splitlines()


def described(value):
    scope = {"torch": torch}
    exec(DESCRIBE, scope)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        scope["show"](value)
    return output.getvalue().rstrip("\n")


def round_trips(tensorsh, extension, rngs):
    """Yields the real reader's answer and another that must equal it."""
    write, read, load, save = FORMATS[extension]
    paths = [f"{number}.{extension}" for number in range(len(rngs))]
    for rng, path in zip(rngs, paths, strict=True):
        write(rng, path)
    script = [f"x = {load}({p!r}); show(x); {save}(x, 'ours-{p}')" for p in paths]
    for path, line in zip(paths, run(tensorsh, "\n".join([DESCRIBE, *script])), strict=True):
        expected = described(read(path))
        yield f"loading {path}", expected, line
        yield f"saving {path}", expected, described(read(f"ours-{path}"))


def verdicts(tensorsh, rngs):
    """Whether save_file takes a set of views: by the library, by us, and by `inspect`."""
    script, expected = [], []
    for number, rng in enumerate(rngs):
        torch.save(random_views(rng), f"views-{number}.pt")
        save = f"save_file(torch.load('views-{number}.pt'), 'views.safetensors')"
        script.append(
            f"try:\n {save}; print('ok')\nexcept Exception as e:\n print(type(e).__name__)"
        )
        try:
            exec(save, {"torch": torch, "save_file": safetensors.torch.save_file})
            expected.append("ok")
        except (RuntimeError, ValueError) as error:
            expected.append(type(error).__name__)
    for number, line in enumerate(run(tensorsh, "\n".join(script))):
        yield f"save_file on views-{number}.pt", expected[number], line
        facts = json.loads(
            subprocess.check_output([tensorsh, "inspect", "--json", f"views-{number}.pt"])
        )
        yield f"inspect views-{number}.pt", line == "ok", facts["save_file"]["accepts"]


def torch_case(value, check, fits=True):
    return f"torch.save({value}, 'm')", f"x = torch.load('m', mmap=True); assert {check}", fits


def header_case(size, fits):
    """A safetensors header of `size` bytes."""
    text = f"'t' * {size - len(json.dumps({'__metadata__': {'k': ''}}, separators=',:'))}"
    check = f"assert safe_open('m', 'pt').metadata() == {{'k': {text}}}"
    return f"save_file({{}}, 'm', {{'k': {text}}})", check, fits


# How to save, how either side checks the file, and whether the save must succeed.
BOUNDARIES = [
    *(
        torch_case(f"[tensor(i) for i in range({n})]", f"len(x) == x[-1] + 1 == {n}")
        for n in [65_531, 65_532, 65_533, 70_000]
    ),
    # First only the positions in the file reach 4 GiB, and then a size as well.
    *(
        torch_case(f"[zeros({n}, dtype=torch.uint8), tensor(7)]", f"len(x[0]) + x[1] == {n + 7}")
        for n in [2**32 - 592, 2**32 - 1, 2**32 + 1]
    ),
    torch_case("[0] * (10**7 - 1)", "len(x) == 10**7 - 1"),
    torch_case("[0] * 10**7", "False", fits=False),
    # A pickled str comes with 13 bytes more.
    torch_case("'t' * (10**8 - 13)", "len(x) == 10**8 - 13"),
    torch_case("'t' * (10**8 - 12)", "False", fits=False),
    header_case(10**8, fits=True),
    header_case(10**8 + 1, fits=False),
    ("save_npy(ones([1] * 64), 'm')", "assert load_npy('m').ndim == 64", True),
    ("save_npy(zeros(0, 2**61 - 1), 'm')", "assert load_npy('m').shape[1] == 2**61 - 1", True),
    ("save_npy(zeros(0, 2**61), 'm')", "", False),
]


def boundaries(tensorsh):
    scope = {"torch": torch, "safe_open": safetensors.safe_open, "load_npy": load_npy}
    for save, check, fits in BOUNDARIES:
        Path("m").write_bytes(b"old")
        result = subprocess.run([tensorsh, "-c", save], capture_output=True, check=False)
        yield f"status of {save}", 0 if fits else 1, result.returncode
        if result.returncode != 0:
            yield f"the old file after {save}", b"old", Path("m").read_bytes()
            continue
        run(tensorsh, f"from safetensors import safe_open\n{check}")
        exec(check, dict(scope))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorsh", type=os.path.abspath)
    parser.add_argument("--count", type=int, default=200, help="files of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_known_args()[0]  # The other flags are for parity.py.
    warnings.simplefilter("ignore")
    torch.manual_seed(options.seed)

    total = 0
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for kind in [*FORMATS, "verdicts", "boundaries"]:
            rngs = [random.Random(f"{kind} {options.seed} {i}") for i in range(options.count)]
            if kind in FORMATS:
                checks = round_trips(options.tensorsh, kind, rngs)
            elif kind == "verdicts":
                checks = verdicts(options.tensorsh, rngs)
            else:
                checks = boundaries(options.tensorsh)
            wrong = [
                (what, expected, actual) for what, expected, actual in checks if expected != actual
            ]
            count = len(BOUNDARIES) if kind == "boundaries" else options.count
            print(f"== {kind}: {count} files, {len(wrong)} differences")
            for what, expected, actual in wrong[:5]:
                print(f"{what}\n    expected: {expected}\n    got:      {actual}")
            total += len(wrong)
    return total > 0


if __name__ == "__main__":
    sys.exit(main())
