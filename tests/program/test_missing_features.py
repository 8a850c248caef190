"""What tensorsh leaves out ends a script, as any handler would run where PyTorch runs none."""

import textwrap
import unittest

from support import ProgramTest

# Each works on PyTorch. The class is the one that the diagnostic names.
MISSING = {
    "import numpy": "ModuleNotFoundError",
    "import os.path": "ModuleNotFoundError",
    "import torch.nn.functional": "ModuleNotFoundError",
    "import safetensors.numpy": "ModuleNotFoundError",
    "from torch import fft": "ImportError",
    "from collections import deque": "ImportError",
    "einsum": "NameError",
    "open": "NameError",
    "torch.linalg": "AttributeError",
    "torch._C": "AttributeError",
    "torch.nn.Linear": "AttributeError",
    "torch.Tensor.numpy": "AttributeError",
    "x.median()": "AttributeError",
    "x.__len__()": "AttributeError",
    "getattr(x, 'is_nested', None)": "AttributeError",
    "x.untyped_storage().is_shared()": "AttributeError",
    "(x * 2).grad_fn.register_hook": "AttributeError",
    "'a'.translate({})": "AttributeError",
    "float.fromhex": "AttributeError",
    "'{0.mH}'.format(x)": "AttributeError",
    "sum(t.median() for t in [x])": "AttributeError",
    "x.untyped_storage()[:2]": "NotImplementedError",
    "x.sum().backward(create_graph=True)": "NotImplementedError",
    "x.norm('nuc')": "NotImplementedError",
    "x.gather(0, tensor([[0]]), sparse_grad=True)": "NotImplementedError",
    "x.to_sparse().abs()": "NotImplementedError",
    "(-8) ** 0.5": "ValueError",
    "'a'.encode('latin-1')": "LookupError",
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
}

SETUP = "x = ones(2, 2, requires_grad=True)\n"


class MissingFeatures(ProgramTest):
    def test_none_can_be_caught(self):
        for code, shown in MISSING.items():
            with self.subTest(code):
                script = f"{SETUP}try: {code}\nexcept Exception: print('caught')"
                output, errors = self.tensorsh("-c", script, status=1)
                self.assertEqual(output, "")
                self.assertRegex(errors, rf"(?s)\A<string>:2:\d+: error: {shown}: .*leaves out")

    def test_a_mistake_can_be_caught(self):
        script = "".join(
            f"try: {code}\nexcept Exception as error: print(type(error).__name__)\n"
            for code in MISTAKES
        )
        self.assertEqual(self.tensorsh("-c", SETUP + script)[0].split(), list(MISTAKES.values()))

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
                body = textwrap.indent(f"try: import numpy\n{rest}", "  ")
                script = f"def f():\n for i in [1]:\n{body}\ntry: f()\nexcept: pass"
                errors = self.tensorsh("-c", script, status=1)[1]
                self.assertIn("leaves out the module 'numpy'", errors)

    def test_cleanup_still_runs(self):
        script = "try:\n with torch.no_grad(): torch.fft\nfinally: print(torch.is_grad_enabled())"
        self.assertEqual(self.tensorsh("-c", script, status=1)[0], "True\n")

    def test_probing(self):
        script = SETUP + "print(hasattr(x, 'numpy'), hasattr(torch, 'fft'), getattr(x, '_tag', 3))"
        self.assertEqual(self.tensorsh("-c", script), ("False False 3\n", ""))


if __name__ == "__main__":
    unittest.main()
