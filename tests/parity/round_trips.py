"""Takes one checkpoint of each kind that people have through tensorsh and back.

The real libraries write each file and read what tensorsh saved of it, and the two must be equal in
classes, attributes, values, layouts and sharing. `inspect` must list the tensors that they hold.
"""

import argparse
import collections
import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torch.distributed.checkpoint
from torch import nn

Batch = collections.namedtuple("Batch", "inputs labels")


class Outputs(collections.OrderedDict):
    pass


class Image(torch.Tensor):
    pass


@dataclasses.dataclass
class Config:
    width: int
    mask: torch.Tensor


def facts_of(value, seen):
    """Plain data that is equal for two values if a program could not tell them apart."""
    if isinstance(value, (str, bytes, int, float, complex, type(None), type, np.generic, np.dtype)):
        return type(value), repr(value)
    if id(value) in seen:
        return "again", seen[id(value)][0]
    seen[id(value)] = len(seen), value
    if isinstance(value, np.ndarray):
        return type(value), value.dtype.name, value.shape, value.flags.fnc, repr(value.tolist())
    if isinstance(value, torch.Tensor):
        return type(value), tensor_facts(value, seen), facts_of(vars(value), seen)
    if isinstance(value, (set, frozenset)):
        return type(value), sorted(map(repr, value))
    if type(value) in (list, tuple):
        return type(value), [facts_of(item, seen) for item in value]
    if type(value) is dict:
        return [(facts_of(key, seen), facts_of(item, seen)) for key, item in value.items()]
    if isinstance(value, (torch.dtype, torch.layout, torch.qscheme)) or type(value) is type(len):
        return repr(value)
    if type(value) is type(facts_of):
        return value.__qualname__
    parts = [list(p) if hasattr(p, "__next__") else p for p in value.__reduce_ex__(4)[1:]]
    return type(value), facts_of(parts, seen)


def tensor_facts(tensor, seen):
    facts = [tensor.dtype, tensor.shape, tensor.layout, tensor.requires_grad]
    if tensor.layout != torch.strided:
        return [*facts, tensor.to_dense().tolist()]
    storage = tensor.untyped_storage()
    number = seen.setdefault(("storage", storage.data_ptr()), (len(seen), storage))[0]
    facts += [tensor.stride(), tensor.storage_offset(), number, storage.tolist()]
    if tensor.is_quantized:
        per_tensor = tensor.qscheme() == torch.per_tensor_affine
        facts.append(tensor.q_scale() if per_tensor else tensor.q_per_channel_scales().tolist())
    return facts


def pickled_kinds():
    """For each kind, a value and the names that `inspect` must give its tensors."""
    x, y = torch.randn(2, 3), torch.randn(4)
    scaled = nn.Parameter(x.clone())
    scaled.scale = y
    lstm = nn.LSTM(2, 2)
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Sequential(nn.Linear(2, 2)))
    net[2][0].weight = net[0].weight
    optimizer = torch.optim.SGD([scaled], lr=0.1)
    observer = torch.ao.quantization.MinMaxObserver(eps=0.5).state_dict()
    grid = np.arange(6).reshape(2, 3)
    arrays = [grid, grid.T, grid.astype("u8"), grid[::-1].astype("c8"), np.array(True), grid[:0]]
    odd_arrays = [np.array(["a"]), np.array([None]), np.zeros(1, "i1,f4"), np.ma.array([1.0])]
    narrow = [x.to(t) for t in (torch.float8_e4m3fn, torch.float8_e5m2, torch.uint16, torch.uint64)]
    per_channel = torch.quantize_per_channel(x, y[:2].abs(), torch.zeros(2), 0, torch.qint8)
    return {
        "numpy_scalars": ([np.float64(0.5), np.True_, np.uint64(2**63), np.str_("a")], []),
        "numpy_arrays": (arrays, list("012345")),
        "permuted_array": ([np.arange(24).reshape(2, 3, 4).transpose(2, 0, 1)], ["0"]),
        "numpy_keys": ({np.int64(7): x, np.int64(0): y}, ["7", "0"]),
        "other_arrays": ([*odd_arrays, np.dtype("f2"), np.dtype(">i4")], None),
        "random_states": ([np.random.get_state(), np.random.default_rng(0)], None),
        "metadata": (observer, list(observer)),
        "tensor_attribute": ({"w": scaled}, ["w", "w.scale"]),
        "tensor_subclass": ({"w": x.as_subclass(Image)}, ["w"]),
        "scheduler": (torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4]).state_dict(), []),
        "whole_lstm": (lstm, list(lstm.state_dict())),
        "whole_model": (net, list(net.state_dict())),
        "odd_keys": ({(0, 1): x, 1.5: y, None: x + 1}, ["(0, 1)", "1.5", "None"]),
        "arguments": (argparse.Namespace(seed=2**63 + 5, big=-(3**99), path=Path("a/b")), []),
        "dataclass": (Config(3, x[1]), ["mask"]),
        "containers": (
            [Outputs(w=x), Batch(x, y), collections.deque([y], 5)],
            ["0.w", "1.0", "1.1", "2.0"],
        ),
        "returned": (x.max(0), None),
        "builtins": ([collections.defaultdict(list), bytearray(b"a"), range(3), 1j, {1}], []),
        "narrow_dtypes": (narrow, list("0123")),
        "packed": ({"q": torch.quantize_per_tensor(x, 0.1, 0, torch.quint4x2), "y": y}, ["q", "y"]),
        "per_channel": ({"q": per_channel}, None),
        "other_tensors": ([x.to_sparse_csr(), x.chalf(), y.view(torch.bits16)], list("012")),
    }


