"""A script gives the same result however an editor saved it, or a message that names the cause."""

import codecs
import subprocess
import textwrap
import unittest

from support import TENSORSH, ProgramTest

SCRIPT = '''\
def shift(rows):
    """Moves
    right."""
    for row in rows:
        if len(row) > 1:
            row[1:] = row[:-1].clone()  # A comment.

    return rows
x = arange(6).view(2,
                   3) + \\
    1
print(shift(x).tolist(), repr("""a
b"""))
'''
RESULT = "[[1, 1, 2], [4, 4, 5]] 'a\\nb'\n"

FORMS = {
    "CRLF": SCRIPT.replace("\n", "\r\n"),
    "CR": SCRIPT.replace("\n", "\r"),
    "mixed line ends": SCRIPT.replace(":\n", ":\r\n"),
    "byte-order mark": "\ufeff" + SCRIPT,
    "tabs": SCRIPT.replace("    ", "\t"),
    "no final newline": SCRIPT.rstrip(),
    "a last line of spaces": SCRIPT + "    ",
    "trailing blanks": SCRIPT.replace(":\n", ": \t\n").replace("\n\n", "\n      \n"),
    "page breaks": SCRIPT.replace("\nx =", "\n\f\nx ="),
    "shebang": "#!/usr/bin/env tensorsh\n# -*- coding: utf-8 -*-\n" + SCRIPT,
    "non-ASCII names": SCRIPT.replace("rows", "行列").replace("shift", "décalé_Δ"),
    "non-ASCII comments": SCRIPT.replace("A comment", "“größer”\u00a0→ 🙂"),
    "composed and decomposed": SCRIPT.replace("shift", "\u00e9", 1).replace("shift", "e\u0301"),
    "margin of spaces": textwrap.indent(SCRIPT, "      "),
    "margin of tabs": textwrap.indent(SCRIPT, "\t"),
    "all at once": "\ufeff" + textwrap.indent(SCRIPT, "\t").replace("\n", "\r\n").rstrip(),
}


class SavedScripts(ProgramTest):
    def run_bytes(self, data, status=0):
        (self.folder / "a.tsc").write_bytes(data)
        return self.tensorsh("a.tsc", status=status)

    def test_each_form_as_a_file_as_input_and_as_an_argument(self):
        for name, text in FORMS.items():
            with self.subTest(name):
                self.assertEqual(self.run_bytes(text.encode()), (RESULT, ""))
                self.assertEqual(self.tensorsh(stdin=text), (RESULT, ""))
                self.assertEqual(self.tensorsh("-c", text), (RESULT, ""))

    def test_errors_keep_their_place(self):
        errors = self.run_bytes("\ufeffé = 1\r\n\r\né + nothing\r\n".encode(), status=1)[1]
        self.assertTrue(errors.startswith("a.tsc:3:5: error: NameError"), errors)

    def test_a_shebang_makes_it_a_program(self):
        self.write("run", f"#!/usr/bin/env tensorsh\n{SCRIPT}")
        (self.folder / "run").chmod(0o755)
        (self.folder / "tensorsh").symlink_to(TENSORSH)
        env = self.env | {"PATH": str(self.folder)}
        self.assertEqual(subprocess.check_output(self.folder / "run", env=env, text=True), RESULT)

    def test_spaces_and_accents_in_the_path(self):
        self.env["LC_ALL"] = "C"
        self.write("my scripts/Café (2).tsc", SCRIPT)
        self.write("my scripts/Café (2).out", RESULT)
        self.assertEqual(self.tensorsh("my scripts/Café (2).tsc"), (RESULT, ""))
        self.assertEqual(self.tensorsh("test", "my scripts")[0], "1 passed, 0 failed\n")

    def test_what_cannot_be_read_is_named_before_anything_runs(self):
        for data, cause in [
            (f"{SCRIPT}print(“a”)".encode(), "a curly quote"),
            (f"{SCRIPT}print(‘a’)".encode(), "a curly quote"),  # noqa: RUF001
            (f"{SCRIPT}print('a’)".encode(), "a curly quote"),  # noqa: RUF001
            (f"{SCRIPT}x\u00a0= 1".encode(), "a no-break space"),
            (SCRIPT.replace("    ", "\u00a0" * 4).encode(), "a no-break space"),
            (f"{SCRIPT}x\u200b = 1".encode(), "an invisible character"),
            (f"{SCRIPT}x[\u22121]".encode(), "a typographic dash"),
            (codecs.BOM_UTF16_LE + SCRIPT.encode("utf-16-le"), "UTF-16"),
            (codecs.BOM_UTF16_BE + SCRIPT.encode("utf-16-be"), "UTF-16"),
            (SCRIPT.encode("utf-16-le"), "UTF-16"),
            (f"{SCRIPT}# café".encode("cp1252"), "save the script as UTF-8"),
        ]:
            with self.subTest(data[-20:]):
                output, errors = self.run_bytes(data, status=1)
                self.assertEqual(output, "")
                self.assertIn(cause, errors)


if __name__ == "__main__":
    unittest.main()
