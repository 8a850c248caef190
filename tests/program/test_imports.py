"""A script imports the files beside it."""

import unittest

from support import ProgramTest


class Imports(ProgramTest):
    def run_main(self, script, status=0, **files):
        """The script is not in the current folder, which must play no part."""
        for name, text in {"main": script, **files}.items():
            self.write(f"project/{name}.py", text)
        return self.tensorsh("--quiet", "project/main.py", status=status)

    def test_a_module_runs_once_under_its_own_name(self):
        self.write("project/other.tsc", "print(__name__)\nx = ones(1)")
        script = "import other\nfrom other import x\nprint(x is other.x, __name__)"
        self.assertEqual(self.run_main(script), ("other\nTrue __main__\n", ""))

    def test_modules_keep_their_globals_apart(self):
        counter = "n = 0\n_hidden = 1\ndef bump():\n    global n\n    n += 1"
        script = "from counter import *\nimport counter\nbump()\nprint(n, counter.n)\n_hidden"
        output, errors = self.run_main(script, status=1, counter=counter)
        self.assertEqual(output, "0 1\n")
        self.assertIn("NameError", errors)

    def test_packages(self):
        self.write("project/nets/__init__.py", "from nets.small import width")
        self.write("project/nets/small.tsc", "width = 3")
        self.write("project/nets/plain/large.py", "width = 9")
        script = "import nets\nfrom nets.plain import large\n"
        script += "print(nets.width, nets.small.width, large.width, large.__name__)"
        self.assertEqual(self.run_main(script)[0], "3 3 9 nets.plain.large\n")

    def test_circular_imports(self):
        files = {"a": "x = 1\nimport b\ny = 2", "b": "import a\ndef f(): return a.x + a.y"}
        self.assertEqual(self.run_main("import a, b\nprint(b.f())", **files)[0], "3\n")

    def test_a_circular_import_of_a_name_that_is_not_yet_set(self):
        errors = self.run_main("import a", status=1, a="import b\ny = 2", b="from a import y")[1]
        self.assertRegex(errors, r"\Aproject/b.py:1:\d+: error: ImportError")

    def test_an_error_names_the_file_and_the_import(self):
        for text, kind in ("x = 1\n1 / 0", "ZeroDivisionError"), ("x = 1\nx = = 1", "SyntaxError"):
            with self.subTest(kind):
                errors = self.run_main("\n\nimport bad", status=1, bad=text)[1]
                self.assertRegex(errors, rf"\Aproject/bad.py:2:\d+: error: {kind}")
                self.assertIn("project/main.py:3:", errors)

    def test_a_module_that_failed_runs_again(self):
        script = "for _ in 1, 2:\n    try: import bad\n    except KeyError: pass"
        self.assertEqual(self.run_main(script, bad="print('run')\n{}[0]")[0], "run\nrun\n")

    def test_a_warning_names_the_file(self):
        shift = "def shift(x):\n    x[:] += x.t()"
        script = "from helper import shift\nshift(ones(3, 4)[:, :3])"
        self.assertRegex(self.run_main(script, helper=shift)[1], r"\Aproject/helper.py:2:\d+: warn")

    def test_a_byte_order_mark_and_crlf(self):
        windows = "\ufeffclass A:\r\n    text = '''a\r\nb'''\r\n"
        script = "from windows import A\nprint(repr(A.text))"
        self.assertEqual(self.run_main(script, windows=windows)[0], "'a\\nb'\n")

    def test_a_scripts_warning_goes_to_standard_error(self):
        script = "import warnings\nfor _ in 1, 2: warnings.warn('careful')"
        self.assertEqual(self.run_main(script), ("", "UserWarning: careful\n"))


if __name__ == "__main__":
    unittest.main()
