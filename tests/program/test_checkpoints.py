"""Checkpoints as people come by them: damaged, misnamed, hostile, or on a disk that fills up."""

import itertools
import json
import os
import pickle
import resource
import shutil
import signal
import struct
import subprocess
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from checkpoint_files import (
    LOADERS,
    SAMPLES,
    CheckpointTest,
    archive,
    entry,
    limit,
    npy,
    npy_of,
    npz,
    records_of,
    safetensors,
)
from support import PATIENCE, SANITIZED, TENSORSH, Terminal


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
            for length in [5, 40, len(whole) // 2, len(whole) - 100, len(whole) - 1]:
                self.check_refused(sample, whole[:length], "truncated")

    def test_the_format_is_told_by_content(self):
        self.put("zip.safetensors", (SAMPLES / "tied_state_dict.pt").read_bytes())
        self.put("flat.pt", (SAMPLES / "all_dtypes.safetensors").read_bytes())
        formats = [self.facts(name)["format"] for name in ["zip.safetensors", "flat.pt"]]
        self.assertEqual(formats, ["torch-zip", "safetensors"])
        self.run_code("assert torch.load('flat.pt').keys() == load_file('flat.pt').keys()")
        self.assertIn("use torch.load", self.run_code("load_file('zip.safetensors')", status=1)[1])

    def test_other_files_are_named_for_what_they_are(self):
        self.run_code("torch.save(ones(2), 'one.pt')")
        metadata = b"\x80\x02ctorch.distributed.checkpoint.metadata\nMetadata\n."
        self.check_refused("m.pt", (self.folder / "one.pt").read_bytes() * 2, "distributed")
        self.check_refused("m.pt", metadata, "dcp_to_torch")
        self.check_refused("m.pt", archive({"archive_format": b"pt2"}), "torch.export")
        self.check_refused("m.pt", b'{"model_type": "t5", "a": {"b": NaN}}', "configuration")

    def test_a_zip_bomb(self):
        size = 2**28
        with zipfile.ZipFile(self.folder / "m.npz", "w", zipfile.ZIP_DEFLATED, True, 1) as zipped:
            for name in ["a.npy", "b.npy"]:
                with zipped.open(name, "w") as record:
                    record.write(npy_of("|u1", (size,), b""))
                    record.writelines(itertools.repeat(bytes(2**20), size // 2**20))
        self.assertEqual(self.facts("m.npz")["not_compared"], ["a", "b"])
        if not SANITIZED:
            capped = limit(resource.RLIMIT_AS, 2**28)
            for code in ["load_npy('m.npz')", "import numpy; numpy.load('m.npz')['a']"]:
                errors = self.run_code(code, status=1, preexec_fn=capped)[1]
                self.assertRegex(errors, "unpacks to .* limited to 256.0 MiB|cannot allocate")

    def test_a_compressed_record_that_lies(self):
        whole = npz({"a": npy_of("|u1", (100,), bytes(10**6))}, compression=zipfile.ZIP_DEFLATED)
        true_size = len(npy_of("|u1", (100,), bytes(10**6)))
        small = whole.replace(struct.pack("<I", true_size), struct.pack("<I", true_size - 999_900))
        self.put("m.npz", small)
        self.assertIn("does not unpack", self.run_code("load_npy('m.npz')", status=1)[1])
        self.put("m.npz", npz({"a": npy_of("<f8", (2**40,), b"")}))
        self.assertIn("in 'a.npy'", self.tensorsh("inspect", "m.npz", status=1)[1])

    def test_safetensors_headers_that_lie(self):
        one = json.dumps(entry("U8", [1], 0, 1))
        for data, cause in [
            (safetensors(f'{{"w":{one},"w":{one}}}'.encode(), b"x"), "duplicate key 'w'"),
            (safetensors({"w": entry("F32", [2**62, 4], 0, 0)}), "overflow"),
            (safetensors({"w": entry("U8", [2**50], 0, 2**50)}), "truncated"),
            (safetensors({"w": entry("F32", [3], 0, 8)}, bytes(8)), "take 12 bytes"),
            (safetensors({"w": entry("U8", [1], 1, 2)}, b"xx"), "no tensor claims"),
            (safetensors({n: entry("U8", [1], 0, 1) for n in "ab"}, b"x"), "both claim"),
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
        header = {"flag": entry("F4", [2], 0, 1), "w": entry("F64", [1], 1, 9)}
        for padding in range(2):
            text = json.dumps(header).encode() + b" " * padding
            self.put("m.safetensors", safetensors(text, b"\0" + struct.pack("<d", 1.5)))
            output = self.run_code("c = load_file('m.safetensors'); print(c['flag'], c['w'] * 2)")[
                0
            ]
            self.assertIn("float4_e2m1 and sizes (2,)> tensor([3.]", output)
        listed = [(t["dtype"], t["loadable"]) for t in self.facts("m.safetensors")["tensors"]]
        self.assertEqual(listed, [("float4_e2m1", False), ("float64", True)])

    def test_an_unknown_dtype_spoils_only_its_own_tensor(self):
        header = {"new": entry("F7", [8], 0, 7), "w": entry("U8", [1], 7, 8)}
        self.put("m.safetensors", safetensors(header, b"1234567\x05"))
        self.put(
            "m.npz",
            npz({"new": npy_of("<U1", (1,), b"a\0\0\0"), "w": npy_of("|u1", (1,), b"\x05")}),
        )
        self.run_code("torch.save({'new': ones(3).half(), 'w': tensor([5]).byte()}, 'm.pt')")
        records = records_of(self.folder / "m.pt")
        records["data.pkl"] = records["data.pkl"].replace(b"HalfStorage", b"NextStorage")
        self.put("m.pt", archive(records))
        for name, load, dtype in [
            ("m.safetensors", "load_file", "F7"),
            ("m.npz", "load_npy", "<U1"),
            ("m.pt", "torch.load", "NextStorage"),
        ]:
            self.assertEqual([t["dtype"] for t in self.facts(name)["tensors"]], [dtype, "uint8"])
            script = f"d = {load}('{name}'); print(d['w'].item()); save_file(d, 'n')"
            output, errors = self.run_code(script, status=1)
            self.assertEqual(output, "5\n")
            self.assertIn("cannot save 'new'", errors)
        self.run_code("torch.save(torch.load('m.pt'), 'n.pt')")
        self.assertEqual(records_of(self.folder / "n.pt"), records | {"data.pkl": mock.ANY})
        self.assertEqual(self.facts("n.pt")["tensors"], self.facts("m.pt")["tensors"])

    def test_an_archive_of_arrays(self):
        arrays = {"b": npy_of(">i2", (2,), b"\0\1\0\2"), "é": npy_of("<u4", (), b"\7\0\0\0")}
        for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
            self.put("m.npz", npz(arrays, compression=method))
            output = self.run_code(
                "import numpy as np\n"
                "with np.load('m.npz') as z: z['b'][0] = 9; np.savez('n', z['b'][::-1], **z)\n"
                "print({name: t.tolist() for name, t in load_npy('n.npz').items()})"
            )[0]
            self.assertEqual(output, "{'b': [1, 2], 'é': 7, 'arr_0': [2, 1]}\n")
            with zipfile.ZipFile(self.folder / "n.npz") as zipped:
                self.assertEqual(zipped.namelist(), ["b.npy", "é.npy", "arr_0.npy"])
                self.assertIsNone(zipped.testzip())

    def test_a_file_truncated_while_mapped(self):
        self.run_code("save_file({'w': ones(100_000)}, 'm.safetensors')")
        terminal = Terminal(self)
        terminal.prompt()
        terminal.enter("w = load_file('m.safetensors', mmap=True)['w']")
        os.truncate(self.folder / "m.safetensors", 0)
        terminal.send("w.sum()\r")
        terminal.expect("truncated by another program")
        self.assertEqual(terminal.wait(), 1)


class OwnMemory(CheckpointTest):
    SAVE = "save_file({'w': x}, 'm.safetensors'); torch.save(x, 'm.pt'); save_npy(x, 'm.npy')"
    LOAD = (
        "[load_file('m.safetensors', {0})['w'], torch.load('m.pt', {0}), load_npy('m.npy', {0}),"
        " torch.load('m.safetensors', {0})['w']]"
    )

    def prompt_with_files(self):
        self.run_code(f"x = ones(10_000, dtype=torch.uint8); {self.SAVE}")
        terminal = Terminal(self)
        terminal.prompt()
        return terminal

    def test_another_program_rewrites_the_files(self):
        terminal = self.prompt_with_files()
        terminal.enter(f"own = {self.LOAD.format('')}")
        terminal.enter(f"mapped = {self.LOAD.format('mmap=True')}")
        terminal.enter("file = safe_open('m.safetensors', 'pt')")
        terminal.enter("own += [file.get_tensor('w'), file.get_slice('w')[:]]")
        for path in self.folder.glob("m.*"):
            path.write_bytes(bytes(20_000))
        self.assertEqual(terminal.enter("print({t.sum().item() for t in mapped})"), "{0}\n")
        self.assertIn("another program changed it", terminal.enter("file.get_tensor('w')"))
        for path in self.folder.glob("m.*"):
            path.write_bytes(b"")
        self.assertEqual(terminal.enter("print({t.sum().item() for t in own})"), "{10000}\n")

    def test_a_file_larger_than_the_memory(self):
        size = 2**42
        self.put_sparse("m.safetensors", safetensors({"w": entry("U8", [size], 0, size)}), size)
        header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({size},)}}"
        self.put_sparse("m.npy", npy(header), size)
        # The format from before PyTorch 1.6, which needs no checksum.
        self.run_code("torch.save(ones(77, dtype=torch.uint8), 'm.pt')")
        small = records_of(self.folder / "m.pt")["data.pkl"]
        large = small.replace(b"K" + bytes([77]), b"\x8a\x08" + struct.pack("<q", size))
        start = b"".join(pickle.dumps(value, 2) for value in [0x1950A86A20F9469CFC6C, 1001, {}])
        start += large + pickle.dumps(["0"], 2) + struct.pack("<q", size)
        self.put_sparse("m.pt", start, size)

        output = self.run_code(f"print({{t.numel() for t in {self.LOAD.format(repr('meta'))}}})")
        self.assertEqual(output[0], f"{{{size}}}\n")
        output = self.run_code("print(safe_open('m.safetensors', 'pt').get_slice('w')[-2:])")
        self.assertEqual(output[0], "tensor([0, 0], dtype=torch.uint8)\n")
        for extension, loader in LOADERS.items():
            self.assertIn("pass mmap=True", self.run_code(f"{loader}('m{extension}')", status=1)[1])

    def test_slices(self):
        self.run_code(
            "x = arange(24).view(2, 3, 4); save_file({'w': x}, 'm')\n"
            "with safe_open('m', 'pt') as file: w = file.get_slice('w')\n"
            "for key in [1, (1, 2, 3), (..., 1), (1, slice(1, 1)), (None, slice(1, 9, 2)), [1]]:\n"
            "    assert torch.equal(w[key], x[key])"
        )

    def test_progress(self):
        self.run_code(f"x = zeros(2**24); {self.SAVE}")
        terminal = Terminal(self, "-c", f"loaded = {self.LOAD.format('')}")
        for name in ["m.safetensors", "m.pt", "m.npy"]:
            terminal.expect(f"50% of 64.0 MiB loaded from {name}")
        self.assertEqual(terminal.wait(), 0)


class Boundaries(CheckpointTest):
    """What a save writes must load. tests/parity/files.py has the slow cases."""

    def check_refused(self, code, cause):
        self.write("old", "precious")
        self.assertIn(cause, self.run_code(code, status=1)[1])
        self.assertEqual(self.read("old"), "precious")

    def test_as_many_records_as_16_bits_count(self):
        # With the three records that are not storages, these come to 65,535.
        self.run_code("torch.save([torch.UntypedStorage() for _ in range(65_532)], 'm')")
        zip64_end = (self.folder / "m").read_bytes()[-98:]
        self.assertEqual(struct.unpack_from("<4s28xQ", zip64_end), (b"PK\6\6", 65_535))
        self.run_code("assert len(torch.load('m')) == 65_532")

    def test_checksums_and_alignment(self):
        self.run_code("torch.save([ones(n) for n in [0, 1, 17, 2**22 + 1]], 'm')")
        whole = (self.folder / "m").read_bytes()
        with zipfile.ZipFile(self.folder / "m") as zipped:
            self.assertIsNone(zipped.testzip())
            for record in zipped.infolist():
                lengths = struct.unpack_from("<2H", whole, record.header_offset + 26)
                self.assertEqual((record.header_offset + 30 + sum(lengths)) % 64, 0)

    def test_too_many_values(self):
        self.check_refused("torch.save([None] * 10**7, 'old')", "more than 10000000 values")

    def test_depth(self):
        for wrap in ["[x]", "(x,)", "{1: x}", "Counter({1: x})", "defaultdict(int, a=x)"]:
            nest = (
                "from collections import *\nx = {{(bytes(1), torch.Size([1]))}}\n"
                "for _ in range({}): x = {}\ntorch.save(x, 'old')\nassert torch.load('old') == x"
            ).format
            self.run_code(nest(163, wrap))
            self.facts("old")
            self.check_refused(nest(164, wrap), "limit of 166 levels")

    def test_values_that_are_used_again_and_again(self):
        self.run_code("torch.save([[0] * 3000] * 3000, 'm'); torch.load('m')")
        self.facts("m")
        self.check_refused(
            "key = ()\nfor _ in range(18): key = (key, key)\ntorch.save({key}, 'old')", "hashing"
        )

    def test_sizes_of_an_empty_tensor(self):
        vast = "x = zeros(0, 1, 1).expand(0, 2**{}, 2**{}); ".format
        self.run_code(vast(30, 30) + "save_npy(x, 'm'); assert load_npy('m').shape == x.shape")
        self.check_refused(vast(30, 31) + "save_npy(x, 'old')", "too large for NumPy")
        self.run_code(vast(31, 31) + "save_file({'w': x}, 'm'); load_file('m')")
        self.check_refused(vast(31, 32) + "save_file({'w': x}, 'old')", "too large for safetensors")

    def test_the_longest_npy_header(self):
        self.run_code("x = ones([1] * 64); save_npy(x, 'm'); assert load_npy('m').shape == x.shape")

    def test_a_sparse_tensor_that_pytorch_would_refuse(self):
        code = "s = eye(2).to_sparse(); s._indices().add_(1); torch.save(s, 'old')"
        self.check_refused(code, "index 2 is too large")

    def test_any_name(self):
        self.run_code("torch.save(7, 'm.safetensors'); assert torch.load('m.safetensors') == 7")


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

    def test_a_signal_leaves_no_temporary_file(self):
        self.write("old", "precious")
        for number in [signal.SIGTERM, signal.SIGHUP]:
            terminal = Terminal(self, "-c", f"x = zeros(2**28); {self.SAVES[1]}")
            terminal.expect("saved to old")
            terminal.child.send_signal(number)
            self.assertEqual(terminal.wait(), -number)
            self.assertEqual(self.names(), ["old"])
            self.assert_old_file_is_whole()

    def test_nohup(self):
        def ignore():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)

        os.mkfifo(self.folder / "pipe")
        child = self.start("-c", "print(); save_npy(ones(1), 'pipe')", preexec_fn=ignore)
        child.stdout.readline()
        child.send_signal(signal.SIGHUP)
        reader = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.assertEqual(child.wait(PATIENCE), 0)

    def test_pipes_and_devices(self):
        os.mkfifo(self.folder / "pipe")
        for save in self.SAVES:
            code = f"x = arange(100_000); {save}"
            self.run_code(code)
            expected = (self.folder / "old").read_bytes()
            child = self.start("-c", code.replace("old", "pipe"))
            self.assertEqual((self.folder / "pipe").read_bytes(), expected)
            self.assertEqual(child.wait(PATIENCE), 0)

            code = f"print('before'); {code.replace('old', '/dev/stdout')}; print('after')"
            for mode, kept in [("ab", b"log\n"), ("wb", b"")]:
                self.write("log", "log\n")
                with (self.folder / "log").open(mode) as log:
                    self.run_code(code, stdout=log)
                written = (self.folder / "log").read_bytes()
                self.assertEqual(written, kept + b"before\n" + expected + b"after\n")
        self.assertEqual(sorted(self.names()), ["log", "old", "pipe"])

    def test_a_terminal_is_a_device(self):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        self.run_code(f"save_npy(ones(1), {os.ttyname(slave)!r})")
        self.assertEqual(os.read(master, 1), b"\x93")

    def test_a_pipe_without_a_reader(self):
        os.mkfifo(self.folder / "pipe")
        terminal = Terminal(self)
        terminal.prompt()
        terminal.send("print(6 * 7); torch.save(ones(10**6), 'pipe')\r")
        terminal.expect("42")
        terminal.send("\x03")
        terminal.prompt()
        terminal.send("torch.save(ones(10**6), 'pipe')\r")
        (self.folder / "pipe").open("rb").close()
        self.assertIn("broken pipe", terminal.prompt())

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_owner_and_group_are_kept(self):
        self.folder.chmod(0o777)
        program = shutil.copy(TENSORSH, self.folder)  # To where another user can run it.
        old = self.folder / "old"
        for user, save in itertools.product([0, 4321], self.SAVES):
            self.run_code(f"x = ones(9); {save.replace('old', 'new')}")
            self.write("old", "precious" * 1000)
            os.chown(old, 1234, 5678)
            old.chmod(0o660)
            command = [program, "-c", f"x = ones(9); {save}"]
            subprocess.run(command, cwd=self.folder, user=user, extra_groups=[5678], check=True)
            status = old.stat()
            self.assertEqual((status.st_uid, status.st_gid, status.st_mode), (1234, 5678, 0o100660))
            self.assertEqual(old.read_bytes(), (self.folder / "new").read_bytes())
            self.assertEqual(list(self.folder.glob("*.tmp")), [])

    def check_mapped_file_is_spared(self, target, **options):
        loads = ["load_file('old', mmap=True)['w']", "torch.load('old', mmap=True)"]
        for save, load in zip(self.SAVES, [*loads, "load_npy('old', mmap=True)"], strict=True):
            self.run_code(f"x = arange(9000); {save}")
            (self.folder / "old").chmod(0o666)
            before = (self.folder / "old").read_bytes()
            with (self.folder / "old").open("r+b") as file:
                again = save.replace("old", target.format(file.fileno()))
                code = (
                    f"mapped = {load}; x = ones(9000, dtype=torch.int64)\ntry: {again}\n"
                    "except Exception as error: print(error)\n"
                    f"assert torch.equal(mapped, arange(9000)); reread = {load}\n"
                    f"assert torch.equal(reread, mapped); del mapped, reread; {again}"
                )
                output = self.run_code(code, pass_fds=[file.fileno()], **options)[0]
            self.assertRegex(output, "rewritten in place.*\nhelp: save under another name")
            self.assertNotEqual((self.folder / "old").read_bytes(), before)
            self.assertEqual(list(self.folder.glob("*.tmp")), [])

    def test_a_descriptor_of_a_mapped_file(self):
        self.check_mapped_file_is_spared("/dev/fd/{}")

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_a_mapped_file_of_another_user(self):
        self.folder.chmod(0o777)
        program = shutil.copy(TENSORSH, self.folder)  # To where another user can run it.
        self.check_mapped_file_is_spared("old", executable=program, user=4321)

    def test_a_rename_spares_a_mapping_and_a_hard_link(self):
        self.run_code("torch.save(zeros(9), 'old')")
        os.link(self.folder / "old", self.folder / "link")
        self.run_code(
            "mapped = torch.load('old', mmap=True); torch.save(mapped + 1, 'old')\n"
            "assert torch.load('old').all() and not mapped.any() and not torch.load('link').any()"
        )

    def test_a_link_and_a_mode_are_kept(self):
        shutil.copy(SAMPLES / "c_order.npy", self.folder / "blob")
        (self.folder / "blob").chmod(0o600)
        (self.folder / "m.npy").symlink_to("blob")
        output = self.run_code("save_npy(ones(1), 'm.npy'); print(load_npy('blob'))")[0]
        self.assertEqual(output, "tensor([1.])\n")
        self.assertEqual((self.folder / "blob").stat().st_mode & 0o777, 0o600)


if __name__ == "__main__":
    unittest.main()
