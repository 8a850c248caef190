"""Each limit from both sides, with little memory and processor time to spend."""

import resource
import unittest

from support import PATIENCE, SANITIZED, ProgramTest

MEBIBYTE = 2**20


def limited(mebibytes):
    def apply():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
        if not SANITIZED:  # AddressSanitizer reserves terabytes of address space.
            resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MEBIBYTE,) * 2)

    return apply


class LimitTest(ProgramTest):
    mebibytes = 256

    def run_limited(self, *args, **options):
        return self.tensorsh(*args, preexec_fn=limited(self.mebibytes), **options)

    def gives(self, code, result, *flags):
        self.assertEqual(self.run_limited("--quiet", *flags, stdin=code), (f"{result}\n", ""))

    def refuses(self, code, complaint, *flags):
        """The error must be short, and one that the REPL outlives."""
        self.write("a.tsc", code)
        output, errors = self.run_limited("--quiet", *flags, "-i", "a.tsc", stdin="print(6 * 7)\n")
        self.assertRegex(errors, rf"(?s)\Aa\.tsc:\d+:\d+: error: {complaint}")
        self.assertLess(len(errors), 1500)
        self.assertIn("42\n", output)


class StatedLimits(LimitTest):
    def test_brackets(self):
        def nested(depth):
            return f"x = {'(' * depth}1{')' * depth}; print(x)"

        self.gives(nested(200), 1)
        for depth in (201, 100_000):
            self.refuses(nested(depth), "SyntaxError: .* 200 levels")

    def test_a_long_sum(self):
        self.gives(f"print({'+'.join(['1'] * 100_000)})", 100_000)
        self.gives(f"x = ones(1); print(({'+'.join(['x'] * 100_000)}).item())", 100_000.0)

    def test_calls(self):
        depth = "def depth(n): return 1 if n == 1 else 1 + depth(n - 1)\n"
        self.gives(depth + "print(depth(1000))", 1000)
        self.refuses(depth + "depth(1001)", "RecursionError: .* 1000 nested calls")

    def test_runaway_recursion(self):
        for body in ("f(x)", "[f(x) for _ in x]", "list(map(f, [x]))", "sorted([x], key=f)"):
            with self.subTest(body):
                self.refuses(f"def f(x): return {body}\nf([1])", "RecursionError")

    def test_dimensions(self):
        self.gives("print(zeros([1] * 64).dim())", 64)
        for code in ("zeros([1] * 65)", "zeros([1] * 64).unsqueeze(0)", "ones(1).view([1] * 65)"):
            self.refuses(code, r"\w+Error: .*64")

    def test_a_huge_tensor(self):
        self.gives("print(zeros(10**7).numel())", 10**7)
        self.gives("print(zeros(10**12, device='meta').numel())", 10**12)
        self.refuses("zeros(10**12).fill_(1)", r"\w+Error: cannot allocate")

    def test_a_huge_list(self):
        self.gives("print(len([0] * 10**6))", 10**6)
        self.refuses("[0] * 10**12", "MemoryError: .* limit of 134217728")

    def test_sizes_whose_product_overflows(self):
        self.gives("print(empty(2**31, 2**31, dtype=uint8, device='meta').numel())", 2**62)
        for code in ("empty(2**32, 2**32)", "ones(1).expand(2**32, 2**32)", "empty(2**62)"):
            self.refuses(code, "RuntimeError")

    def test_huge_strides(self):
        self.gives("print(arange(4).as_strided((1, 2), (2**62, 3)).tolist())", [[0, 3]])
        for layout in ("(2,), (4,)", "(2,), (2**62,)", "(5, 5), (2**62, 2**62)", "(), (), 2**62"):
            self.refuses(f"arange(4).as_strided({layout})", "RuntimeError")

    def test_a_view_whose_storage_was_shrunk(self):
        shrink = "x = arange(4); v = x[1:3]; x.untyped_storage().resize_({}); "
        self.gives(shrink.format(24) + "print(v.tolist())", [1, 2])
        for use in ("print(v)", "v + 1", "v.fill_(0)", "x[:2].copy_(v)", "arange(9)[v]"):
            self.refuses(shrink.format(23) + use, "RuntimeError: .*storage")


class AwkwardLists(LimitTest):
    def test_one_that_contains_itself(self):
        self.env["LSAN_OPTIONS"] = "detect_leaks=0"  # Cycles are never collected.
        loops = "a = [1]; a.append(a); b = [1]; b.append(b); "
        self.gives(loops + "print(a, a == a)", "[1, [...]] True")
        self.refuses(loops + "a == b", "RecursionError")
        self.refuses("a = []; a.append(a); tensor(a)", r"\w+Error: .*64")

    def test_deep_ones_are_printed_and_freed(self):
        nest = "a = []\nfor _ in range({} - 1): a = [a]\n"
        self.gives(nest.format(2000) + "print(a)", "[" * 2000 + "]" * 2000)
        self.refuses(nest.format(2001) + "print(a)", "RecursionError: .* 2000 levels")
        self.gives(nest.format(300_000) + "del a; print('freed')", "freed")

    def test_one_that_changes_while_it_is_iterated(self):
        for change, seen in [
            ("a.clear()", [0]),
            ("a.remove(x)", [0, 2]),
            ("a += [9] * 1000 * (x == 0); del a[6:]", [0, 1, 2, 3, 9, 9]),
        ]:
            self.gives(f"a = [0, 1, 2, 3]; s = []\nfor x in a: s += [x]; {change}\nprint(s)", seen)
        self.refuses("a = [2, 1]; a.sort(key=lambda x: a.append(x) or x)", "ValueError")
        self.refuses("d = {0: 0}\nfor k in d: d[k + 1] = 0", "RuntimeError")


@unittest.skipIf(SANITIZED, "needs ulimit -v")
class RunningOutOfMemory(LimitTest):
    mebibytes = 128

    def test_in_one_piece(self):
        self.refuses("[0] * 10**8", "MemoryError")
        self.refuses("'a' * 10**9", "MemoryError")
        self.refuses("ones(10**8)", r"\w+Error: cannot allocate")
        self.refuses("ones(1).expand(10**7).tolist()", "MemoryError")

    def test_crumb_by_crumb(self):
        for step in ("a.append(0)", "a = [a]", "a = [a, a, str(a is a) * 9]", "a = (a, ones(1))"):
            with self.subTest(step):
                self.refuses(f"a = []\nwhile True: {step}", r"\w+Error: .*(memory|allocate)")
        self.refuses("y = ones(1, requires_grad=True)\nwhile True: y = y.sin()", r"\w+Error")

    def test_a_script_can_recover(self):
        fill = " a = []\n try:\n  while True: a = [a, [a]]\n except MemoryError: del a\n"
        self.gives(f"for i in range(3):\n{fill}print(i)", 2)

    def test_more_threads_than_there_is_room_for(self):
        self.gives("print(ones(10**6).sum().item())", 1e6, "--threads", "1024")

    def test_the_room_that_a_product_needs(self):
        code = "x = ones(600, 600); print((x @ x).min().item())"
        self.refuses(code, r"\w+Error: .*OpenBLAS")
        self.mebibytes = 300
        self.gives(code, 600.0, "--threads", "4")


if __name__ == "__main__":
    unittest.main()
