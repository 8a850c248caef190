#!/usr/bin/env bash
# Gathers what a GPU machine needs into one folder:  gpu_bundle.sh BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
bundle=$build/gpu-bundle
limit_kb=50000

if [[ ! -f $build/libtensorsh_cuda.so ]]; then
  echo "The bundle needs the CUDA module. Put nvcc on the PATH and run: make clean gpu-bundle" >&2
  exit 1
fi

rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib}
cp "$build"/{tensorsh,kernels_tests,libtensorsh_cuda.so,libtensorsh_cuda_host.so} "$bundle/bin"
strip "$bundle"/bin/*
# The C and C++ libraries stay behind: the NVIDIA driver must share them, so they are the machine's.
ldd "$bundle"/bin/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ { print $3 }' |
  sort -u | xargs cp --dereference --target-directory "$bundle/lib"
cp -r tests/conformance tests/gpu/{large.tsc,run.py} "$build/tests/portable_scripts.txt" "$bundle"
cp bench/gpu.py "$bundle/benchmark.py"

size_kb=$(du -sk "$bundle" | cut -f1)
if ((size_kb > limit_kb)); then
  echo "$bundle takes $size_kb kB, and may take $limit_kb. Build for fewer GPU architectures." >&2
  exit 1
fi
echo "Copy $bundle ($((size_kb / 1000)) MB) to the GPU machine, and there run: python3 run.py"
