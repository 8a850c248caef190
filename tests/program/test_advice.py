"""Following a `help:` line removes the warning or error, and gives what the program meant."""

import ast
import random
import re
import textwrap
import unittest
from collections.abc import Callable
from dataclasses import dataclass

from support import ProgramTest

ROUNDS = 40


@dataclass
class Case:
    setup: str
    code: str
    follow: Callable[[str], str]  # From the advice to the mended code.
    meant: str  # Other code, which gives the wanted result without any aliasing.
    result: str = "x"


def block(setup, code, result):
    body = textwrap.indent(f"{setup}\n{code}\nprint(repr({result}.tolist()))", "    ")
    return f"try:\n{body}\nexcept RuntimeError as error:\n    print(repr(str(error)))\n"


def expect(pattern, advice):
    match = re.fullmatch(pattern, advice)
    assert match, f"{advice!r} is not {pattern!r}"
    return match


def with_clones(operands, listed):
    """The operands, with .clone() on exactly those that the advice lists."""
    clones = re.split(r"(?<=\.clone\(\))(?:, | and )", listed)
    return [f"{code}.clone()" if f"{code}.clone()" in clones else code for code in operands]


def cloning_inputs(setup, form, inputs):
    def follow(advice):
        listed = expect(r"clone each input that overlaps the destination: (.*)", advice)[1]
        return form.format(*with_clones(inputs, listed))

    meant = form.format(*(f"{code}.clone()" for code in inputs))
    return Case(setup, form.format(*inputs), follow, meant)


def square_of_x(rng):
    i, j, k = rng.randrange(3), rng.randrange(3), rng.randrange(8)
    corner = f"x[{i}:{i + 3}, {j}:{j + 3}]"
    return rng.choice(
        [corner, f"{corner}.t()", "x[::2, ::2]", f"x.view(-1)[{k}:{k + 9}].view(3, 3)"]
    )


def overlapping_inputs(rng):
    into, first, second = (square_of_x(rng) for _ in range(3))
    setup = f"x = torch.arange(25.0).view(5, 5); out = {into}; named = {second}"
    form = rng.choice(
        [
            "out.addcmul_({}, {})",
            "out.lerp_({}, {})",
            "torch.sub({}, {}, out=out)",
            "torch.mm({}, {}, out=out)",
            "out.addmm_({}, {})",
        ]
    )
    return cloning_inputs(setup, form, [first, rng.choice([second, "named"])])


def overlapping_join(rng):
    rows = [f"x[{rng.randrange(5)}, :3]" for _ in range(3)]
    setup = f"x = torch.arange(25.0).view(5, 5); out = {square_of_x(rng)}"
    return cloning_inputs(setup, "torch.stack([{}, {}, {}], out=out)", rows)


def overlapping_index(rng):
    entries = [[rng.randrange(4) for _ in range(2)] for _ in range(4)]
    form = rng.choice(["x[{}] = {}", "x.index_copy_(0, {}, {})", "x.index_put_(({},), {})"])
    source = rng.choice(["x[::2]", "x[1::2]", "x[2:]", "other"])
    setup = f"x = torch.tensor({entries}); other = x[:2] + 1"
    return cloning_inputs(setup, form, [f"x[::2, {rng.randrange(2)}]", source])


def overlapping_mask(rng):
    setup = f"x = torch.tensor({[[rng.random() < 0.5 for _ in range(4)] for _ in range(4)]})"
    form = rng.choice(["x[:, :3].masked_fill_({}, False)", "x[:, :3].masked_scatter_({}, ~x)"])
    return cloning_inputs(setup, form, ["x[:, 1:]"])


def colliding_stores(rng):
    view = rng.choice(["row.expand(3, 4)", "row.unfold(0, 2, 1)"])
    write = rng.choice(["x.add_(1)", "x.tril_()", "x.cumsum_(1)", "torch.triu(x.clone(), out=x)"])

    def follow(advice):
        expect(r"to give each index its own element, write to a \.clone\(\) of the .*", advice)
        return f"x = x.clone(); {write}"

    meant = f"x = torch.tensor(x.tolist()); {write}"
    return Case(f"row = torch.arange(1.0, 5); x = {view}", write, follow, meant)


def swap(rng):
    order = rng.sample(range(4), 4)
    values = [f"x[{i}]" for i in order]
    form = "x[0], x[1], x[2], x[3] = {}, {}, {}, {}"

    def follow(advice):
        return form.format(
            *with_clones(values, expect("on the right, use clones: (.*)", advice)[1])
        )

    return Case("x = torch.arange(8).view(4, 2)", form.format(*values), follow, f"x = x[{order}]")


