import stat
import unittest

from support import ProgramTest, Terminal

CTRL_C, CTRL_D, CTRL_R, UP = "\x03", "\x04", "\x12", "\x1b[A"
MORE = "... "


class Repl(ProgramTest):
    def open(self, *args):
        terminal = Terminal(self, *args)
        terminal.prompt()
        return terminal

    def test_values_errors_and_line_numbers(self):
        repl = self.open()
        self.assertEqual(repl.enter("x = 20; x + 1"), "21\n")
        self.assertEqual(repl.enter(""), "")
        self.assertIn("<stdin>:2:1: error: NameError", repl.enter("nowhere"))
        self.assertIn("error: SyntaxError", repl.enter("x = = 1"))
        self.assertEqual(repl.enter("print(x)"), "20\n")
        self.assertEqual(repl.enter("_ * 2"), "42\n")
        repl.send(CTRL_D)
        self.assertEqual(repl.wait(), 0)

    def test_exit_gives_its_status(self):
        repl = self.open()
        repl.send("exit(4)\r")
        self.assertEqual(repl.wait(), 4)

    def test_blocks_and_tab_indents(self):
        repl = self.open()
        repl.enter("def f(a,", MORE)
        repl.enter("b):", MORE)
        repl.enter("\tif b:", MORE)
        repl.enter("\t\treturn a // (b - 1)", MORE)
        repl.enter("")
        self.assertEqual(repl.enter("f(6, 3)"), "3\n")
        error = repl.enter("f(6, 1)")
        self.assertIn("<stdin>:4:16: error: ZeroDivisionError", error)
        self.assertIn("called from <stdin>:6:1", error)

    def test_classes_and_decorators(self):
        repl = self.open()
        repl.enter("from dataclasses import dataclass")
        for line in "@dataclass", "class A:", "\tx: int", "\t@property", "\tdef y(self):":
            repl.enter(line, MORE)
        repl.enter("\t\treturn -self.x", MORE)
        repl.enter("")
        self.assertEqual(repl.enter("A(1), A(2).y"), "(A(x=1), -2)\n")

    def test_ctrl_c_drops_a_line_a_block_and_a_search(self):
        repl = self.open()
        repl.enter("x = 1")
        for keys, shown in [("x = 2", "x = 2"), ("if x:\r  x = 3", "x = 3"), (CTRL_R, "search")]:
            repl.send(keys)
            repl.expect(shown)
            repl.send(CTRL_C)
            repl.prompt()
            self.assertEqual(repl.enter("x"), "1\n")

    def test_ctrl_c_stops_a_statement_and_keeps_variables(self):
        repl = self.open()
        repl.enter("n = 0")
        repl.enter("while True:", MORE)
        repl.enter("\tn += 1", MORE)
        repl.enter("\tif n == 5: print('under', 'way')", MORE)
        repl.send("\r")
        repl.expect("under way")
        repl.send(CTRL_C)
        self.assertIn("KeyboardInterrupt", repl.prompt())
        self.assertEqual(repl.enter("n >= 5"), "True\n")

    def test_completion(self):
        repl = self.open()
        repl.enter("import math; größe_eins = [3]; f = lambda *, keyword_only: keyword_only")
        self.assertEqual(repl.enter("größ\t"), "[3]\n")
        self.assertEqual(repl.enter("1+math.sqr\t(4)"), "3.0\n")
        self.assertEqual(repl.enter("größe_eins.coun\t(3)"), "1\n")
        self.assertEqual(repl.enter("f(keyw\t7)"), "7\n")
        self.assertIn("größe_eins", repl.enter(":va\t"))
        self.write("some-script.tsc", "8")
        self.assertEqual(repl.enter(":lo\tsome-s\t"), "8\n")

    def test_completion_of_keywords_keys_and_paths(self):
        repl = self.open()
        self.assertEqual(repl.enter("ones(1, requires_g\tTru\t).requires_grad"), "True\n")
        repl.enter("saved = {'model': {'fc.weight': eye(2), 'fc.bias': [5]}}")
        self.assertEqual(repl.enter("saved['mo\t][\"fc.b\t].coun\t(5)"), "1\n")
        repl.enter("torch.save(7, 'epoch 1.pt')")
        self.assertEqual(repl.enter("torch.load('epo\t)"), "7\n")

    def test_exit_needs_no_brackets(self):
        repl = self.open()
        repl.enter("quit = 3")
        self.assertEqual(repl.enter("quit"), "3\n")
        repl.send("exit\r")
        self.assertEqual(repl.wait(), 0)

    def test_completion_runs_no_call(self):
        repl = self.open()
        repl.enter("items = [[1]]")
        repl.enter("items.pop().nothing\t\x15")  # Ctrl-U then clears the line.
        self.assertEqual(repl.enter("items"), "[[1]]\n")

    def test_paste(self):
        repl = self.open()
        self.assertEqual(repl.paste("def f():\n\ta = 1\n\n\treturn a\nf()"), "1\n")
        transcript = ">>> for i in (1, 2):\n...     print(i)\n...\n1\n2\n>>> i * 3\n6\n"
        self.assertEqual(repl.paste(transcript), "1\n2\n6\n")
        self.assertEqual(repl.paste("```python\nif i:\n    i += 1\n```"), "")
        self.assertEqual(repl.paste("In [1]:\ni\nOut[1]:\n3"), "3\n")
        self.write("a.ipynb", '{"cells": [{"cell_type": "code", "source": "i + 1"}]}')
        self.assertEqual(repl.enter(":load a.ipynb"), "4\n")

    def test_a_block_is_one_history_entry_after_a_restart(self):
        first = self.open()
        first.paste("for i in (1, 2):\n\n    print(i)\n\n")
        first.enter("0")
        first.send(CTRL_D)
        first.wait()
        self.assertTrue((self.folder / "state/tensorsh/history").is_file())
        second = self.open()
        second.enter(UP + UP, MORE)
        self.assertEqual(second.enter(""), "1\n2\n")

    def test_history_is_private(self):
        history = self.folder / "state/tensorsh/history"
        history.parent.mkdir(parents=True)
        self.open().enter("1")
        self.assertEqual(stat.S_IMODE(history.stat().st_mode), 0o600)
        history.chmod(0o644)
        self.assertEqual(self.open().enter(UP), "1\n")
        self.assertEqual(stat.S_IMODE(history.stat().st_mode), 0o600)

    def test_history_that_cannot_be_kept_is_said_once(self):
        self.write("state", "a file where the folder should be")
        repl = self.open()
        self.assertIn("history is not kept", repl.enter("1"))
        self.assertEqual(repl.enter("2"), "2\n")

    def test_save_writes_a_script_of_what_succeeded(self):
        repl = self.open()
        self.assertIn("nothing to save", repl.enter(":save a.tsc"))
        repl.enter("x = 2; 1 / 0; x = 3")
        repl.paste("  if x > 5:\n    x = 0\n  else:\n    x += 1\n  x * 2")
        repl.enter("_ + 1")
        self.assertEqual(repl.enter(":save a.tsc"), "saved 4 statements to a.tsc\n")
        self.assertEqual(self.tensorsh("a.tsc"), ("6\n7\n", ""))
        self.assertIn("cannot write 'no/a.tsc'", repl.enter(":save no/a.tsc"))

    def test_save_asks_before_replacing_other_work(self):
        self.write("a.tsc", "precious")
        repl = self.open()
        repl.enter("x = 1")
        for answer, contents in [("", "precious"), ("y", "x = 1\n")]:
            repl.enter(":save a.tsc", "replace 'a.tsc'? [y/N] ")
            repl.enter(answer)
            self.assertEqual(self.read("a.tsc"), contents)

    def test_save_asks_before_replacing_edits_to_its_own_file(self):
        repl = self.open()
        repl.enter("x = 1")
        repl.enter(":save a.tsc")
        repl.enter("x = 2")
        self.assertIn("saved 2 statements", repl.enter(":save ./a.tsc"))
        self.write("a.tsc", "x = 1\nx = 3\n")
        self.assertIn("has changed", repl.enter(":save a.tsc", "replace 'a.tsc'? [y/N] "))
        self.assertEqual(repl.enter(""), "not saved\n")
        self.assertEqual(self.read("a.tsc"), "x = 1\nx = 3\n")

    def test_save_lists_what_may_have_partly_run(self):
        repl = self.open()
        repl.enter("x = [0]")
        repl.enter("y = nowhere")
        repl.paste("for i in 1, 0:\n  x[0] += 1 // i\n\n")
        repl.enter("x.pop() / 0")
        repl.enter("a = x[0] = 1")
        self.assertEqual(
            repl.enter(":save a.tsc"),
            "saved 1 statement to a.tsc\n"
            "left out 3 statements that failed or stopped, and may have partly run:\n"
            "  <stdin>:3: for i in 1, 0: …\n"
            "  <stdin>:5: x.pop() / 0\n"
            "  <stdin>:6: a = x[0] = 1\n",
        )

    def test_functions_that_outlast_a_reset_can_be_collected(self):
        repl = self.open()
        # The collector cannot free a cycle through an autograd graph.
        repl.enter("kept = []; t = ones(1, requires_grad=True); t.kept = kept")
        repl.enter("kept += [t * t, lambda held=kept: 0, (kept for _ in kept)]")
        self.assertEqual(repl.enter(":reset"), "")
        self.assertEqual(repl.enter("import gc; print(gc.collect() >= 0)"), "True\n")

    def test_other_commands(self):
        repl = self.open()
        self.assertRegex(repl.enter(":time total = 1 + 2"), r"\Atook [\d.]+ [µm]?s\n\Z")
        self.assertTrue(repl.enter(":vars").startswith("total"))
        self.assertEqual(repl.enter(":reset"), "")
        self.assertEqual(repl.enter(":vars"), "no variables\n")
        self.assertIn(":trace on|off", repl.enter(":help"))
        self.assertEqual(repl.enter(":trace on"), "")
        self.assertIn("on or off, not 'maybe'", repl.enter(":trace maybe"))
        self.assertIn("did you mean ':load'?", repl.enter(":laod x"))
        self.assertIn("needs an argument", repl.enter(":load"))
        self.assertIn("cannot read 'x'", repl.enter(":load x"))

    def test_staying_after_a_script_that_fails(self):
        self.write("a.tsc", "x = 5\n1 / 0\n")
        self.assertEqual(self.open("-i", "a.tsc").enter("x"), "5\n")


if __name__ == "__main__":
    unittest.main()
