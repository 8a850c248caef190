import os
import resource
import select
import signal
import subprocess
import unittest
from pathlib import Path

from support import PATIENCE, ProgramTest, Terminal

SHIFT = "a = arange(6).view(2, 3)\nfor i in range(3):\n    a[:, 1:] = a[:, :-1]\n"


class Running(ProgramTest):
    def test_code_a_file_and_standard_input(self):
        code = "x = 6\nx * 7\nprint('done')\n"
        self.write("a.tsc", code)
        for args in (["-c", code], ["a.tsc"], ["--", "a.tsc"], ["-"], []):
            with self.subTest(args):
                self.assertEqual(self.tensorsh(*args, stdin=code), ("42\ndone\n", ""))

    def test_quiet_drops_only_the_echo(self):
        self.assertEqual(self.tensorsh("--quiet", "-c", "1; print(2)"), ("2\n", ""))

    def test_arguments_after_the_script_are_its_own(self):
        code = "import sys; print(sys.argv)"
        self.write("a.tsc", code)
        rest = ["--help", "test", "[1,2]", "", "--", "-c"]
        self.assertEqual(self.tensorsh("a.tsc", *rest)[0], f"{['a.tsc', *rest]}\n")
        self.assertEqual(self.tensorsh("-c", code, "x")[0], "['-c', 'x']\n")

    def test_exit_statuses(self):
        for code, status in [("", 0), ("exit()", 0), ("exit(3)", 3), ("raise SystemExit(-1)", 255)]:
            with self.subTest(code):
                self.assertEqual(self.tensorsh("-c", code, status=status), ("", ""))
        self.assertEqual(self.tensorsh("-c", "exit('no')", status=1), ("", "no\n"))

    def test_help_and_version(self):
        self.assertIn("--stable", self.tensorsh("--help")[0])
        self.assertIn("--update", self.tensorsh("test", "--help")[0])
        self.assertRegex(self.tensorsh("--version")[0], r"\Atensorsh \d+\.\d+\.\d+\n\Z")

    def test_wrong_usage(self):
        for args, complaint in [
            (["missing.tsc"], "cannot read 'missing.tsc': no such file"),
            (["."], "cannot read '.': is a directory"),
            (["\x1b[2J.tsc"], r"'\x1b[2J.tsc'"),
            (["--stabel"], "did you mean '--stable'?"),
            (["--threads", "0"], "from 1 to 1024, not '0'"),
            (["--threads", "2x"], "not '2x'"),
            (["--threads", "99999999999"], "not '99999999999'"),
            (["--device", "tpu"], "cpu, cuda, meta, not 'tpu'"),
            (["--color=red"], "auto, always, never, not 'red'"),
            (["-c"], "-c needs a value"),
            (["test", ".", "--timeout", "-1"], "seconds, or 0 for no limit, not '-1'"),
            (["test", ".", "--timeout", "1s"], "not '1s'"),
            (["test", ".", "--timeout"], "--timeout needs a value"),
            (["test"], "needs a script"),
            (["test", ".", "--updat"], "did you mean '--update'?"),
        ]:
            with self.subTest(args):
                self.assertIn(complaint, self.tensorsh(*args, status=2)[1])

    def test_an_interrupt(self):
        child = self.start("-c", "while True: print('running')")
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        self.assertIn("error: KeyboardInterrupt", child.communicate(timeout=PATIENCE)[1])
        self.assertEqual(child.returncode, 130)

    def test_a_closed_pipe_ends_it_quietly(self):
        child = self.start("-c", "while True: print('y')", restore_signals=False)
        child.stdout.close()
        self.assertEqual(child.wait(PATIENCE), -signal.SIGPIPE)
        self.assertEqual(child.stderr.read(), "")

    def test_lost_output_is_an_error(self):
        with Path("/dev/full").open("w") as full:
            errors = self.tensorsh("-c", "1", stdout=full, status=1)[1]
        self.assertIn("cannot write '<stdout>'", errors)