def swap_of_pieces(rng):
    pieces = rng.choice(["x.unbind()", "x.split(1)", "x.tensor_split(2)", "x", "pair"])

    def follow(advice):
        if named := re.fullmatch("on the right, use clones: (.*)", advice):
            return f"x[1], x[0] = {named[1]}"
        example = expect("clone each tensor on the right, as in (.*)", advice)[1]
        return "x[1], x[0] = " + example.replace("…", pieces)

    setup = "x = torch.arange(4).view(2, 2); pair = x.unbind()"
    return Case(setup, f"x[1], x[0] = {pieces}", follow, "x = x.flip(0)")


def lost_write(rng):
    copy, meant = rng.choice(
        [
            ("x[[0, 2]]", "x[0] = 0; x[2] = 0"),
            ("x[x[:, 0] > 2]", "x[1:] = 0"),
            ("x[:, 1:].reshape(-1)", "x[:, 1:] = 0"),
            ("x.t().contiguous()", "x[:] = 0"),
            ("x[1].double()", "x[1] = 0"),
        ]
    )
    write = rng.choice(
        [
            "{}.zero_()",
            "{}[:] = 0",
            "clear({})",
            "cleared({})",
            "for r in {}: r.zero_()",
            "for i, r in enumerate({}): r *= 0",
        ]
    )

    def follow(advice):
        naming, storing = expect("write to (.*), then store it back: (.*)", advice).groups()
        return f"{naming}\n{write.format('part')}\n{storing}"

    setup = "x = torch.arange(1.0, 10).view(3, 3)\ndef clear(t): t.zero_()\n"
    return Case(setup + "def cleared(t): return t.zero_()", write.format(copy), follow, meant)


def dropped_result(rng):
    copy = rng.choice(["x.flip(0)", "x.roll(1)", "(x + 1)"])

    def follow(advice):
        naming = expect("to keep the result, name the copy first: (.*)", advice)[1]
        return f"{naming}; part.neg_()"

    return Case("x = torch.arange(3)", f"{copy}.neg_()", follow, f"part = -{copy}", "part")


LEAVES = "w = torch.tensor([0.5, 2.0], requires_grad=True); h = w * 2; b = torch.tensor([3.0, 4.0])"


def changed_input(rng):
    operand, write = rng.choice(
        [
            ("h", "h += 1"),
            ("h", "h.data.mul_(3)"),
            ("h[:1]", "h[1:].zero_()"),
            ("h.view(2, 1)", "h[0] = 0"),
            ("b", "b.zero_()"),
            ("b", "b.data = b * 2"),
            ("b[1]", "b.untyped_storage().fill_(0)"),
        ]
    )
    forward = "loss = " + rng.choice(["(w * {}).sum()", "({} / w).sum()", "(w ** {}).sum()"])

    def follow(advice):
        clone = expect(r"give \w+ a clone of (?:each input|that input: (.*))", advice)[1]
        clone = clone or f"{operand}.clone()"
        return f"{forward.format(clone)}; {write}; loss.backward()"

    code = f"{forward.format(operand)}; {write}; loss.backward()"
    return Case(LEAVES, code, follow, f"{forward.format(operand)}; loss.backward()", "w.grad")


def changed_result(rng):
    name = rng.choice(["exp", "tanh", "sigmoid", "relu", "sqrt"])
    forward = rng.choice([f"h = h.{name}()", f"h.{name}_()"])
    rest = "; h *= 3; h.sum().backward()"

    def follow(advice):
        if advice.startswith(f"put .clone() right after that {name},"):
            return f"{forward}.clone(){rest}"
        example = expect(r"let \w+ work on a clone and copy that back, as in (.*)", advice)[1]
        return re.sub(r"\bt\b", "h", example).replace("…", "") + rest

    return Case(LEAVES, forward + rest, follow, f"(h.{name}() * 3).sum().backward()", "w.grad")


def step_before_backward(rng):
    forward = "loss = " + rng.choice(["(w * w * b).sum()", "w[None].sin().sum()", "w @ w"])
    step = rng.choice(["with torch.no_grad(): w -= 1", "w.data -= 1", "w.detach().sub_(1)"])

    def follow(advice):
        expect("run the forward pass again after that update, and call backward on .*", advice)
        return f"{forward}\n{step}\n{forward}; loss.backward()"

    meant = f"w = torch.tensor([-0.5, 1.0], requires_grad=True); {forward}; loss.backward()"
    return Case(LEAVES, f"{forward}\n{step}\nloss.backward()", follow, meant, "w.grad")


