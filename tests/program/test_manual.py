"""The manual's transcripts are what the program prints today.

A transcript is a fenced block without a language that starts with a prompt. One at `>>> ` is a
fresh REPL. One at `$ ` is a series of shell commands, in which `cat NAME` makes the file that it
shows. UPDATE_MANUAL=1 writes the present output into the pages.
"""

import os
import re
import subprocess
import unittest
from pathlib import Path

from support import ESCAPES, PATIENCE, ROOT, TENSORSH, ProgramTest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PICTURES = {
    "draw.svg": ("x = arange(12).view(3, 4); left = x[:, 1:3]; right = x[:, 2:]", "x, left, right"),
    "draw_copy.svg": ("x = arange(6).view(2, 3); y = x.t().contiguous()", "x, y"),
    "draw_period.svg": ("q, k, v = empty(8, 512, 2304, device='meta').split(768, -1)", "q, k, v"),
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class ManualTest(ProgramTest):
    maxDiff = None

    def shell(self, command, stdin=""):
        path = f"{Path(TENSORSH).parent}{os.pathsep}{self.env['PATH']}"
        done = subprocess.run(
            command,
            shell=True,
            input=stdin,
            cwd=self.folder,
            env={**self.env, "PATH": path, "COLUMNS": "1000"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )
        self.assertIn(done.returncode, (0, 1), done.stdout)
        return done.stdout

    def replay_repl(self, transcript):
        typed = re.findall(r"^(?:>>>|\.\.\.)(?: |$)(.*)", transcript, re.MULTILINE)
        # Off a terminal, readline itself repeats each prompt and line.
        screen = ESCAPES.sub("", self.shell("tensorsh --stable -i", "\n".join(typed) + "\n"))
        _banner, *lines, _last_prompt = screen.rstrip().splitlines()
        return "".join(line.rstrip() + "\n" for line in lines)

    def replay_commands(self, transcript):
        replayed = ""
        for entry in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
            command, shown = entry.split("\n", 1)
            if command.startswith("cat "):
                self.write(command.removeprefix("cat "), shown)
            replayed += f"$ {command}\n{self.shell(command)}"
        return replayed

    def replay(self, block):
        language, text = block.groups()
        if language or not text.startswith((">>> ", "$ ")):
            return block[0]
        self.replayed += 1
        return f"```\n{(self.replay_commands if text[0] == '$' else self.replay_repl)(text)}```"

    def test_transcripts(self):
        self.replayed = 0
        for page in PAGES:
            with self.subTest(page.name):
                text = page.read_text("utf-8")
                fresh = FENCED.sub(self.replay, text)
                if fresh != text and os.environ.get("UPDATE_MANUAL"):
                    page.write_text(fresh, "utf-8")
                else:
                    self.assertEqual(text, fresh, "if the new output is right, run `make docs`")
        self.assertGreater(self.replayed, 0)

    def test_the_readme_quotes_its_excerpts_from_the_pages(self):
        pages = "".join(page.read_text("utf-8") for page in PAGES[1:])
        blocks = FENCED.findall(PAGES[0].read_text("utf-8"))
        excerpts = "".join(text for language, text in blocks if language == "text").splitlines()
        self.assertTrue(excerpts)
        self.assertEqual([line for line in excerpts if line.removesuffix("…") not in pages], [])

    def test_the_pictures_are_what_draw_writes(self):
        for name, (setup, tensors) in PICTURES.items():
            with self.subTest(name):
                self.tensorsh("-c", f"{setup}; draw({tensors}, file='{name}')")
                picture = ROOT / "docs/images" / name
                if os.environ.get("UPDATE_MANUAL"):
                    picture.write_text(self.read(name), "utf-8")
                self.assertEqual(picture.read_text("utf-8"), self.read(name))

    def test_links(self):
        for page in PAGES:
            prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text("utf-8")))
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))


if __name__ == "__main__":
    unittest.main()
