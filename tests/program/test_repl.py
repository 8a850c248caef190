import stat
import unittest

from support import ProgramTest, Terminal

CTRL_C, CTRL_D, CTRL_E, CTRL_R, CTRL_U, CTRL_X = "\x03\x04\x05\x12\x15\x18"
UP, DOWN, BACKSPACE, ALT_ENTER = "\x1b[A", "\x1b[B", "\x7f", "\x1b"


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
        repl.continue_block("def f(a,")
        repl.continue_block("b):")
        repl.continue_block("\tif b:")
        repl.continue_block("\t\treturn a // (b - 1)")
        repl.enter("")
        self.assertEqual(repl.enter("f(6, 3)"), "3\n")
        error = repl.enter("f(6, 1)")
        self.assertIn("<stdin>:4:16: error: ZeroDivisionError", error)
        self.assertIn("called from <stdin>:6:1", error)

    def test_a_block_indents_by_itself(self):
        repl = self.open()
        lines = ["def f(n):", "for i in range(n):", "if i:", "return [i,", "n]", "else:", "n += 1"]
        for line in [*lines, BACKSPACE * 2 + "return 'empty'"]:
            repl.continue_block(line)
        repl.enter("")
        self.assertEqual(
            repl.enter(":history"),
            "1  def f(n):\n"
            "2      for i in range(n):\n"
            "3          if i:\n"
            "4              return [i,\n"
            "5              n]\n"
            "6          else:\n"
            "7              n += 1\n"
            "8      return 'empty'\n",
        )

    def test_a_paste_that_is_not_marked_keeps_its_own_indents(self):
        repl = self.open()
        block = "if 0:\r  if 1:\r    print('a')\relse:\r  print('b')\rprint('c')"
        self.assertEqual(repl.enter(block), "b\nc\n")

    def test_arrows_move_within_a_recalled_block(self):
        repl = self.open()
        repl.enter("7")
        repl.enter("for i in 1, 2:\rprint(i)\rprint('é')\r")
        self.assertEqual(
            repl.enter(UP * 3 + CTRL_E + BACKSPACE * 2 + "3:" + ALT_ENTER), "1\né\n3\né\n"
        )
        self.assertEqual(
            repl.enter(UP * 3 + DOWN + CTRL_E + CTRL_U + "\tpass" + ALT_ENTER), "é\né\n"
        )
        self.assertEqual(repl.enter(UP * 10), "7\n")

    def test_a_cancelled_block_is_shown_as_typed_and_can_be_recalled(self):
        repl = self.open()
        repl.send("if 1:\rprint(40 + 2)")
        repl.expect(r"2\)")
        repl.send(CTRL_C)
        self.assertNotIn("...", repl.prompt())
        self.assertEqual(repl.enter(UP + "\r"), "42\n")

    def test_ctrl_d_ends_a_block(self):
        repl = self.open()
        repl.continue_block("if 1:")
        repl.continue_block("print('ran', 1 + 1)")
        repl.send(CTRL_D)
        self.assertIn("ran 2\n", repl.prompt())

    def test_edit_runs_what_the_editor_saved(self):
        self.env["EDITOR"] = "sed -i s/1/2/"
        repl = self.open()
        repl.enter("x = 10")
        repl.enter("if x:\rprint(x + 1)\r")
        self.assertEqual(repl.enter(":edit"), ">>> if x:\n...     print(x + 2)\n12\n")
        self.assertEqual(repl.enter(":edit"), "nothing was changed, so nothing was run\n")
        self.assertEqual(repl.enter(":edit 1"), ">>> x = 20\n")
        self.assertIn("there is no line '7'", repl.enter(":edit 7"))
        repl.send("x + 1" + CTRL_X + CTRL_E)
        self.assertIn(">>> x + 2\n22\n", repl.prompt())

    def test_an_editor_that_fails_runs_nothing(self):
        self.env["EDITOR"] = "false"
        repl = self.open()
        self.assertIn("the editor 'false' ended with status 1", repl.enter(":edit"))

    def test_a_question_mark_asks_for_help(self):
        repl = self.open()
        repl.enter("x = ones(2, 3)")
        repl.enter('def f(a, b=1):\r"Adds."\r')
        self.assertEqual(repl.enter("x.view?"), repl.enter("help('view')"))
        self.assertEqual(repl.enter("?x.T"), repl.enter("help('T')"))
        self.assertEqual(repl.enter("x?"), repl.enter("info(x)"))
        self.assertEqual(repl.enter("f??"), "f\n  keywords: a, b\n  Adds.\n")
        self.assertIn("did you mean 'reshape'?", repl.enter("x.reshap?"))
        self.assertEqual(repl.enter("1  # Why?"), "1\n")

    def test_only_long_help_is_paged(self):
        self.env["PAGER"] = "sed 's/^/paged /'"
        repl = self.open()
        self.assertTrue(repl.enter("help()").startswith("paged tensorsh runs"))
        self.assertNotIn("paged", repl.enter("help('views')"))
        self.env["PAGER"] = "no-such-pager"
        self.assertIn("Ask about tensors", self.open().enter("help()"))

    def test_the_examples_of_ideas_are_true_and_fit_a_screen(self):
        for idea in "strides", "views", "versions", "watch":
            lines = self.tensorsh("-c", f"help('{idea}')")[0].splitlines()
            self.assertLess(len(lines), 24)
            example = [line[2:] for line in lines if line.startswith("  ") and "$" not in line]
            code = "\n".join(line[4:] for line in example if line.startswith(">>> "))
            shown = "".join(line + "\n" for line in example if not line.startswith(">>> "))
            self.assertEqual(self.tensorsh("-c", code), (shown, ""))

    def test_completion_follows_objects_and_modules(self):
        repl = self.open()
        repl.enter("net = nn.Sequential(nn.ReLU(), nn.Linear(2, 3)); pair = (1, net)")
        self.assertEqual(repl.enter("pair[1][-1].out_f\t"), "3\n")
        self.assertEqual(repl.enter("net[1].wei\t.shap\t[0]"), "3\n")
        self.assertEqual(repl.enter("torch.nn.funct\t.leaky_relu_.__name__"), "'leaky_relu_'\n")

    def test_classes_and_decorators(self):
        repl = self.open()
        repl.enter("from dataclasses import dataclass")
        for line in "@dataclass", "class A:", "\tx: int", "\t@property", "\tdef y(self):":
            repl.continue_block(line)
        repl.continue_block("\t\treturn -self.x")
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
        repl.continue_block("while True:")
        repl.continue_block("\tn += 1")
        repl.continue_block("\tif n == 5: print('under', 'way')")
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
        second.continue_block(UP + UP)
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
