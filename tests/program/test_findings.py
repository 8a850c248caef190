"""memory(), the warnings that follow elements, and the files that hold findings."""

import itertools
import json
import random
import re
import signal
import unittest
from xml.etree import ElementTree

from support import PATIENCE, ProgramTest


class ReportTest(ProgramTest):
    def report(self, script, *flags, status=0):
        self.write("a.tsc", script)
        self.output, _ = self.tensorsh(
            "--quiet", "--report", "r.json", *flags, "a.tsc", status=status
        )
        return json.loads(self.read("r.json"))


# Each keeps `{}` alive in its own way.
HOLDERS = [
    "{}",
    "[0, ({},)]",
    "dict(k={})",
    "set([{}])",
    "(lambda t: lambda: t)({})",
    "(lambda t={}: 0)",
    "{}.sum",
    "{}[1:]",
    "{}.untyped_storage()",
    "ValueError({})",
]


class Memory(ReportTest):
    def test_the_total_is_that_of_the_live_storages(self):
        for seed, device in itertools.product(range(10), ["cpu", "meta"]):
            rng = random.Random(seed)
            lines, held = [], {}  # For each variable, the bytes of its storages by their line.
            for number in range(1, 41):
                name, count = f"v{rng.randrange(8)}", rng.randint(2, 500)
                if held and rng.random() < 0.3:
                    others = rng.choices(sorted(held), k=2)
                    lines.append(f"{name} = [{', '.join(others)}]")
                    held[name] = held[others[0]] | held[others[1]]
                elif rng.random() < 0.2:  # The leaf, exp's saved result, and the sum.
                    lines.append(f"{name} = ones({count}, requires_grad=True).exp().sum()")
                    held[name] = {number: 8 * count + 4}
                else:
                    lines.append(f"{name} = " + rng.choice(HOLDERS).format(f"(ones({count}) + 1)"))
                    held[name] = {number: 4 * count}
            with self.subTest(seed=seed, device=device):
                rows = self.report("\n".join(lines), "--device", device)["memory"]
                expected = {line: n for one in held.values() for line, n in one.items()}
                self.assertEqual({row["line"]: row["bytes"] for row in rows}, expected)
                self.assertEqual([row for row in rows if "iterator" in row["holders"]], [])

    def test_closures_that_call_each_other_are_followed_once(self):
        script = (
            "def make():\n    t = ones(5)\n"
            "    def ping(): return pong(t)\n    def pong(): return ping()\n"
            "    return lambda: ping\nf = make()"
        )
        self.assertEqual(self.report(script)["memory"][0]["holders"], "held by t in f")

    def test_following_the_advice_frees_the_memory(self):
        graph = (
            "w = ones(1, requires_grad=True); total = 0\n"
            "for i in range(9): total += (w * ones(1000)).sum(){}"
        )
        slices = "rows = [ones(50, 50)[0]{} for i in range(9)]"
        for script, fix in (graph, ".detach()"), (graph, ".item()"), (slices, ".clone()"):
            before = self.report(script.format(""))["memory"][0]
            self.assertIn(fix, before["help"])
            after = self.report(script.format(fix))["memory"][0]
            self.assertLess(after["bytes"] * 20, before["bytes"])
            self.assertEqual(after["help"], "")


def random_view(rng):
    """Code for a view of x, of 6 by 8, and the offsets of its elements."""
    rows, columns = (
        range(start := rng.randrange(n), rng.randint(start + 1, n), rng.randint(1, 3))
        for n in (6, 8)
    )
    code = "x[" + ", ".join(f"{cut.start}:{cut.stop}:{cut.step}" for cut in (rows, columns)) + "]"
    return code, [[8 * row + column for column in columns] for row in rows]


def random_write(rng):
    """A statement, and the offsets that it writes."""
    view, rows = random_view(rng)
    picked = rng.choices(range(len(rows)), k=2)
    return rng.choice(
        [
            (f"{view} = 1", itertools.chain(*rows)),
            (f"{view}.t().normal_()", itertools.chain(*rows)),
            (f"torch.neg(ones_like({view}), out={view})", itertools.chain(*rows)),
            (f"{view}[{picked}] = 2.0", rows[picked[0]] + rows[picked[1]]),
            (f"{view}.masked_fill_(arange({len(rows[0])}) == 0, 3)", [row[0] for row in rows]),
        ]
    )


