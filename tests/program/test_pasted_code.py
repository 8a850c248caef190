"""Pasted text runs all of its code and none of its output, or says what it skipped."""

import json
import re
import unittest

from support import ProgramTest

# Each prints 2, and nothing else.
PASTES = {
    "a prompt on its own line": "In [1]:\nx = 1\nx += 1\n\nIn [2]:\nx\nOut[2]:\n2\n",
    "a web page's prompts": "In\u00a0[\u00a0]:\nx = 1\nIn [*]: \nprint(x + 1)\n2\n",
    "a cell with a block": "In [1]:\ndef f(a):\n    b = a\n\n    return b + 1\nprint(f(1))\n2\n",
    "a cell of constants": "In [1]:\n1 + 1\nOut[1]: 2\n",
    "code after a cell's print": "In [1]:\nprint(end='')\nx = 2\nx\n",
    "a cell that starts at its prompt": "In [1]: x = 1\n        x += 1\nIn [2]: x\nOut[2]: 2\n",
    "an augmented assignment": ">>> x = 1\nx += 1\n>>> x\n2\n",
    "an assignment": ">>> x = 1\nx = 2\n>>> x\n2\n",
    "a method": ">>> x = ones(1).int()\n_ = x.add_(1)\n>>> x.item()\n2\n",
    "a call": ">>> x = [1]\nx.append(1)\n>>> len(x)\n2\n",
    "a print": ">>> x = 2\nprint(x)\n2\n",
    "a name": ">>> x = 2\nx\n2\n",
    "an import": ">>> x = 2.5\nimport math\n>>> math.floor(x)\n2\n",
    "a loop": ">>> x = 0\nfor i in (1, 2):\n    if i:\n        x += 1\n\n>>> x\n",
    "a long call": ">>> x = 0\nx = max(1,\n2)\n>>> x\n",
    "a body": ">>> x = 0\n>>> if x:\n    x = 1\nelse:\n    x = 2\n>>> x\n",
    "an aligned body": ">>> if 0:\n        x = 1\n    else:\n        x = 2\n    x\n",
    "a class": ">>> class A:\n...     def f(self):\n...         return 2\n... \n>>> A().f()\n2\n",
    "a class without dots": ">>> class A:\n    x = 1\n\n    y = 2\n>>> A.y\n2\n",
    "a decorator": ">>> @lambda f: f()\n... def x():\n...     return 2\n...\n>>> x\n2\n",
    "a decorator without dots": ">>> @lambda f: f()\ndef x():\n    return 2\n>>> x\n2\n",
    "a decorator at two prompts": ">>> @lambda f: f()\n>>> def x(): return 2\n>>> x\n2\n",
    "a decorator in a cell": "In [1]: @lambda f: f()\n   ...: def x(): return 2\nIn [2]: x\n",
    "a decorator after output": ">>> x = 1\n@lambda f: f()\ndef x(): return 2\n>>> x\n2\n",
    "a backslash": ">>> x = 1 + \\\n1\n>>> x\n",
    "short prompts": ">> x = (8\n... >> 2)\n>> x\n2\n",
    "one short prompt": ">>> x = 1\n>> x += 1\n>>> x\n2\n",
    "a shift on its own line": ">>> (8\n>> 2)\n2\n",
    "a shell's prompt": "$ python\nPython 3.13.1\n>>> 2\n2\n",
    "a fence": "```python\nx = 2\nx\n```\n",
    "a fence without a label": "```\n1 + 1\n```",
    "tildes": "~~~py\n1 + 1\n~~~\n",
    "only the opening fence": "```py\n1 + 1\n",
    "only the closing fence": "1 + 1\n```\n",
    "a fenced transcript": "```console\n>>> x = 2\n>>> x\n2\n```\n",
    "a bug report": (
        "### Describe the bug\n\nIt doesn't add up (see below):\n\n```Python\nx = 1\n```\n"
        "1. Then:\n\n   ```\n   x += 1\n   print(x)\n   ```\n\nOutput:\n```\ntensor(2)\n```\n"
        "### Versions\nPyTorch version: 2.14.1\nIs CUDA available: False\ncc @someone\n"
    ),
    "code between fences": "```py\nx = 1\n```\nx += 1\n```py\nx\n```\n",
    "a fence in a string": "s = '''\n```\n```\n'''\ns.count('```')\n",
    "operators that start a line": "print((5\n%abs(3)) * (1\n!= 0))\n",
}

# The code of a transcript, and the output that it shows.
OUTPUTS = [
    ("print('loss =', 0.5)", "loss = 0.5"),
    ("print('x += 1')", "x += 1"),
    ("print(f'{x=}')", "x=tensor([1., 1.])"),
    ("print(f'{x.sum() = }')", "x.sum() = tensor(2.)"),
    ("for i in (1, 2): print(f'step={i}')", "step=1\nstep=2"),
    ("print('x', x.tolist())", "x [1.0, 1.0]"),
    ("print('stride', x.stride())", "stride (1,)"),
    ("print('loss:', 1)", "loss: 1"),
    ("print('import this')", "import this"),
    ("print('a (')", "a ("),
    ("print(x.device)", "cpu"),
    ("print('x' + '.t() is a view')", "x.t() is a view"),
    ("print(1, KeyError.__name__, sep='\\n')", "1\nKeyError"),
    ("print(x.dtype, x.stride(), x)", "torch.float32 (1,) tensor([1., 1.])"),
    ("print(x.dtype, x.shape, sep='\\n')", "torch.float32\ntorch.Size([2])"),
    ("print([x.device])", "[device(type='cpu')]"),
    ("print(-x, x / 0, sep='\\n')", "tensor([-1., -1.])\ntensor([inf, inf])"),
    ("print(x.max(0))", "torch.return_types.max(\nvalues=tensor(1.),\nindices=tensor(0))"),
    ("print(x.requires_grad_() * 2)", "tensor([2., 2.], grad_fn=<MulBackward0>)"),
    ("print(torch.nn.Parameter(x))", "Parameter containing:\ntensor([1., 1.], requires_grad=True)"),
]
PRELUDE = ">>> x = tensor = torch.ones(2); device = cpu = 0\n"


