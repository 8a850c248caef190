"""What tensorsh leaves out ends a script, as any handler would run where PyTorch runs none."""

import textwrap
import unittest

from support import ProgramTest

# Each works on PyTorch. The class is the one that the diagnostic names.
MISSING = {
    "import scipy; scipy": "ModuleNotFoundError",
    "import xml.dom; xml": "ModuleNotFoundError",
    "import torch.nn.attention as a; a": "ModuleNotFoundError",
    "import safetensors.numpy; safetensors.numpy": "AttributeError",
    "from torch import fft; fft": "ImportError",
    "from collections import ChainMap; ChainMap": "ImportError",
    "import functools; functools.singledispatch": "AttributeError",
    "import os; os.path.abspath": "AttributeError",
    "import io; io.BytesIO().getbuffer()": "AttributeError",
    "import os; os.stat('.').st_mtime": "AttributeError",
    "import os; os.environ['A'] = '1'": "NotImplementedError",
    "import random; random.Random().betavariate": "AttributeError",
    "import random; random.seed('a')": "NotImplementedError",
    "import warnings; warnings.filterwarnings('error', 'a|b')": "NotImplementedError",
    "import copy; copy.copy(type('T', (), {'__reduce__': lambda _: (list, ())})())": "TypeError",
    "cdist": "NameError",
    "open": "NameError",
    "torch.linalg": "AttributeError",
    "torch._C": "AttributeError",
    "torch.nn.LSTM": "AttributeError",
    "nn.Linear(1, 1).share_memory()": "NotImplementedError",
    "torch.Tensor.svd": "AttributeError",
    "x.quantile()": "AttributeError",
    "x.__reduce__()": "AttributeError",
    "getattr(x, 'is_nested', None)": "AttributeError",
    "x.untyped_storage().is_shared()": "AttributeError",
    "(x * 2).grad_fn.register_hook": "AttributeError",
    "'a'.translate({})": "AttributeError",
    "float.fromhex": "AttributeError",
    "'{0.qscheme}'.format(x)": "AttributeError",
    "sum(t.quantile() for t in [x])": "AttributeError",
    "x.untyped_storage()[:2]": "NotImplementedError",
    "x.sum().backward(create_graph=True)": "NotImplementedError",
    "x.norm('nuc')": "NotImplementedError",
    "x.gather(0, tensor([[0]]), sparse_grad=True)": "NotImplementedError",
    "x.to_sparse().abs()": "NotImplementedError",
    "import numpy; numpy.linalg": "AttributeError",
    "'a'.encode('latin-1')": "LookupError",
    "b'\\xff'.decode('utf-8', 'backslashreplace')": "LookupError",
    "chr(0xDC80)": "ValueError",
    "int('\u0661')": "ValueError",
    "b'%d' % 1": "TypeError",
    "type('T', (torch.Tensor,), {})": "TypeError",
    "type('T', (), {'__del__': print})": "TypeError",
    "isinstance(1, int | float)": "TypeError",
    "ValueError().__class__ = KeyError": "TypeError",
    "2**70 % 7": "OverflowError",
    "1 << 63": "OverflowError",
    "9223372036854775808": "OverflowError",
    "-(-(2**62) * 2)": "OverflowError",
    "abs(-(2**62) * 2)": "OverflowError",
    "-(2**62) * 2 // -1": "OverflowError",
    "int(1e19)": "OverflowError",
    "int(tensor(1e19))": "OverflowError",
    "int('9' * 30)": "OverflowError",
    "int.from_bytes(b'a' * 9)": "OverflowError",
    "import math; math.factorial(21)": "OverflowError",
}

# Python goes past these limits.
LIMITS = {
    "[0] * (2**27 + 1)": "MemoryError",
    "'a' * (2**31 + 1)": "MemoryError",
    "format(1.0, '.2000000f')": "ValueError",
    "import copy; copy.copy(iter([1]))": "TypeError",
    "torch.save(iter([]), 'm.pt')": "PicklingError",
}

