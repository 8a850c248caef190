"""The real CUDA module on the PTX stand-in, which can pretend to be a GPU in trouble."""

import re
import subprocess
import unittest
from pathlib import Path

from support import TENSORSH, ProgramTest, Terminal

MODULE = Path(TENSORSH).with_name("libtensorsh_cuda_ptx.so")
PLANTED = MODULE.with_name("planted_faults")
needs_nvcc = unittest.skipUnless(MODULE.exists(), "this build has no nvcc")


@needs_nvcc
class PlantedFaults(unittest.TestCase):
    def test_each_is_caught(self):
        for name, words in {
            "none": "^no fault$",
            "shared_race": "a race: .* at `(ld|st).shared",
            "global_race": "a race: it reads what another thread wrote",
            "two_values": "a race: two threads write different values",
            "misaligned": "a misaligned access of 16 bytes",
            "out_of_bounds": "4 bytes at byte 256 of 256, at `ld.global.* in thread 63",
            "freed": "an access to freed memory",
            "barrier": "a barrier that not all threads reach",
        }.items():
            self.assertRegex(subprocess.check_output([PLANTED, name], text=True), words)


@needs_nvcc
class Driver(ProgramTest):
    def setUp(self):
        super().setUp()
        self.env["TENSORSH_CUDA_MODULE"] = str(MODULE)

    def run_with(self, settings, code, status=0):
        self.env["TENSORSH_PTX"] = settings
        return self.tensorsh("--quiet", "--device", "cuda", "-c", code, status=status)

    def test_why_it_cannot_start(self):
        for settings, words in {
            "start_error=35": "driver is too old",
            "start_error=46": "GPU is busy",
            "start_error=100": "finds no GPU",
            "start_error=221": "lacks its compiler",
            "start_error=803": "do not match",
            "start_error=804": "do not match",
            "capability=70": "GPU is too old",
        }.items():
            errors = self.run_with(settings, "ones(1)", status=1)[1]
            self.assertIn(words, errors)
            self.assertNotIn("start tensorsh again", errors)

    def test_a_long_compilation_is_announced(self):
        output, errors = self.run_with("capability=86,compile_ms=1500", "print(ones(2).sum())")
        self.assertEqual(output, "tensor(2.)\n")
        self.assertIn("compute capability 8.6, so the NVIDIA driver is compiling", errors)

    def test_freed_memory_is_found_again(self):
        code = "for n in range(60_000, 60_009): x = None; x = zeros(n, dtype=uint8)\nprint(len(x))"
        for pools in [0, 1]:
            self.assertEqual(self.run_with(f"capacity=100000,pools={pools}", code)[0], "60008\n")

    def test_empty_cache(self):
        code = "x = zeros(1000); del x; torch.cuda.empty_cache(); torch.cuda.empty_cache()"
        self.assertEqual(re.findall(r"trim (\d+)", self.run_with("log=1", code)[1]), ["4000", "0"])
        self.env["TENSORSH_PTX"] = "start_error=100"
        self.assertEqual(self.tensorsh("-c", "torch.cuda.empty_cache()"), ("", ""))

    def test_any_allocation_may_fail(self):
        work = "x = arange(99).flip(0); y = x.sort().values[x > 3].cumsum(0); print(y[-1].item())"
        code = (
            f"def work():\n  {work}\n"
            "try: work()\nexcept RuntimeError as error: print(error)\n"
            "assert torch.cuda.memory_allocated() == 0"
        )
        answer = self.tensorsh("-c", work)[0]
        for failing in range(1, 99):
            output = self.run_with(f"failing_allocation={failing}", code)[0]
            if output == answer:
                break
            self.assertRegex(output, "cannot allocate|the GPU is out of memory")
        self.assertTrue(8 < failing < 98, failing)

    def test_a_launch_that_is_refused(self):
        errors = self.run_with("refused_launches=1", "x = ones(3)", status=1)[1]
        self.assertRegex(errors, "^<string>:1:5: .*CUDA failed")

    def test_a_fault_in_the_last_kernel(self):
        output, errors = self.run_with(
            "failing_launch=2", "x = ones(3); x += 1; print(0)", status=1
        )
        self.assertEqual(output, "0\n")
        self.assertIn("CUDA failed: in the PTX stand-in, an injected fault", errors)

    def test_ctrl_c_ends_a_wait(self):
        self.env["TENSORSH_PTX"] = "endless_launch=1"
        terminal = Terminal(self)
        terminal.prompt()
        terminal.send("x = ones(1, device='cuda'); print(6 * 7); x.item()\r")
        terminal.expect("42")
        terminal.send("\x03")
        self.assertIn("KeyboardInterrupt", terminal.prompt())


if __name__ == "__main__":
    unittest.main()