def notebook(*cells):
    cells = [{"cell_type": kind, "source": source, "outputs": []} for kind, source in cells]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


class PastedCode(ProgramTest):
    def notes(self, errors):
        return re.findall(r"^\S*?:(\d+):\d+: note: ", errors, re.MULTILINE)

    def test_code_runs(self):
        for name, text in PASTES.items():
            with self.subTest(name):
                self.assertEqual(self.tensorsh(stdin=text), ("2\n", ""))

    def test_as_saved_on_windows(self):
        text = "\ufeff" + PASTES["a bug report"].replace("\n", "\r\n")
        self.assertEqual(self.tensorsh(stdin=text), ("2\n", ""))

    def test_output_does_not_run(self):
        for code, output in OUTPUTS:
            with self.subTest(code):
                text = f"{PRELUDE}>>> {code}\n{output}\nprint(len(x))\n"
                self.assertEqual(self.tensorsh(stdin=text), (f"{output}\n2\n", ""))

    def test_code_that_a_warning_quotes_does_not_run(self):
        text = ">>> x = 1\na.py:1: UserWarning: old (see n=1)\n  x += 5\nx += 1\n>>> x\n"
        self.assertEqual(self.tensorsh(stdin=text), ("2\n", ""))

    def test_a_line_that_may_be_either_gets_a_note(self):
        for text in [
            ">>> x = 1; print('x', '=', 5)\nx = 5\n>>> x\n",
            ">>> x = 1; print('x = 5')\nx = 5\nend>>> x = 2\n>>> x\n",
            ">>> x = 1; print('x =', 5)\nx = 5\nx = 6\n>>> x\n",
            ">>> x = 1; print('x = 5')\nx = 5\nx = 2j\n>>> x\n",
            ">>> x = 1; print('x = 5')\nx = 5\nasync def f():\n    x = 2\n>>> x\n",
        ]:
            with self.subTest(text):
                output, errors = self.tensorsh(stdin=text)
                self.assertEqual(output, "x = 5\n1\n")
                self.assertEqual(len(self.notes(errors)), 1, errors)

    def test_a_mistake_in_a_cell_is_an_error(self):
        errors = self.tensorsh(stdin="In [1]:\nx = 1\ny = = 2\n", status=1)[1]
        self.assertIn("<stdin>:3:5: error: SyntaxError", errors)

    def test_another_language_gets_a_note(self):
        output, errors = self.tensorsh(stdin="```sh\npip install torch\n```\n```py\n2\n```\n")
        self.assertEqual((output, self.notes(errors)), ("2\n", ["2"]))

    def test_ipython_commands_get_a_note(self):
        script = "!pip install a \\\n  it's\n%matplotlib inline\nif 1:\n    ! ls\n2\n"
        transcript = "%%time\n>>> x = 2\n!ls\n>>> %timeit x\n1 ns per loop\n>>> x\n"
        for text, lines in [(script, ["1", "3", "5"]), (transcript, ["1", "3", "4"])]:
            with self.subTest(text):
                output, errors = self.tensorsh("--strict", stdin=text)
                self.assertEqual((output, self.notes(errors)), ("2\n", lines))


class Notebooks(ProgramTest):
    def test_code_cells_run_in_order(self):
        text = notebook(
            ("markdown", ["x = 5"]),
            ("code", ["%%time\n", "x = 1\n", "x += 1"]),
            ("code", "%%bash\nx=7"),
            ("code", []),
            ("raw", "x = 6"),
            ("code", "x"),
        )
        self.write("a.ipynb", "\ufeff" + text)
        output, errors = self.tensorsh("a.ipynb")
        self.assertEqual(output, "2\n")
        self.assertEqual(re.findall(r"a.ipynb\[cell (\d)\]:1:1: note", errors), ["2", "3"])
        self.assertEqual(self.tensorsh(stdin=text)[0], "2\n")

    def test_an_error_names_its_cell_and_ends_the_run(self):
        self.write("a.ipynb", notebook(("code", "1"), ("code", "2\n1 / 0"), ("code", "3")))
        output, errors = self.tensorsh("a.ipynb", status=1)
        self.assertEqual(output, "1\n2\n")
        self.assertTrue(errors.startswith("a.ipynb[cell 2]:2:1: error: ZeroDivisionError"), errors)

    def test_a_damaged_notebook_runs_nothing(self):
        sound = notebook(("code", "1"))
        for text in ["", "[]", sound[:-9], '{"worksheets": []}', notebook(("code", [1]))]:
            with self.subTest(text):
                self.write("a.ipynb", text)
                output, errors = self.tensorsh("a.ipynb", status=2)
                self.assertEqual(output, "")
                self.assertIn("cannot read 'a.ipynb'", errors)


if __name__ == "__main__":
    unittest.main()