class Uninitialized(ReportTest):
    def test_it_warns_of_exactly_the_reads_of_unwritten_elements(self):
        lines, expected = [], set()
        for seed in range(150):
            rng = random.Random(seed)
            lines.append("x = empty(6, 8)")
            written = set()
            for _ in range(12):
                statement, offsets = random_write(rng)
                lines.append(statement)
                written.update(offsets)
                if rng.random() < 0.1:
                    kept = rng.randrange(48)
                    lines.append(f"x.untyped_storage().resize_({4 * kept}).resize_(192)")
                    written &= set(range(kept))
                view, rows = random_view(rng)
                lines.append(rng.choice(["{}.sum()", "{} * 2", "{0} @ {0}.t()"]).format(view))
                if not written.issuperset(itertools.chain(*rows)):
                    expected.add(len(lines))
        found = self.report("\n".join(lines))["diagnostics"]
        self.assertEqual({one["tag"] for one in found}, {"uninitialized"})
        self.assertEqual({one["line"] for one in found}, expected)

    def test_a_write_too_scattered_to_follow_never_leads_to_a_warning(self):
        script = (
            "x = empty(9000, 2); x[:, 0] = 1; x[:, 0].sum()\n"
            "y = empty(20000)\n"
            "for i in range(0, 20000, 2): y[i] = 1\n"
            "y[::2].sum()\n"
            "z = empty(9000); z[arange(4000)] = 1.0; z[:4000].sum()"
        )
        self.assertEqual(self.report(script)["diagnostics"], [])


class RepeatedIndex(ReportTest):
    def test_the_advice_keeps_every_update(self):
        for update, expected in [
            ("t[[0, 0, 1]] += 1", [[2, 2], [1, 1]]),
            ("t[tensor([1, -1])] -= tensor([[1, 2], [3, 4]])", [[0, 0], [-4, -6]]),
            ("t[[0, 0], tensor([1, 1])] += 2 + 1", [[0, 6], [0, 0]]),
        ]:
            (found,) = self.report(f"t = zeros(2, 2)\n{update}")["diagnostics"]
            mended = re.search(r"write (.*)", found["help"])[1]
            report = self.report(f"t = zeros(2, 2)\n{mended}\nprint(t.tolist())")
            self.assertEqual((report["diagnostics"], json.loads(self.output)), ([], expected))


class JsonReport(ReportTest):
    def test_an_error_names_the_lines_of_its_explanation(self):
        script = (
            "def f(t):\n    return t * t\n"
            "x = ones(2, requires_grad=True) + 1\ny = f(x)\nx += 1\ny.sum().backward()"
        )
        (error,) = self.report(script, status=1)["diagnostics"]
        self.assertEqual(
            [error[key] for key in ["severity", "class", "file", "line", "column"]],
            ["error", "RuntimeError", "a.tsc", 6, 1],
        )
        related = [(place["line"], place["role"]) for place in error["related"]]
        self.assertEqual(related, [(2, "saved"), (4, "caller"), (5, "changed")])
        self.assertIn("clone", error["help"])
        self.assertNotIn("help:", error["message"])

    def test_it_is_written_however_the_script_ends(self):
        start = "for i in range(3): ones(2, 3).t().reshape(6)\n"
        for ending, status in ("", 0), ("exit(3)", 3), ("raise ValueError('<\\x1b\">')", 1):
            (copy,) = self.report(start + ending, status=status)["copies"]
            self.assertEqual((copy["operation"], copy["count"], copy["bytes"]), ("reshape", 3, 72))
        self.assertEqual(self.report("x = (", status=1)["diagnostics"][0]["class"], "SyntaxError")

    def test_it_is_written_after_a_signal(self):
        script = "x = ones(5); empty(1).sum()\nwhile True: pass"
        for number, status in (signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM):
            child = self.start("--report", f"{number}.json", "-c", script)
            child.stderr.readline()
            for _ in range(2 if number == signal.SIGTERM else 1):  # As `timeout` does.
                child.send_signal(number)
            child.communicate(timeout=PATIENCE)
            self.assertEqual(child.returncode, status)
            self.assertEqual(json.loads(self.read(f"{number}.json"))["memory"][0]["bytes"], 20)

    def test_a_script_is_not_taken_for_the_file_to_write(self):
        self.write("a.tsc", "assert True")
        for arguments in ["--report", "a.tsc"], ["test", "--junit", "a.tsc", "."]:
            self.assertIn("takes the file to write", self.tensorsh(*arguments, status=2)[1])
        self.assertEqual(self.read("a.tsc"), "assert True")


class Junit(ProgramTest):
    def test_each_script_is_a_case_and_text_stays_text(self):
        self.write("t/good.tsc", "assert True")
        self.write('t/<b&"d>.tsc', "print('</failure>]]>\\x1b\\uffff')")
        self.write('t/<b&"d>.out', "other\n")
        self.tensorsh("test", "--color", "always", "--junit", "r.xml", "t", status=1)
        suite = ElementTree.fromstring(self.read("r.xml")).find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("2", "1"))
        failures = {case.get("name"): case.findtext("failure") for case in suite}
        self.assertIsNone(failures["good"])
        self.assertIn("+</failure>]]>", failures['<b&"d>'])


if __name__ == "__main__":
    unittest.main()
