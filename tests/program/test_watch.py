"""`tensorsh watch` without PyTorch: recorded streams, and programs that end or behave badly.

tests/parity/watched.py runs the same programs on real PyTorch.
"""

import json
import os
import shutil
import signal
import sys
import textwrap
import unittest

from support import PATIENCE, ROOT, ProgramTest, Terminal

sys.path.append(str(ROOT / "tests/watch"))

import marks  # noqa: E402

WATCH = ("watch", "--python", sys.executable)
SEND = """
import os, signal, sys, time
from tensorsh._channel import channel
lines = open("stream.txt").readlines()
def send(lines):
    channel.send("".join(lines))
"""
OVERLAP = "streaming_convolution"


class WatchTest(ProgramTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.write("packages/torch/__init__.py", '__version__ = "2.5.1+cpu"')
        self.env["PYTHONPATH"] = str(self.folder / "packages")

    def prepare(self, name, code="send(lines)"):
        """Write a program that has the recorded stream of `name` in `lines`."""
        shutil.copy(marks.STREAMS / f"{name}.txt", self.folder / "stream.txt")
        self.write("main.py", SEND + textwrap.dedent(code))

    def watch(self, *flags, **options):
        return self.tensorsh(*WATCH, *flags, "main.py", **options)

    def report(self, *flags, **options):
        self.watch("--report", "report.json", *flags, **options)
        return json.loads(self.read("report.json"))


class FindingsTest(WatchTest):
    def test_each_stream_gives_what_its_program_is_marked_with(self):
        streams = sorted(marks.STREAMS.glob("*.txt"))
        self.assertGreater(len(streams), 10)
        for stream in streams:
            with self.subTest(stream.stem):
                program = marks.PROGRAMS / f"{stream.stem}.py"
                self.prepare(stream.stem)
                self.assertEqual(marks.found(program, self.report()), marks.expected(program))

    def test_the_in_place_error_names_the_parameter_and_both_methods(self):
        self.prepare("generator_after_critic_step")
        errors = self.watch()[1]
        self.assertIn(
            "linear saved critic.3.weight, of sizes (1, 8), in Linear.forward, called on line 10",
            errors,
        )
        self.assertIn("changed by addcdiv_ in Adam.step, called on line 12", errors)
        self.assertRegex(
            errors, r"watched \d+ operations: 1 error, 0 warnings, no hidden copies\n$"
        )

    def test_strict_fails_a_program_that_only_warned(self):
        self.prepare(OVERLAP)
        self.assertIn("PyTorch went ahead", self.watch()[1])
        self.watch("--strict", status=1)
        self.prepare("copies_in_attention")
        self.watch("--strict", status=0)

    def test_a_repro_is_short_and_has_the_same_fault(self):
        for name, fault, status in [
            (OVERLAP, "warning[overlap]", 0),
            ("boxes_clipped_in_a_copy", "warning[lost-write]", 0),
            ("clipping_through_data", "warning[hidden-write]", 0),
            ("residual_added_in_place", "modified by an inplace operation", 1),
            ("flatten_after_channels_last", "cannot merge", 1),
            ("refused_write", "cannot write to an expanded tensor", 1),
            ("write_to_a_leaf", "leaf", 1),
            ("generator_not_detached", "through backward already", 1),
        ]:
            with self.subTest(name):
                self.prepare(name)
                self.assertIn(fault, self.watch("--repro", "repro.py")[1])
                self.assertLessEqual(len(self.read("repro.py").splitlines()), 20)
                self.assertIn(fault, self.tensorsh("repro.py", status=status)[1])

    def test_reports_leave_standard_output_to_the_program(self):
        self.prepare("copies_in_attention", "print('mine'); send(lines)")
        output, errors = self.watch("--copies", "--memory")
        self.assertEqual(output, "mine\n")
        self.assertRegex(errors, r"(?s)lines copied .* in 1 storage\n")

    def test_each_rank_has_its_own_report(self):
        self.env |= {"RANK": "1", "WORLD_SIZE": "2"}
        self.prepare(OVERLAP)
        self.assertRegex(self.watch("--report", "report.json")[1], r"^\[rank 1\] .*overlap")
        self.assertEqual(json.loads(self.read("report.rank1.json"))["rank"], 1)

    def test_the_prompt_has_the_variables_of_the_failure(self):
        self.prepare("generator_after_critic_step")
        terminal = Terminal(self, *WATCH, "-i", "main.py")
        terminal.prompt()
        self.assertIn("addcdiv_", terminal.enter("writes(getattr(critic, '3').weight)"))
        self.assertIn("(1, 8)", terminal.enter("critic[3].weight"))

    def test_a_question_is_answered_while_the_program_waits(self):
        self.prepare(
            "refused_write",
            """
            import json
            send(lines[:-2])
            variables = {key: json.loads(lines[-2])[key] for key in ("objects", "names")}
            for function, row in ("why", dict(variables["names"])["mask"]), ("info", 0):
                reply = channel.ask(
                    "question", function=function, keywords={}, arguments=[row], **variables
                )
                print(*reply, *reply.values())
            """,
        )
        self.assertRegex(self.watch()[0], r"(?s)^text mask is a view.*expand\(3, 4\).*\nerror ")

    def test_a_stream_longer_than_the_channel_arrives_whole(self):
        self.prepare(OVERLAP, "for _ in range(1000): send(['skip\\n'] * 1000)\nsend(lines)")
        self.assertRegex(self.watch()[1], r"(?s)1 warning.*not seen: 1,000,000 operations")


class SharedMemoryTest(WatchTest):
    def setUp(self):
        super().setUp()
        self.prepare("one_array_many_tensors")
        self.terminal = Terminal(self, *WATCH, "-i", "main.py")
        self.terminal.prompt()

    def test_storages_of_one_array_overlap_where_their_bytes_do(self):
        for pair, verdict in [
            ("whole, right", "right lies wholly within whole"),
            ("left, right", "are disjoint"),
            ("unaligned, left", "partial overlap"),
            ("unaligned, right", "are disjoint"),
            ("lent, back", "back lies wholly within lent"),
            ("whole, apart", "separate storages"),
        ]:
            with self.subTest(pair):
                report = self.terminal.enter(f"overlap({pair})")
                self.assertIn(verdict, report)
                self.assertNotIn("PyTorch's own check", report)
        self.assertIn("PyTorch's own check", self.terminal.enter("overlap(whole, whole[1:])"))
        self.assertIn("overlaps", self.terminal.enter("aliases([right, whole])"))

    def test_writes_lists_those_through_other_storages_and_says_what_it_misses(self):
        report = self.terminal.enter("writes(left)")
        self.assertRegex(report, r"(?s)2 writes.*did not touch left.*touched left.*NumPy")
        self.assertRegex(self.terminal.enter("writes(apart)"), r"(?s)no writes.*NumPy.*not seen")
        self.assertNotIn("NumPy", self.terminal.enter("writes(own)"))

    def test_the_memory_is_counted_once(self):
        self.assertIn("96 B in 4 storages", self.terminal.enter("memory()"))


class FailureTest(WatchTest):
    def test_a_freed_storage_is_explained_before_the_program_goes_on(self):
        self.prepare(
            "freed_storage",
            """
            import json
            last = max(i for i, line in enumerate(lines) if '"dangling"' in line)
            send([line for line in lines[:last] if '"dangling"' not in line])
            channel.ask("dangling", call=json.loads(lines[last])["call"])
            print("runs", file=sys.stderr, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
            """,
        )
        errors = self.watch(status=-signal.SIGKILL)[1]
        self.assertRegex(errors, r"(?s):13:1: error.*freed on line 12.*\nruns\n.*: 1 error, 0 warn")

    def test_each_explanation_has_its_remedy(self):
        for name, told in [
            ("generator_not_detached", r"backward on line 8.*fake\.detach\(\).*retain_graph"),
            ("state_carried_over", r"meet at a tensor, made on line 8.*\.detach\(\)"),
            ("tied_weights_saved", r"'embed.weight' and 'head.weight' are tied.*help: drop"),
            ("flipped_array", r"ValueError: .*negative stride.*array\.copy\(\)"),
        ]:
            with self.subTest(name):
                self.prepare(name, "send(lines); sys.exit(1)")
                self.assertRegex(self.watch(status=1)[1], f"(?s){told}.*: 1 error, 0 warnings")

    def test_a_failure_without_an_explanation_is_no_all_clear(self):
        for name, told in [
            ("unexplained_error", "failed with RuntimeError on line 3"),
            ("copies_in_attention", "failed with exit status 1"),
        ]:
            with self.subTest(name):
                self.prepare(name, "send(lines); sys.exit(1)")
                errors = self.watch(status=1)[1]
                self.assertIn(f"{told}, which tensorsh has no explanation for", errors)
                self.assertNotIn("0 errors", errors)


class UnchangedTest(WatchTest):
    def test_the_program_sees_what_it_would_alone(self):
        self.write(
            "main.py",
            "import os, sys\n"
            "print(__name__, sys.argv, input(), os.environ['PYTHONPATH'], sys.path[1])\n"
            "print([name for name in os.environ if name in ('TENSORSH_CHANNEL',)])\n"
            "sys.exit(7)",
        )
        output, errors = self.tensorsh(*WATCH, "main.py", "-i", "a b", stdin="typed\n", status=7)
        path = self.env["PYTHONPATH"]
        self.assertEqual(output, f"__main__ ['main.py', '-i', 'a b'] typed {path} {path}\n[]\n")
        self.assertIn("never imported torch", errors)

    def test_a_module_gets_its_flags(self):
        self.write("tool.py", "import sys; print(sys.argv[1:])")
        self.assertEqual(self.tensorsh(*WATCH, "-m", "tool", "--strict")[0], "['--strict']\n")

    def test_the_installations_own_sitecustomize_still_runs(self):
        self.write("packages/sitecustomize.py", "print('customized')")
        self.write("main.py", "")
        self.assertEqual(self.watch()[0], "customized\n")

    def test_a_signal_reaches_the_program_once(self):
        self.prepare(
            OVERLAP,
            """
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR1])
            print("ready", flush=True)
            while signal.sigwait([signal.SIGTERM, signal.SIGUSR1]) == signal.SIGUSR1:
                print("usr1", flush=True)
            """,
        )
        for send in os.kill, os.killpg:
            with self.subTest(send.__name__):
                child = self.start(*WATCH, "main.py", start_new_session=True)
                self.assertEqual(child.stdout.readline(), "ready\n")
                send(child.pid, signal.SIGUSR1)
                self.assertEqual(child.stdout.readline(), "usr1\n")
                send(child.pid, signal.SIGTERM)
                self.assertEqual(child.communicate(timeout=PATIENCE)[0], "")
                self.assertEqual(child.returncode, 0)

    def test_the_program_outlives_tensorsh(self):
        self.prepare(
            OVERLAP,
            """
            os.kill(os.getppid(), signal.SIGKILL)
            for _ in range(1000):
                send(["skip\\n"] * 1000)
            print("finished")
            """,
        )
        self.assertEqual(self.watch(status=-signal.SIGKILL)[0], "finished\n")


class BadInputTest(WatchTest):
    def test_a_sudden_end_keeps_the_findings_and_the_status(self):
        for ending, status, told in [
            ("os._exit(3)", 3, "os._exit or exec"),
            ("os.execv('/bin/sh', ['sh', '-c', 'exit 4'])", 4, "os._exit or exec"),
            ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL, "signal 9"),
            ("os.abort()", -signal.SIGABRT, "signal 6"),
            ("send(['op 1 1 forw']); os._exit(0)", 0, "1 record that arrived cut short"),
        ]:
            with self.subTest(ending):
                self.prepare(OVERLAP, f"send(lines[:-1]); {ending}")
                errors = self.watch("--report", "report.json", status=status)[1]
                self.assertIn("warning[overlap]", errors)
                self.assertIn(told, errors)
                self.assertEqual(len(json.loads(self.read("report.json"))["diagnostics"]), 1)

    def test_the_program_may_close_every_descriptor(self):
        self.prepare(OVERLAP, "os.closerange(0, 4096); send(lines)")
        self.assertIn("warning[overlap]", self.watch()[1])

    def test_a_fork_is_neither_heard_nor_waited_for(self):
        self.prepare(
            OVERLAP,
            """
            reader, writer = os.pipe()
            if os.fork() == 0:
                send(lines)
                os.closerange(1, 3)
                os.write(writer, b".")
                sys.stdin.read()
                os._exit(0)
            os.read(reader, 1)
            """,
        )
        child = self.start(*WATCH, "main.py")
        self.assertEqual(child.wait(PATIENCE), 0)
        self.assertRegex(child.stderr.read(), r"(?s)0 warnings.*the processes that the program")

    def test_any_line_may_be_missing_or_damaged(self):
        for damage in "''", "line[: len(line) // 2] + '\\n'", "line.replace(' 4 ', ' -4 ')":
            for period in 3, 7:
                with self.subTest(damage=damage, period=period):
                    changed = f"{damage} if i % {period} == 2 else line"
                    self.prepare(
                        "generator_after_critic_step",
                        f"send([{changed} for i, line in enumerate(lines)])",
                    )
                    self.assertRegex(self.watch("--memory")[1], r"watched \d+ operation")

    def test_what_cannot_start_is_refused_with_a_way_out(self):
        self.write("main.py", "open('ran', 'w')")
        for arguments, told in [
            (["watch", "--python", "no-python", "main.py"], "cannot start 'no-python'"),
            (["watch", "--python", "true", "main.py"], "did not load the recorder"),
            ([*WATCH, "missing.py"], "cannot read 'missing.py'"),
            ([*WATCH, "--report", "none/report.json", "main.py"], "a folder that exists"),
            ([*WATCH, "--repro", "main.py", "main.py"], "would be overwritten"),
        ]:
            with self.subTest(told):
                self.assertIn(told, self.tensorsh(*arguments, status=2)[1])
                self.assertFalse((self.folder / "ran").exists())

    def test_a_python_without_pytorch_does_not_run_the_program(self):
        self.write("main.py", "print('ran')")
        # A new environment has no packages, whatever this Python has.
        self.write("bare/pyvenv.cfg", f"home = {os.path.dirname(sys.executable)}")  # noqa: PTH120
        (self.folder / "bare/python").symlink_to(sys.executable)
        del self.env["PYTHONPATH"]
        output, errors = self.tensorsh("watch", "--python", "bare/python", "main.py", status=2)
        self.assertEqual(output, "")
        self.assertRegex(errors, r"has no PyTorch.*\n.*--python PATH")

    def test_an_old_pytorch_runs_unwatched(self):
        self.write("main.py", "import torch; print('ran')")
        output, errors = self.watch(status=2)
        self.assertEqual(output, "ran\n")
        self.assertIn("has PyTorch '2.5.1+cpu', which is too old", errors)


if __name__ == "__main__":
    unittest.main()
