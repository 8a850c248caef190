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
# The most that each step takes. With a GPU, or without, they add up to under 8 minutes.
SECONDS = {
    "start": 60,
    "kernels": 40,
    "conformance": 110,
    "large tensors": 20,
    "benchmark": 120,
    "memcheck": 80,
    "racecheck": 40,
}
WITHOUT_GPU = ("no NVIDIA driver is installed", "the NVIDIA driver finds no GPU")
ON_GPU = "The CUDA comparisons also run on the GPU."


def environment(**settings):
    """Finds the bundle's libraries, and cuBLAS in the toolkit or among PyTorch's wheels."""
    folders = [HERE / "lib", os.environ.get("LD_LIBRARY_PATH"), toolkit() / "lib64"]
    for packages in sys.path:
        folders += {found.parent for found in Path(packages).glob("nvidia/*/lib/libcublas.so.*")}
    paths = ":".join(str(folder) for folder in folders if folder)
    return {**os.environ, "TENSORSH_CUDA_MODULE": "", "LD_LIBRARY_PATH": paths, **settings}


def toolkit():
    nvcc = shutil.which("nvcc")
    return Path(nvcc).resolve().parents[1] if nvcc else Path("/usr/local/cuda")


class Steps:
    def __init__(self):
        self.verdicts = {}

    def skip(self, name, why):
        self.verdicts[name] = f"SKIPPED: {why}"

    def run(self, name, commands, env, must_say=""):
        """Runs the commands side by side, and returns their output if all went well."""
        print(f"{name}...", flush=True)
        start = time.monotonic()
        deadline = start + SECONDS[name.partition(",")[0]]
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
        if not passed:
            print("\n".join(text.splitlines()[-60:]), flush=True)
        failure = "FAILED" if statuses else "FAILED: out of time"
        self.verdicts[name] = (
            f"passed in {took}" if passed else f"{failure}, see results/{log.name}"
        )
        return text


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
    return steps.run(name, [command], {**os.environ, "TENSORSH_CUDA_MODULE": module})


def use_gpu(steps):
    env = environment()
    steps.run("kernels", [[KERNEL_TESTS, "[cuda]"]], env, ON_GPU)
    steps.run("conformance", conformance_commands(), env)
    steps.run("large tensors", [[TENSORSH, "--device", "cuda", "large.tsc"]], env)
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
        steps.run(tool, [[sanitizer, *flags, KERNEL_TESTS, tests]], env, ON_GPU)
    return table


def rehearse(steps, why):
    """Shows that the bundle is whole. None of it is a result for a GPU."""
    module = str(HERE / "bin/libtensorsh_cuda_host.so")
    env = environment(TENSORSH_CUDA_MODULE=module)
    steps.run("kernels, host driver", [[KERNEL_TESTS, "[cuda]"]], env)
    steps.run("conformance, host driver", conformance_commands(), env)
    benchmark(steps, "benchmark, untimed", module, "--rehearse")
    for name in ["kernels", "conformance", "large tensors", "benchmark", "memcheck", "racecheck"]:
        steps.skip(name, why)


def main():
    if len(sys.argv) > 1:
        sys.exit(__doc__)
    shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir()
    steps = Steps()
    probe = f"""
try: torch.cuda.synchronize()
except RuntimeError as error:
    if not str(error).startswith({WITHOUT_GPU}): raise
    print(error)"""
    complaint = steps.run("start", [[TENSORSH, "-c", probe]], environment())
    table = ""
    if complaint.startswith(WITHOUT_GPU):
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
