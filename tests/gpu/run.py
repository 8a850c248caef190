"""Test and time tensorsh on this machine's GPU, in at most 8 minutes:  python3 run.py

Use a Python that has PyTorch. Each step's output goes to results/. The exit status is 0 if every
step passed, 1 if one failed, and 77 if one was skipped, as all that need a GPU are without one.
"""

import importlib.util
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
RESULTS = HERE / "results"
TENSORSH = HERE / "bin/tensorsh"
KERNEL_TESTS = HERE / "bin/kernels_tests"
SECONDS = 470
ON_GPU = "The CUDA comparisons also run on the GPU."


def environment(**settings):
    """Finds the bundle's libraries, and cuBLAS in the toolkit."""
    folders = [HERE / "lib", os.environ.get("LD_LIBRARY_PATH"), toolkit() / "lib64"]
    paths = ":".join(str(folder) for folder in folders if folder)
    return {**os.environ, "TENSORSH_CUDA_MODULE": "", "LD_LIBRARY_PATH": paths, **settings}


def toolkit():
    nvcc = shutil.which("nvcc")
    return Path(nvcc).resolve().parents[1] if nvcc else Path("/usr/local/cuda")


class Steps:
    def __init__(self):
        self.deadline = time.monotonic() + SECONDS
        self.verdicts = {}

    def skip(self, name, why):
        self.verdicts[name] = f"SKIPPED: {why}"

    def run(self, name, commands, env, seconds, must_say=""):
        """Runs the commands side by side, and returns their output if all went well."""
        print(f"{name}...", flush=True)
        start = time.monotonic()
        deadline = min(start + seconds, self.deadline)
        log = RESULTS / f"{name.replace(',', '').replace(' ', '_')}.txt"
        with log.open("w") as output:
            options = {"stdout": output, "stderr": output, "start_new_session": True}
            children = [subprocess.Popen(each, cwd=HERE, env=env, **options) for each in commands]
            try:
                statuses = [child.wait(deadline - time.monotonic()) for child in children]
            except subprocess.TimeoutExpired:
                statuses = None
            finally:
                for child in children:
                    if child.poll() is None:
                        os.killpg(child.pid, signal.SIGKILL)
                        child.wait()
        text = log.read_text(errors="replace")
        passed = statuses is not None and not any(statuses) and must_say in text
        took = f"{time.monotonic() - start:.0f} s"
        failure = "FAILED" if statuses else "FAILED: out of time"
        self.verdicts[name] = (
            f"passed in {took}" if passed else f"{failure}, see results/{log.name}"
        )
        return text if passed else ""


def conformance_commands():
    """One for each folder, since each script starts CUDA afresh. Some scripts write files."""
    shutil.copytree(HERE / "conformance", RESULTS / "conformance")
    scripts = [RESULTS / name for name in (HERE / "portable_scripts.txt").read_text().split()]
    test = [TENSORSH, "test", "--quiet", "--device", "cuda"]
    return [[*test, *group] for _, group in itertools.groupby(scripts, lambda s: s.parent)]


def benchmark(steps, name, module, *flags):
    if importlib.util.find_spec("torch") is None:
        steps.skip(name, f"{sys.executable} has no PyTorch")
        return ""
    # PyTorch brings its own libraries, so only tensorsh gets ours.
    libraries = environment()["LD_LIBRARY_PATH"]
    command = [sys.executable, "benchmark.py", TENSORSH, "--libraries", libraries, *flags]
    return steps.run(name, [command], {**os.environ, "TENSORSH_CUDA_MODULE": module}, 100)


def use_gpu(steps):
    env = environment()
    steps.run("kernels", [[KERNEL_TESTS, "[cuda]"]], env, 60, ON_GPU)
    steps.run("conformance", conformance_commands(), env, 150)
    steps.run("large tensors", [[TENSORSH, "--device", "cuda", "large.tsc"]], env, 30)
    table = benchmark(steps, "benchmark", "")
    sanitizer = shutil.which("compute-sanitizer") or shutil.which(
        toolkit() / "bin/compute-sanitizer"
    )
    for tool, tests in [("memcheck", "[cuda]"), ("racecheck", "[shared memory]")]:
        if not sanitizer:
            steps.skip(tool, "compute-sanitizer is not on the PATH")
            continue
        # One test runs out of memory on purpose, and every status is checked anyway.
        flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        steps.run(tool, [[sanitizer, *flags, KERNEL_TESTS, tests]], env, 120, ON_GPU)
    return table


def rehearse(steps, why):
    """Shows that the bundle is whole. None of it is a result for a GPU."""
    module = str(HERE / "bin/libtensorsh_cuda_host.so")
    env = environment(TENSORSH_CUDA_MODULE=module)
    steps.run("kernels, host driver", [[KERNEL_TESTS, "[cuda]"]], env, 120)
    steps.run("conformance, host driver", conformance_commands(), env, 120)
    benchmark(steps, "benchmark, untimed", module, "--rehearse")
    for name in ["kernels", "conformance", "large tensors", "benchmark", "memcheck", "racecheck"]:
        steps.skip(name, why)


def main():
    if len(sys.argv) > 1:
        sys.exit(__doc__)
    shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir()
    steps = Steps()
    probe = "try: torch.cuda.synchronize()\nexcept RuntimeError as error: print(error)"
    complaint = steps.run("start", [[TENSORSH, "-c", probe]], environment(), 60)
    table = ""
    if complaint:
        rehearse(steps, complaint.splitlines()[0])
    elif steps.verdicts["start"].startswith("passed"):
        table = use_gpu(steps)

    summary = table + "".join(f"{name:26}{verdict}\n" for name, verdict in steps.verdicts.items())
    (RESULTS / "summary.txt").write_text(summary)
    print(f"\n{summary}", end="")
    outcomes = {verdict.split()[0].rstrip(":,") for verdict in steps.verdicts.values()}
    return 1 if "FAILED" in outcomes else 77 if "SKIPPED" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
