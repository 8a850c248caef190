"""Unpacks the packages somewhere else and uses them. TENSORSH_BUILD names the build folder."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["TENSORSH_BUILD"]).resolve()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(suffix=" with spaces")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.prefix = cls.folder / "prefix"
        cls.prefix.mkdir()
        (archive,) = BUILD.glob("packages/*.tar.gz")
        run("tar", "-xf", archive, "--strip-components=1", "-C", cls.prefix)
        cls.tensorsh = cls.prefix / "bin/tensorsh"

    def check_examples(self, prefix):
        program = prefix / "bin/tensorsh"
        self.assertTrue(program.resolve().is_relative_to(prefix.resolve()))
        self.assertNotIn(str(BUILD), run("ldd", program))
        report = run(program, "test", "share/doc/tensorsh/scripts", cwd=prefix)
        self.assertRegex(report, r"\A[1-9]\d* passed, 0 failed")

    def test_the_archive_runs_its_examples(self):
        self.check_examples(self.prefix)

    def test_the_deb_runs_its_examples_and_names_its_libraries(self):
        (package,) = BUILD.glob("packages/*.deb")
        run("dpkg-deb", "--extract", package, self.folder / "root")
        self.check_examples(self.folder / "root/usr")
        needs = run("dpkg-deb", "--field", package, "Depends")
        for library in ("libc6", "libopenblas"):
            self.assertIn(library, needs)

    @unittest.skipUnless((BUILD / "libtensorsh_cuda.so").exists(), "built without CUDA")
    def test_it_finds_the_cuda_module(self):
        command = [self.tensorsh, "-c", "ones(1, device='cuda')"]
        loaded = subprocess.run(
            command, env={"LD_DEBUG": "files"}, capture_output=True, text=True, check=False
        )
        self.assertRegex(loaded.stderr, rf"init: {re.escape(str(self.prefix))}.*tensorsh_cuda\.so")

    def test_the_man_page_has_every_flag_and_command(self):
        page = (self.prefix / "share/man/man1/tensorsh.1").read_text().replace("\\-", "-")
        usage = run(self.tensorsh, "--help")
        words = re.findall(r"--[a-z]+|(?<=  tensorsh )[a-z]+", usage)
        self.assertLessEqual({"--trace", "test"}, set(words))
        self.assertEqual([word for word in words if word not in page], [])

    def test_bash_completes(self):
        script = """
            source share/bash-completion/completions/tensorsh
            COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _tensorsh "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
        """
        for words, offered in [
            (["--st"], "--stable --strict"),
            (["--device", "c"], "cpu cuda"),
            (["--color", "=", "n"], "never"),
            (["te"], "test"),
            (["test", "--u"], "--update"),
            (["test", "share/doc/tensorsh/scripts/tour.t"], "share/doc/tensorsh/scripts/tour.tsc"),
        ]:
            output = run("bash", "-c", script, "bash", self.tensorsh, *words, cwd=self.prefix)
            self.assertEqual(output, f"{offered}\n")

    def test_a_program_builds_against_the_runtime(self):
        build = self.folder / "consumer"
        run("cmake", "-GNinja", HERE / "consumer", "-B", build, f"-Dtensorsh_ROOT={self.prefix}")
        run("cmake", "--build", build)
        self.assertEqual(run(build / "consumer"), "they meet at row[2]\n")


if __name__ == "__main__":
    unittest.main()
