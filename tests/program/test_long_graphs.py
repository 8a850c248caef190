import resource
import unittest

from support import SANITIZED, ProgramTest

STACK_BYTES = 512 * 1024
# Recursion would overflow the stack, sooner with the larger frames of instrumented code.
LINKS = 2_500 if SANITIZED else 20_000
STEPS = ["y = y * one", "y.mul_(one)", "y = y.view(2)", "y[:1] *= one", "y = y.t()[:].add_(0)"]


def shrink_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))


class LongGraphs(ProgramTest):
    def run_chain(self, step, ending):
        code = (
            "x = ones(2, requires_grad=True); one = ones(1); y = x * 3\n"
            f"for _ in range({LINKS}): {step}\n{ending}"
        )
        return self.tensorsh("--quiet", "--strict", "-c", code, preexec_fn=shrink_stack)[0]

    def test_backward_and_freeing_do_not_recurse(self):
        for step in STEPS:
            with self.subTest(step):
                output = self.run_chain(step, "y.sum().backward(); del y; print(x.grad)")
                self.assertEqual(output, "tensor([3., 3.])\n")

    def test_a_graph_that_still_holds_its_saved_tensors_is_freed(self):
        self.assertEqual(self.run_chain("y = y.sin()", "del y; print('freed')"), "freed\n")


if __name__ == "__main__":
    unittest.main()
