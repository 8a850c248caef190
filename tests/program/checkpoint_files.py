"""Writes checkpoints byte by byte, for the tests of reading, saving and inspecting them."""

import io
import json
import os
import resource
import struct
import zipfile

from support import ROOT, ProgramTest

SAMPLES = ROOT / "tests/conformance/files/files"
LOADERS = {".safetensors": "load_file", ".pt": "torch.load", ".npy": "load_npy"}


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def safetensors(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def zip_of(members, **options):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", **options) as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return file.getvalue()


def archive(records, **options):
    return zip_of({f"model/{name}": data for name, data in records.items()}, **options)


def npy_of(code, shape, data):
    return npy(f"{{'descr': {code!r}, 'fortran_order': False, 'shape': {shape}}}", data)


def npz(arrays, **options):
    return zip_of({f"{name}.npy": data for name, data in arrays.items()}, **options)


def records_of(path):
    with zipfile.ZipFile(path) as zipped:
        return {name.partition("/")[2]: zipped.read(name) for name in zipped.namelist()}


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


class CheckpointTest(ProgramTest):
    def put(self, name, data):
        (self.folder / name).write_bytes(data)

    def put_sparse(self, name, start, data_bytes):
        """A file whose data is a hole, and so takes no room."""
        self.put(name, start)
        os.truncate(self.folder / name, len(start) + data_bytes)

    def names(self):
        return [path.name for path in self.folder.iterdir()]

    def run_code(self, code, *flags, **options):
        return self.tensorsh("--quiet", *flags, "-c", code, **options)

    def facts(self, name, *flags):
        return json.loads(self.tensorsh("inspect", str(name), "--json", *flags)[0])

    def check_uncatchable(self, setup, codes, cause):
        for code in codes:
            with self.subTest(code):
                script = f"{setup}\ntry: {code}\nexcept Exception: pass"
                self.assertIn(cause, self.run_code(script, status=1)[1])