# Each fails on PyTorch too.
MISTAKES = {
    "import no_such_module": "ModuleNotFoundError",
    "import torch.no_such_module": "ModuleNotFoundError",
    "from torch import no_such_name": "ImportError",
    "no_such_name": "NameError",
    "torch.zeroes": "AttributeError",
    "x.no_such_method()": "AttributeError",
    "x.shape = (4,)": "AttributeError",
    "[].shape": "AttributeError",
    "x.to_sparse().view(4)": "NotImplementedError",
    "int(float('inf'))": "OverflowError",
    "2.0 ** 5000": "OverflowError",
    "(256).to_bytes(1)": "OverflowError",
    "len(range(-(2**62) * 2, 1))": "OverflowError",
    "[0] * 10**12": "MemoryError",
    "chr(-1)": "ValueError",
    "int[0]": "TypeError",
    "round(x)": "TypeError",
    "import copy; copy.copy(i for i in [1])": "TypeError",
    "del x.tag": "AttributeError",
    "torch.save(lambda: 0, 'm.pt')": "PicklingError",
}

SETUP = "x = ones(2, 2, requires_grad=True)\n"


class MissingFeatures(ProgramTest):
    def test_none_can_be_caught(self):
        for code, shown in {**MISSING, **LIMITS}.items():
            with self.subTest(code):
                script = f"{SETUP}try: {code}\nexcept Exception: print('caught')"
                output, errors = self.tensorsh("-c", script, status=1)
                self.assertEqual(output, "")
                self.assertRegex(errors, rf"\A<string>:2:\d+: error: {shown}: ")
                self.assertTrue(code in LIMITS or "leaves out" in errors, errors)

    def test_a_mistake_can_be_caught(self):
        script = "".join(
            f"try: {code}\nexcept Exception as error: print(type(error).__name__)\n"
            for code in MISTAKES
        )
        self.assertEqual(self.tensorsh("-c", SETUP + script)[0].split(), list(MISTAKES.values()))

    def test_an_attribute_that_was_set_can_be_deleted(self):
        setup = "from collections import OrderedDict; d = OrderedDict(); d.tag = 1; "
        self.tensorsh("-c", setup + "del d.tag; assert not hasattr(d, 'tag')")

    def test_no_handler_or_jump_stops_one(self):
        for rest in [
            "except: pass",
            "except BaseException: pass",
            "except (ImportError, ModuleNotFoundError): pass",
            "finally: return",
            "finally: continue",
            "finally: 1 / 0",
            "finally: exit(0)",
        ]:
            with self.subTest(rest):
                body = textwrap.indent(f"try: import scipy; scipy\n{rest}", "  ")
                script = f"def f():\n for i in [1]:\n{body}\ntry: f()\nexcept: pass"
                errors = self.tensorsh("-c", script, status=1)[1]
                self.assertIn("leaves out the module 'scipy'", errors)

    def test_no_context_manager_swallows_one(self):
        manager = "class Quiet:\n def __enter__(s): pass\n def __exit__(s, *error): return True\n"
        self.tensorsh("-c", manager + "with Quiet(): 1 / 0")
        self.tensorsh("-c", manager + "with Quiet(): torch.fft", status=1)

    def test_an_unused_import_costs_nothing(self):
        script = "import scipy as sp, my_project.data\nfrom torch import fft\ndel sp; print(1)"
        self.assertEqual(self.tensorsh("-c", script), ("1\n", ""))

    def test_cleanup_still_runs(self):
        script = "try:\n with torch.no_grad(): torch.fft\nfinally: print(torch.is_grad_enabled())"
        self.assertEqual(self.tensorsh("-c", script, status=1)[0], "True\n")

    def test_probing(self):
        script = SETUP + "print(hasattr(x, 'svd'), hasattr(torch, 'fft'), getattr(x, '_tag', 3))"
        self.assertEqual(self.tensorsh("-c", script), ("False False 3\n", ""))


if __name__ == "__main__":
    unittest.main()