class Diagnostics(ProgramTest):
    def test_output_comes_before_the_error(self):
        both = self.tensorsh("-c", "print(1); 1 / 0", stderr=subprocess.STDOUT, status=1)[0]
        self.assertRegex(both, r"\A1\n<string>:1:11: error: ZeroDivisionError: ")

    def test_colour(self):
        def coloured(*flags):
            return "\x1b[31m" in Terminal(self, *flags, "-c", "1 / 0").expect_raw("ZeroDivision")

        self.assertTrue(coloured())
        self.assertFalse(coloured("--stable"))
        self.assertFalse(coloured("--color", "never"))
        self.assertNotIn("\x1b", self.tensorsh("-c", "1 / 0", status=1)[1])
        self.env["NO_COLOR"] = "1"
        self.assertFalse(coloured())
        self.assertTrue(coloured("--color", "always"))

    def test_a_line_in_a_loop_warns_once(self):
        errors = self.tensorsh("-c", SHIFT)[1]
        self.assertTrue(errors.startswith("<string>:3:5: warning[overlap]: "), errors)
        self.assertEqual(errors.count("warning["), 1)

    def test_a_flag_after_a_script_that_reads_no_arguments_gets_a_note(self):
        self.write("plain.tsc", "pass")
        self.write("reads.tsc", "import sys; print(sys.argv[1])")
        self.assertIn("--strict stands after the script", self.tensorsh("plain.tsc", "--strict")[1])
        self.assertEqual(self.tensorsh("reads.tsc", "--strict"), ("--strict\n", ""))

    def test_strict_raises_each_time_and_writes_nothing(self):
        self.assertIn(
            "RuntimeError: [overlap]", self.tensorsh("--strict", "-c", SHIFT, status=1)[1]
        )
        caught = (
            SHIFT.replace("    a[", "    try: a[") + "    except RuntimeError: print(a.tolist())"
        )
        self.assertEqual(self.tensorsh("--strict", "-c", caught)[0], "[[0, 1, 2], [3, 4, 5]]\n" * 3)


