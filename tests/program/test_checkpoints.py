"""Checkpoints as people come by them: damaged, misnamed, hostile, or on a disk that fills up."""

import argparse
import io
import itertools
import json
import os
import pickle
import resource
import shutil
import struct
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from support import ROOT, ProgramTest, Terminal

SAMPLES = ROOT / "tests/conformance/files/files"
LOADERS = {".safetensors": "load_file", ".pt": "torch.load", ".npy": "load_npy"}


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def safetensors(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def archive(records, **options):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", **options) as zipped:
        for name, data in records.items():
            zipped.writestr(f"model/{name}", data)
    return file.getvalue()


def records_of(path):
    with zipfile.ZipFile(path) as zipped:
        return {name.partition("/")[2]: zipped.read(name) for name in zipped.namelist()}


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


class CheckpointTest(ProgramTest):
    def put(self, name, data):
        (self.folder / name).write_bytes(data)

    def names(self):
        return [path.name for path in self.folder.iterdir()]

    def run_code(self, code, *flags, **options):
        return self.tensorsh("--quiet", *flags, "-c", code, **options)

    def facts(self, name):
        return json.loads(self.tensorsh("inspect", str(name), "--json")[0])


class BadFiles(CheckpointTest):
    def check_refused(self, name, data, cause):
        self.put(name, data)
        loader = LOADERS[Path(name).suffix]
        for args in [("inspect", name), ("-c", f"{loader}({name!r})")]:
            with self.subTest(args=args, cause=cause):
                errors = self.tensorsh(*args, status=1)[1]
                self.assertIn(f"cannot read '{name}'", errors)
                self.assertIn(cause, errors)

    def test_what_a_failed_download_leaves(self):
        pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
        for extension in LOADERS:
            self.check_refused(f"m{extension}", b"", "empty")
            self.check_refused(f"m{extension}", pointer, "git lfs pull")
            self.check_refused(f"m{extension}", b"\n<!DOCTYPE html><p>403", "HTML")

    def test_a_file_cut_anywhere(self):
        for sample in ["all_dtypes.safetensors", "tied_state_dict.pt", "c_order.npy"]:
            whole = (SAMPLES / sample).read_bytes()
            for length in [5, 40, len(whole) // 2, len(whole) - 100]:
                self.check_refused(sample, whole[:length], "truncated")

    def test_a_wrong_extension(self):
        self.check_refused("m.safetensors", (SAMPLES / "tied_state_dict.pt").read_bytes(), "zip")
        self.check_refused("m.pt", (SAMPLES / "all_dtypes.safetensors").read_bytes(), "safetensors")

    def test_safetensors_headers_that_lie(self):
        one = json.dumps(entry("U8", [1], 0, 1))
        for data, cause in [
            (safetensors(f'{{"w":{one},"w":{one}}}'.encode(), b"x"), "duplicate key 'w'"),
            (safetensors({"w": entry("F32", [2**62, 4], 0, 0)}), "overflow"),
            (safetensors({"w": entry("U8", [2**50], 0, 2**50)}), "truncated"),
            (safetensors({"w": entry("F32", [3], 0, 8)}, bytes(8)), "take 12 bytes"),
            (safetensors({"w": entry("U8", [1], 1, 2)}, b"xx"), "no tensor claims"),
            (safetensors({n: entry("U8", [1], 0, 1) for n in "ab"}, b"x"), "both claim"),
            (safetensors({"w": entry("F7", [], 0, 0)}), "'F7' is unknown"),
            (safetensors(b'{"\xff":1}'), "UTF-8"),
            (struct.pack("<Q", 100_000_001) + b"{}", "limit of 100000000"),
        ]:
            self.check_refused("m.safetensors", data, cause)

    def test_npy_headers_that_lie(self):
        header = "{{'descr': {!r}, 'fortran_order': False, 'shape': {}}}".format
        self.check_refused("m.npy", npy(header("<f8", (2**62, 2))), "overflow")
        self.check_refused("m.npy", npy(header("<f8", (2**40,))), "truncated")
        self.check_refused("m.npy", npy(header("|O", (1,)), bytes(8)), "Python objects")

    def test_archives_that_lie(self):
        records = records_of(SAMPLES / "tied_state_dict.pt")
        self.check_refused("m.pt", archive({**records, "data/0": b"xxxx"}), "its record has 4")
        self.check_refused("m.pt", archive({**records, "constants.pkl": b""}), "TorchScript")
        self.check_refused("m.pt", archive({"data.pkl": b"\x80\x02h\x07."}), "never stored")
        deep = b"\x80\x02)" + b"\x85" * 100_000 + b"."
        self.check_refused("m.pt", archive({"data.pkl": deep}), "nest deeper")

    def test_a_pickle_that_expands_without_bound(self):
        doubling = b"\x80\x02}()" + b"2\x86" * 200 + b"Nu."  # A key of 2**200 empty tuples.
        self.put("m.pt", archive({"data.pkl": doubling}))
        self.assertIn("past all bounds", self.run_code("torch.load('m.pt')", status=1)[1])


class Reading(CheckpointTest):
    def test_a_pickle_runs_nothing(self):
        class Trap:
            def __reduce__(self):
                return os.mkdir, ("made",)

        contents = {"trap": Trap(), "args": argparse.Namespace(lr=0.5)}
        for protocol in [2, 5]:
            self.put("m.pt", archive({"data.pkl": pickle.dumps(contents, protocol)}))
            output = self.run_code("c = torch.load('m.pt'); print(c['trap'], c['args'].lr)")[0]
            self.assertEqual(output, "<placeholder for posix.mkdir> 0.5\n")
            classes = self.facts("m.pt")["unknown_classes"]
            self.assertEqual(classes, ["argparse.Namespace", "posix.mkdir"])
        self.assertEqual(self.names(), ["m.pt"])

    def test_the_explorer_looks_inside_a_placeholder(self):
        self.run_code("x = ones(2); torch.save({'a': x, 'b': x}, 'm.pt')")
        records = records_of(self.folder / "m.pt")
        # The same dict, as the state of an object.
        state = records["data.pkl"][2:-1]
        records["data.pkl"] = b"\x80\x02cmodels\nNet\n)\x81" + state + b"b."
        self.put("m.pt", archive(records))
        output = self.run_code("net = torch.load('m.pt'); aliases(net)")[0]
        self.assertRegex(output, r"net\.a .* the same tensor as net\.b\n")

    def test_an_archive_that_was_zipped_again(self):
        original = SAMPLES / "parameters_and_views.pt"
        expected = self.run_code(f"print(torch.load({str(original)!r}))")
        methods = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
        for method, zip64_from in itertools.product(methods, [2**31, 20]):
            with mock.patch("zipfile.ZIP64_LIMIT", zip64_from):
                self.put("m.pt", archive(records_of(original), compression=method))
            self.assertEqual(self.run_code("print(torch.load('m.pt'))"), expected)

    def test_misaligned_data_and_foreign_dtypes(self):
        header = {"flag": entry("F8_E4M3", [1], 0, 1), "w": entry("F64", [1], 1, 9)}
        for padding in range(2):
            text = json.dumps(header).encode() + b" " * padding
            self.put("m.safetensors", safetensors(text, b"\0" + struct.pack("<d", 1.5)))
            output = self.run_code("c = load_file('m.safetensors'); print(c['flag'], c['w'] * 2)")[
                0
            ]
            self.assertIn("float8_e4m3fn and sizes (1,)> tensor([3.]", output)
        listed = [(t["dtype"], t["loadable"]) for t in self.facts("m.safetensors")["tensors"]]
        self.assertEqual(listed, [("float8_e4m3fn", False), ("float64", True)])

    def test_a_file_truncated_while_mapped(self):
        self.run_code("save_file({'w': ones(100_000)}, 'm.safetensors')")
        terminal = Terminal(self)
        terminal.prompt()
        terminal.enter("w = load_file('m.safetensors')['w']")
        os.truncate(self.folder / "m.safetensors", 0)
        terminal.send("w.sum()\r")
        terminal.expect("truncated by another program")
        self.assertEqual(terminal.wait(), 1)


class Inspecting(CheckpointTest):
    def test_sharing_bytes_and_verdict(self):
        self.run_code(
            "x, y, z = zeros(8), zeros(8), zeros(1000)\n"
            "torch.save(dict(a=x, b=x.detach(), c=y[:5], d=y[4:6], e=z[:2], f=z[2:3]), 'm.pt')"
        )
        facts = self.facts("m.pt")
        groups = [(group["kind"], group["tensors"]) for group in facts["sharing"]]
        self.assertEqual(
            groups, [("tied", ["a", "b"]), ("overlapping", ["c", "d"]), ("disjoint", ["e", "f"])]
        )
        self.assertEqual((facts["bytes_stored"], facts["bytes_reached"]), (4064, 68))
        self.assertEqual([facts["tensors"][3][key] for key in ["offset", "storage"]], [4, 2])
        (objection,) = facts["save_file"]["objections"]
        self.assertEqual((objection["kind"], objection["tensors"]), ("shared-memory", list("abcd")))
        text = self.tensorsh("inspect", "m.pt")[0]
        self.assertRegex(text, r"d +float32 +\(2,\) +\(1,\) +4 +#2\n")
        self.assertIn("holds 4000 B, and e and f reach 12 B", text)
        self.assertIn("drop 'b'", text)

    def test_a_checkpoint_given_as_a_script(self):
        self.tensorsh("-c", "torch.save(ones(2), 'model.pt')")
        self.assertIn("tensorsh inspect model.pt", self.tensorsh("model.pt", status=2)[1])

    def test_nested_names(self):
        facts = self.facts(SAMPLES / "training_checkpoint.pt")
        names = [tensor["name"] for tensor in facts["tensors"]]
        self.assertLessEqual({"model.0.weight", "optimizer.state.0.exp_avg"}, set(names))
        self.assertEqual(facts["save_file"]["objections"][0]["kind"], "not-flat")

    def test_names_stay_text(self):
        name = 'a\x1b[2J\n"\u202e\x9b重'
        header = {name: entry("U8", [], 0, 1), "__metadata__": {name: name}}
        self.put("m.safetensors", safetensors(header, b"x"))
        self.run_code("w = load_file('m.safetensors'); torch.save([w, w], 'm.pt')")
        self.assertEqual(self.facts("m.safetensors")["tensors"][0]["name"], name)
        for args in [("m.safetensors",), ("m.safetensors", "--json"), ("m.pt",)]:
            self.assertNotRegex(self.tensorsh("inspect", *args)[0], '[\x1b\u202e\x9b]|\n"')

    def test_shards(self):
        self.run_code("for n in 'ab': save_file({n: ones(3)}, f'{n}.safetensors')")
        index = "m.safetensors.index.json"

        def write_index(**shards):
            self.write(index, json.dumps({"metadata": {"total_size": 24}, "weight_map": shards}))

        write_index(a="a.safetensors", b="b.safetensors")
        facts = self.facts(index)
        self.assertEqual([s["file"] for s in facts["storages"]], ["a.safetensors", "b.safetensors"])
        self.assertTrue(facts["save_file"]["accepts"])
        for shard, cause in [
            ("a.safetensors", "does not hold"),
            ("c", "no such"),
            ("../b", "outside"),
        ]:
            write_index(a="a.safetensors", b=shard)
            self.assertIn(cause, self.tensorsh("inspect", index, status=1)[1])

    def test_no_data_is_read(self):
        self.put("m.safetensors", safetensors({"w": entry("F32", [2**36], 0, 2**38)}))
        os.truncate(
            self.folder / "m.safetensors", (self.folder / "m.safetensors").stat().st_size + 2**38
        )
        self.assertEqual(self.facts("m.safetensors")["bytes_reached"], 2**38)

    def test_usage(self):
        self.assertIn("needs one file", self.tensorsh("inspect", status=2)[1])
        self.assertIn("--json", self.tensorsh("inspect", "m.pt", "--jsno", status=2)[1])


class Saving(CheckpointTest):
    SAVES = ("save_file({'w': x}, 'old')", "torch.save(x, 'old')", "save_npy(x, 'old')")

    def assert_old_file_is_whole(self):
        self.assertEqual(self.read("old"), "precious")

    def test_a_full_disk(self):
        self.write("old", "precious")
        for save in self.SAVES:
            full = limit(resource.RLIMIT_FSIZE, 10_000)
            errors = self.run_code(f"x = ones(10_000); {save}", status=1, preexec_fn=full)[1]
            self.assertIn("cannot write 'old': file too large", errors)
            self.assert_old_file_is_whole()
            self.assertEqual(self.names(), ["old"])

    def test_strict_refuses_a_shared_storage(self):
        self.write("old", "precious")
        code = "x = ones(4); save_file({'a': x[:2], 'b': x[2:]}, 'old')"
        self.assertIn("[shared-storage]", self.run_code(code, "--strict", status=1)[1])
        self.assert_old_file_is_whole()

    def test_progress_and_a_kill(self):
        self.write("old", "precious")
        terminal = Terminal(self, "-c", f"x = zeros(2**28); {self.SAVES[1]}")
        terminal.expect(r"\d% of 1.0 GiB saved to old")
        terminal.child.kill()
        terminal.wait()
        self.assert_old_file_is_whole()

    def test_a_link_and_a_mode_are_kept(self):
        shutil.copy(SAMPLES / "c_order.npy", self.folder / "blob")
        (self.folder / "blob").chmod(0o600)
        (self.folder / "m.npy").symlink_to("blob")
        output = self.run_code("save_npy(ones(1), 'm.npy'); print(load_npy('blob'))")[0]
        self.assertEqual(output, "tensor([1.])\n")
        self.assertEqual((self.folder / "blob").stat().st_mode & 0o777, 0o600)


if __name__ == "__main__":
    unittest.main()