def detached_in_place(rng):
    forward = f"loss = h.{rng.choice(['cos', 'log', 'abs'])}().sum()"

    def follow(advice):
        instead = expect("write (.*) instead, .*", advice)[1]
        return f"{forward}; t = h; {instead}; loss.backward()"

    code = f"{forward}; h.detach_(); loss.backward()"
    return Case(LEAVES, code, follow, f"{forward}; loss.backward()", "w.grad")


def refused_by_autograd(rng):
    """These name a way out in words, so each pair of advice and mended code is spelt out."""
    code, words, mended, meant = rng.choice(
        [
            ("w *= 2", "no_grad", "with torch.no_grad(): w *= 2", "w = torch.tensor([1.0, 4.0])"),
            ("w[0] = 1", ".clone()", "w = w.clone(); w[0] = 1", "w = torch.tensor([1.0, 2.0])"),
            ("h.split(1)[0].neg_()", "a slice", "h[:1].neg_(); w = h", "w = h * (2 * b - 7)"),
            (
                "with torch.no_grad(): v = h[:1]\nv.neg_()",
                "the same side of no_grad",
                "v = h[:1]; v.neg_(); w = h",
                "w = h * (2 * b - 7)",
            ),
            (
                "s = h.sum(); s = s * s; s.backward(); s.backward()",
                "retain_graph=True",
                "s = h.sum(); s = s * s; s.backward(retain_graph=True); s.backward(); w = w.grad",
                "w = torch.tensor([40.0, 40.0])",
            ),
            (
                "torch.add(h, 1, out=b)",
                "the result that it returns",
                "w = torch.add(h, 1)",
                "w = torch.tensor([2.0, 5.0])",
            ),
        ]
    )

    def follow(advice):
        assert words in advice, advice
        return mended

    return Case(LEAVES, code, follow, meant, "w")


def failed_view(rng):
    view = rng.choice(["x.t()", "x[:, :2]", "x[0].expand(2, 3)"])

    def follow(advice):
        assert "reshape" in advice, advice
        return f"x = {view}.reshape(-1)"

    meant = f"x = torch.cat(list({view}))"
    return Case("x = torch.arange(6).view(2, 3)", f"x = {view}.view(-1)", follow, meant)


KINDS = [
    overlapping_inputs,
    overlapping_join,
    overlapping_index,
    overlapping_mask,
    colliding_stores,
    swap,
    swap_of_pieces,
    lost_write,
    dropped_result,
    changed_input,
    changed_result,
    step_before_backward,
    detached_in_place,
    refused_by_autograd,
    failed_view,
]


class Advice(ProgramTest):
    def outcomes(self, cases, codes):
        """For each case its result, or as a str the warning or error that stopped it."""
        blocks = [
            block(case.setup, code, case.result) for case, code in zip(cases, codes, strict=True)
        ]
        output, _ = self.tensorsh("--quiet", "--strict", "-", stdin="".join(blocks))
        return [ast.literal_eval(line) for line in output.splitlines()]

    def check_kind(self, kind):
        cases = [kind(random.Random(seed)) for seed in range(ROUNDS)]
        messages = self.outcomes(cases, [case.code for case in cases])
        faulty, mended = [], []
        for case, message in zip(cases, messages, strict=True):
            if isinstance(message, str):
                advice = re.findall(r"^help: (.*)", message, re.MULTILINE)
                self.assertEqual(len(advice), 1, f"{case.code}\n{message}")
                faulty.append(case)
                mended.append(case.follow(advice[0]))
        self.assertGreater(len(faulty), ROUNDS // 2)

        results = self.outcomes(faulty, mended)
        wanted = self.outcomes(faulty, [case.meant for case in faulty])
        for case, code, result, meant in zip(faulty, mended, results, wanted, strict=True):
            self.assertIsInstance(meant, list, case.meant)
            self.assertEqual(result, meant, f"{case.setup}\n{case.code}\nmended as\n{code}")

    def test_each_kind_of_advice_works(self):
        for kind in KINDS:
            with self.subTest(kind.__name__):
                self.check_kind(kind)


if __name__ == "__main__":
    unittest.main()