class GoldenRunner(ProgramTest):
    def test_counts_and_diffs(self):
        self.write("t/good.tsc", "1")
        self.write("t/good.out", "1\n")
        self.write("t/deep/bad.tsc", "1; 2")
        self.write("t/deep/bad.out", "1\n3\n")
        self.write("t/new.tsc", "")
        output = self.tensorsh("test", "t", status=1)[0]
        self.assertIn("FAIL t/deep/bad.tsc\n", output)
        self.assertIn(" 1\n-3\n+2\n", output)
        self.assertIn("t/new.out is missing", output)
        self.assertTrue(output.endswith("\n1 passed, 2 failed\n"), output)

    def test_a_missing_line_end_is_a_difference(self):
        self.write("a.tsc", "1")
        self.write("a.out", "1")
        self.assertIn("-1 (no line end)\n+1\n", self.tensorsh("test", "a.tsc", status=1)[0])

    def test_update_records_output_and_diagnostics_without_paths(self):
        self.write("t/a.tsc", "1\n1 / 0\n")
        self.write("t/a.err", "")
        self.tensorsh("test", "t", "--update")
        self.assertEqual(self.read("t/a.out"), "1\n")
        self.assertTrue(self.read("t/a.err").startswith("a.tsc:2:1: error: ZeroDivisionError"))
        self.assertEqual(self.tensorsh("test", "t")[0], "1 passed, 0 failed\n")
        self.write("t/a.tsc", "1\n")
        self.assertIn("--- t/a.err", self.tensorsh("test", "t", status=1)[0])

    def test_an_unexpected_failure_is_never_accepted(self):
        self.write("a.tsc", "1; 1 / 0")
        self.write("a.out", "1\n")
        for flags in ([], ["--update"]):
            self.assertIn("ZeroDivisionError", self.tensorsh("test", ".", *flags, status=1)[0])
        self.assertFalse((self.folder / "a.err").exists())

    def test_update_does_not_record_the_failure_of_a_new_script(self):
        self.write("a.tsc", "assert 1 == 2")
        self.assertIn("AssertionError", self.tensorsh("test", ".", "--update", status=1)[0])
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a.tsc"])

    def test_a_warning_fails_until_it_is_recorded(self):
        self.write("a.tsc", SHIFT)
        self.write("a.out", "")
        self.assertIn("warning[overlap]", self.tensorsh("test", ".", status=1)[0])
        self.tensorsh("test", ".", "--update")
        self.tensorsh("test", ".")

    def test_recorded_warnings_do_not_allow_a_failure(self):
        self.write("a.tsc", SHIFT)
        self.tensorsh("test", ".", "--update")
        for ending, flags in [("assert False", ["--update"]), ("exit(3)", [])]:
            self.write("a.tsc", SHIFT + ending)
            self.assertIn("it failed", self.tensorsh("test", ".", *flags, status=1)[0])
        self.write("a.tsc", "")
        self.assertIn("removed ./a.err", self.tensorsh("test", ".", "--update")[0])
        self.assertFalse((self.folder / "a.err").exists())

    def test_a_script_of_asserts_needs_no_golden_file(self):
        self.write("a.tsc", "x = ones(1)\nx.add_(1)\nassert x == 2")
        self.write("b.tsc", "torch.testing.assert_close(ones(1), ones(1))")
        self.assertEqual(self.tensorsh("test", ".")[0], "2 passed, 0 failed\n")
        self.assertEqual(self.tensorsh("test", "b.tsc", "--update")[0], "1 passed, 0 failed\n")
        for text, fault in [
            ("assert False", "AssertionError"),
            ("assert True; print(1)", "a.out is missing"),
            ("1  # assert", "a.out is missing"),
        ]:
            self.write("a.tsc", text)
            self.assertIn(fault, self.tensorsh("test", ".", status=1)[0])

    def test_limits_on_time_and_output(self):
        for text, flags, fault in [
            ("while True: pass", ["--timeout", "0.1"], "timed out after 0.1 s"),
            ("s = 'y' * 99999\nwhile True: print(s)", ["--timeout=0"], "limit of 16 MiB"),
        ]:
            with self.subTest(text):
                self.write("a.tsc", text)
                self.write("a.err", "")
                self.assertIn(fault, self.tensorsh("test", ".", "--update", *flags, status=1)[0])
                self.assertFalse((self.folder / "a.out").exists())

    def test_a_script_ends_with_the_runner(self):
        self.write("a.tsc", "import time; torch.save(1, 'started'); time.sleep(100)")
        started = self.folder / "started"
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            with self.subTest(number):
                # The script inherits the pipe, which thus stays open for as long as it lives.
                reader, writer = os.pipe()
                self.addCleanup(os.close, reader)
                runner = self.start("test", ".", pass_fds=[writer])
                os.close(writer)
                while not started.exists():
                    self.assertFalse(select.select([reader], [], [], 0.01)[0])
                started.unlink()
                runner.send_signal(number)
                self.assertTrue(select.select([reader], [], [], PATIENCE)[0])

    def test_a_crash_is_never_accepted(self):
        def limit_time():  # The script is killed when it has used this much.
            resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        self.write("a.tsc", "while True: pass")
        self.write("a.err", "")
        output = self.tensorsh("test", ".", "--update", status=1, preexec_fn=limit_time)[0]
        self.assertIn("it crashed", output)
        self.assertFalse((self.folder / "a.out").exists())

    def test_flags_reach_the_script(self):
        self.write("a.tsc", "1; print(2)")
        self.write("a.out", "2\n")
        self.tensorsh("test", ".", status=1)
        self.tensorsh("test", "--quiet", ".")
        self.tensorsh("--quiet", "test", ".")
        self.write("a.tsc", "# flags: --threads 1 --quiet\n1; print(2)")
        self.tensorsh("test", "--threads", "2", ".")

    def test_finding_nothing_is_an_error(self):
        self.assertIn("no .tsc scripts in '.'", self.tensorsh("test", ".", status=2)[1])
        self.assertIn("no such file", self.tensorsh("test", "typo", status=2)[1])


if __name__ == "__main__":
    unittest.main()
