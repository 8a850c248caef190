"""Follow the reports' advice on random layouts, and check what they claim."""

import random
import re
import unittest

from support import ProgramTest

CASES = 60
SEPARATOR = "-- case"


def random_view(rng, base):
    """Code for a view of a tensor of 8 by 12, which may repeat elements."""
    first = rng.randrange(7)
    code = f"{base}[{first}:{rng.randint(first + 1, min(first + 3, 8))}, {rng.randrange(6)}:]"
    return code + rng.choice(
        [
            "",
            "[:, ::2]",
            ".t()",
            "[0]",
            "[:0]",
            f"[0].unfold(0, {rng.randint(2, 5)}, 1)",
            f"[0].expand({rng.randint(2, 20)}, -1)",
        ]
    )


def helps(report):
    """Each line of advice with the lines that continue it, as one."""
    found = re.findall(r"^help: .*(?:\n {6}.*)*", report, re.MULTILINE)
    return [re.sub(r"\n {6}(?! )", " ", text) for text in found]


class ReportAdvice(ProgramTest):
    def outputs(self, scripts):
        """Run the scripts as one, and return what each printed."""
        self.write("cases.tsc", "".join(f"print('{SEPARATOR}')\n{text}\n" for text in scripts))
        return self.tensorsh("--quiet", "cases.tsc")[0].split(f"{SEPARATOR}\n")[1:]

    def test_clones_free_the_storage_and_keep_the_values(self):
        rng = random.Random(1)
        cases = []
        for _ in range(CASES):
            names = rng.sample(["a", "b", "items[0]", "state['w']"], rng.randint(1, 2))
            wrap = rng.choice(["{}", "{}", "{}.detach()", "torch.nn.Parameter({})"])
            lines = ["a = b = None; items = [0]; state = {}; x = arange(96.0).view(8, 12)"]
            lines += [f"{name} = {wrap.format(random_view(rng, 'x'))}" for name in names]
            cases.append((names, "\n".join([*lines, "del x\n"])))
        questions = [rng.choice(["aliases()", f"aliases({names[0]})"]) for names, _ in cases]
        reports = self.outputs(s + q for (_, s), q in zip(cases, questions, strict=True))

        scripts, promises = [], []
        for (names, setup), report in zip(cases, reports, strict=True):
            for advice in helps(report):
                promise, *statements = advice.split("\n")
                promises.append(re.fullmatch(r"help: to keep only (\d+) B alive, run", promise)[1])
                tensors = f"[{', '.join(names)}]"
                state = f"[(t.tolist(), type(t), t.is_leaf) for t in {tensors}]"
                scripts.append(
                    f"{setup}before = {state}\n"
                    + "".join(f"{statement.strip()}\n" for statement in statements)
                    + f"assert before == {state}\n"
                    + f"assert all(t._base is None and t.grad_fn is None for t in {tensors})\n"
                    + f"print(sum(t.untyped_storage().nbytes() for t in {tensors}))"
                )
        self.assertEqual([text.strip() for text in self.outputs(scripts)], promises)
        self.assertLess(max(map(int, promises)), 96 * 4)
        self.assertTrue(CASES / 4 < len(promises) < CASES, len(promises))

    def test_no_clone_is_advised_where_it_would_not_help(self):
        setups = {
            "windows": "v = zeros(10_000)[:4000].unfold(0, 1000, 1)",
            "expanded": "v = zeros(100)[:2].expand(100, 2)",
            "too many bytes to count": "v = zeros(100)[:1].expand(2**62)",
            "tied": "v = zeros(100)[:4]; w = v[1:]",
            "two names": "v = w = zeros(100)[:4]",
            "held by a set": "v = zeros(100)[:4]; w = {v}",
            "held by a function": "v = zeros(100)[:4]; w = lambda t=v: t",
            "held by the graph": "v = zeros(100, requires_grad=True)[:4]",
            "a leaf that is a view": "v = zeros(100)[:4].requires_grad_()",
        }
        reports = self.outputs(
            f"w = None; {text}; aliases(); aliases(v)" for text in setups.values()
        )
        for kind, report in zip(setups, reports, strict=True):
            with self.subTest(kind):
                self.assertIn(" use ", report)
                self.assertEqual(helps(report), [])

    def test_no_assignment_is_advised_to_an_item_of_a_tuple(self):
        (report,) = self.outputs(["pair = (zeros(100)[:4],); aliases()"])
        advice = "help: to keep only 16 B alive, replace each of these tensors with its .clone()"
        self.assertEqual(helps(report), [advice])

    def test_saved_clones_store_what_inspect_promises(self):
        rng = random.Random(2)
        setups = []
        for _ in range(CASES):
            entries = (f"'{name}': {random_view(rng, rng.choice('xy'))}" for name in "abc")
            setups.append(f"x, y = zeros(8, 12), ones(8, 12); state = {{{', '.join(entries)}}}\n")
        save = "torch.save(state, 'state.pt'); inspect('state.pt', headers_only=True)"
        reports = self.outputs(setup + save for setup in setups)

        def stored(report):
            return int(re.search(r"float32 +(\d+) B", report)[1])

        scripts, promises = [], []
        for setup, report in zip(setups, reports, strict=True):
            for advice in helps(report.partition("save_file")[0]):
                after, before, names = re.fullmatch(
                    r"help: to store (\d+) B in place of (\d+) B, save the .clone\(\) of (.*)",
                    advice,
                ).groups()
                self.assertLess(int(after), int(before))
                promises.append(stored(report) - int(before) + int(after))
                follow = f"for k in {re.split(', | and ', names)}: state[k] = state[k].clone()\n"
                scripts.append(setup + follow + save)
        self.assertEqual([stored(report) for report in self.outputs(scripts)], promises)
        self.assertTrue(CASES / 4 < len(promises) < CASES, len(promises))

    def test_overlap_tells_which_writes_are_refused(self):
        rng = random.Random(3)

        def random_layout():
            strides = rng.choice([(3, 1), (3, 1), (1, 2), (0, 1), (1, 0), (1, 1), (6, 2)])
            return f"x.as_strided((2, 3), {strides}, {rng.choice([0, 0, 2, 12])})"

        attempts = (
            "for destination, source in ((a, b), (b, a)):\n"
            "    try: destination.add_(source); print('passed')\n"
            "    except RuntimeError: print('refused')"
        )
        pairs = [(random_layout(), rng.choice([random_layout()] * 3 + ["a"])) for _ in range(150)]
        claims = {
            "refuses most writes to either": ["refused", "refused"],
            "refuses most writes to a,": ["refused", "passed"],
            "refuses most writes to b,": ["passed", "refused"],
            "refuses most writes from one": ["refused", "refused"],
            "allows a write": ["passed", "passed"],
            "allows a pointwise write": ["passed", "passed"],
            "gives up": ["passed", "passed"],
        }
        seen = set()
        for report in self.outputs(
            f"x = zeros(24); a = {a}; b = {b}; overlap(a, b)\n{attempts}" for a, b in pairs
        ):
            words = report.split()
            (claim,) = (claim for claim in claims if claim in " ".join(words))
            self.assertEqual(words[-2:], claims[claim], report)
            seen.add(claim)
        self.assertEqual(seen, set(claims))


if __name__ == "__main__":
    unittest.main()
