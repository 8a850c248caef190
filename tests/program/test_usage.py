"""The man page, the manual and the bash completion have each command and flag that --help has."""

import re
import subprocess
import unittest

from support import PATIENCE, ROOT, TENSORSH, ProgramTest

COMPLETE = """
    source "$1"; shift
    COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
    _tensorsh "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
"""
HELP_FLAGS = {"-h", "--help"}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


class UsageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        usage = self.tensorsh("--help")[0]
        listing = re.search(r"^Subcommands:\n(.*?)\n\n", usage, re.MULTILINE | re.DOTALL)[1]
        self.commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
        self.assertIn("watch", self.commands)
        self.flags = {name: flags_in(self.tensorsh(name, "--help")[0]) for name in self.commands}
        self.flags[""] = flags_in(usage.partition("Options:")[2])

    def completions(self, *words):
        script = ROOT / "packaging/completion.bash"
        command = ["bash", "-c", COMPLETE, "bash", script, TENSORSH, *filter(None, words[:-1])]
        output = subprocess.check_output(
            [*command, words[-1]], cwd=self.folder, text=True, timeout=PATIENCE
        )
        return set(output.split())

    def test_the_man_page_has_an_entry_for_each_flag_under_its_command(self):
        page = (ROOT / "packaging/tensorsh.1.in").read_text("utf-8").replace("\\-", "-")
        parts = re.split(r"^\.S[HS] (.*)", page, flags=re.MULTILINE)
        sections = dict(zip(parts[1::2], parts[2::2], strict=True))
        for command, flags in self.flags.items():
            with self.subTest(command):
                section = sections[f"tensorsh {command}" if command else "OPTIONS"]
                entries = " ".join(re.findall(r"^\.TP\n(.*)", section, re.MULTILINE))
                self.assertEqual(flags_in(entries) - HELP_FLAGS, flags - HELP_FLAGS)

    def test_the_manual_names_each_flag(self):
        pages = {"watch": "watch.md", "inspect": "checkpoints.md"}
        for command, flags in self.flags.items():
            with self.subTest(command):
                page = (ROOT / "docs" / pages.get(command, "shell.md")).read_text("utf-8")
                self.assertEqual(flags - HELP_FLAGS - flags_in(page), set())

    def test_bash_completes_each_command_and_flag(self):
        self.assertEqual(self.completions(""), set(self.commands))
        for command, flags in self.flags.items():
            with self.subTest(command):
                self.assertEqual(self.completions(command, "-"), flags)

    def test_bash_offers_watch_only_as_the_first_word(self):
        self.assertEqual(self.completions("--quiet", ""), set(self.commands) - {"watch"})

    def test_bash_takes_the_first_command_on_the_line(self):
        self.assertEqual(self.completions("test", "watch", "--u"), {"--update"})


if __name__ == "__main__":
    unittest.main()
