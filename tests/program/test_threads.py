import unittest

from support import ProgramTest

# Large enough for threads, and with magnitudes so mixed that another order of additions would show.
SETUP = """
manual_seed(0)
x = randn(515, 521) * (randn(515, 521) * 4).exp()
index = randint(50, (515,))
def digest(t):
    bits = t.double().contiguous().view(-1).view(int64)
    return (bits * (arange(len(bits)) * 2 + 1)).sum().item()
"""
EXPRESSIONS = [
    "x",
    "x.t().contiguous()",
    "(x.t() * x.t().flip(0)).sin()",
    "x.half()",
    "x.tril(3)",
    "x.sum()",
    "x.sum(0)",
    "x.t()[::2].sum(0)",
    "x.double().mean()",
    "x.argmax(0)",
    "x.softmax(1)",
    "x @ x.t()",
    "x @ x[0]",
    "x.view(-1) @ x.view(-1)",
    "x.view(5, 103, 521) @ x.view(5, 521, 103)",
    "x[x > 0]",
    "x[index]",
    "zeros(50, 521).index_put_((index,), x)",
    "zeros(50, 521).index_put_((index,), x, accumulate=True)",
    "zeros(1100).as_strided((515, 521), (1, 1)).copy_(x)",
    "x[:100].relu().to_sparse() @ x.t()[:, :8]",
]


class Threads(ProgramTest):
    def test_any_number_gives_the_same_bits(self):
        code = SETUP + "".join(f"print({text!r}, digest({text}))\n" for text in EXPRESSIONS)
        alone = self.tensorsh("--quiet", "--threads", "1", "-c", code)[0]
        self.assertEqual(len(alone.splitlines()), len(EXPRESSIONS))
        for threads in ("2", "7"):
            self.assertEqual(self.tensorsh("--quiet", "--threads", threads, "-c", code)[0], alone)


if __name__ == "__main__":
    unittest.main()