class Checker:
    def __init__(self, tensorsh):
        self.tensorsh, self.count, self.wrong = tensorsh, 0, 0

    def run(self, *arguments):
        command = [self.tensorsh, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.stdout if done.returncode == 0 else done.stderr

    def expect(self, what, expected, actual):
        self.count += 1
        if expected != actual:
            self.wrong += 1
            print(f"{what}\n    expected: {expected}\n    got:      {actual}")

    def round_trip(self, path, script, read, names):
        Path("out").mkdir(exist_ok=True)
        ours = f"out/{path}"
        self.expect(f"running on {path}", "", self.run("--quiet", "-c", script.format(path, ours)))
        if Path(ours).exists():
            self.expect(f"saving {path}", facts_of(read(path), {}), facts_of(read(ours), {}))
        report = json.loads(self.run("inspect", "--json", path))
        unused = [s for s in report["storages"] if s["bytes_reached"] == 0 < s["bytes_stored"]]
        self.expect(f"unused storages of {path}", [], unused)
        if names is not None:
            self.expect(
                f"names in {path}", sorted(names), sorted(t["name"] for t in report["tensors"])
            )


def load(path):
    return torch.load(path, weights_only=False)


def check_pickles(checker):
    script = "torch.save(torch.load({!r}), {!r})"
    for kind, (value, names) in pickled_kinds().items():
        for protocol, is_zip in [
            (1, True),
            (1, False),
            (2, True),
            (2, False),
            (4, True),
            (5, True),
        ]:
            # PyTorch cannot read these back from its old format.
            if not is_zip and kind in ("narrow_dtypes", "other_tensors"):
                continue
            path = f"{kind}-{protocol}-{is_zip}.pt"
            torch.save(value, path, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
            checker.round_trip(path, script, load, names)
    for kind in ["whole_lstm", "whole_model"]:
        checker.run("-c", f"torch.save(torch.load('{kind}-2-True.pt').state_dict(), 'state.pt')")
        expected, actual = load(f"{kind}-2-True.pt").state_dict(), load("state.pt")
        checker.expect(kind, facts_of(dict(expected), {}), facts_of(dict(actual), {}))


def check_quantized_module(checker):
    torch.save(torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(2, 2))), "q.pt")
    answer = checker.run("-c", "torch.load('q.pt').state_dict()")
    checker.expect("a quantized state dict", True, "changes its state dict" in answer)


def check_arrays(checker):
    arrays = {"a": np.arange(6.0).reshape(2, 3).T, "é/b": np.arange(3, dtype="u2"), "c": np.True_}
    script = "import numpy as np; np.savez({1!r}, **np.load({0!r}))"
    for write in [np.savez, np.savez_compressed]:
        write(f"{write.__name__}.npz", **arrays)
        checker.round_trip(f"{write.__name__}.npz", script, lambda p: dict(np.load(p)), arrays)
    np.save("wide.npy", np.array([2**64 - 1], "u8"))
    checker.round_trip("wide.npy", "save_npy(load_npy({!r}), {!r})", np.load, ["wide"])


def check_safetensors(checker):
    def read(path):
        return {name: t.clone() for name, t in sorted(safetensors.torch.load_file(path).items())}

    script = "save_file(load_file({!r}), {!r})"
    table = torch.randn(100, 64)
    tensors = {"w": table.to(torch.float8_e4m3fn), "embed": table.half(), "head": table.half()}
    safetensors.torch.save_file(tensors, "m.safetensors")
    checker.round_trip("m.safetensors", script, read, tensors)
    found = json.loads(checker.run("inspect", "--json", "m.safetensors"))["duplicates"]
    checker.expect("duplicates", [{"names": ["embed", "head"], "bytes_wasted": 12_800}], found)

    Path("model").mkdir()
    safetensors.torch.save_file({"w": tensors["w"], "head": tensors["head"]}, "model/1.safetensors")
    safetensors.torch.save_file({"embed": tensors["embed"]}, "model/2.safetensors")
    shards = {"w": "1.safetensors", "embed": "2.safetensors"}
    index = {"metadata": {"nested": {"a": 1}}, "weight_map": shards}
    Path("model/model.safetensors.index.json").write_text(json.dumps(index))
    checker.run("-c", script.format("model", "joined"))
    checker.expect("a folder", facts_of(read("m.safetensors"), {}), facts_of(read("joined"), {}))


def check_other_files(checker):
    state = {"a": torch.ones(2), "b": torch.ones(2)}
    torch.distributed.checkpoint.save(state, checkpoint_id="dcp", no_dist=True)
    torch.export.save(torch.export.export(nn.Linear(2, 2), (torch.ones(2),)), "m.pt2")
    for path, words in [
        ("dcp", "distributed checkpoint"),
        ("dcp/__0_0.distcp", "distributed checkpoint"),
        ("m.pt2", "torch.export"),
    ]:
        checker.expect(f"naming {path}", True, words in checker.run("inspect", path))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorsh", type=os.path.abspath)
    checker = Checker(parser.parse_known_args()[0].tensorsh)
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for check in [
            check_pickles,
            check_quantized_module,
            check_arrays,
            check_safetensors,
            check_other_files,
        ]:
            check(checker)
    print(f"== round trips: {checker.count} checks, {checker.wrong} differences")
    return checker.wrong > 0


if __name__ == "__main__":
    sys.exit(main())
