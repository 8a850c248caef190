#!/usr/bin/env bash
# Runs machine_code.py, with NVIDIA's disassembler:  machine_code.sh BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

if [[ ! -f $build/libtensorsh_cuda.so ]]; then
  echo "SKIPPED: this build has no CUDA module, and so no machine code to check."
  exit
fi
# A small toolkit lacks these two, and Debian has them only among its non-free packages.
if ! command -v cuobjdump >/dev/null || ! command -v nvdisasm >/dev/null; then
  tools/install_packages.sh lint
  venv=$build/disassembler
  if ! compgen -G "$venv/lib/*/site-packages/nvidia/*/bin/nvdisasm" >/dev/null; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check \
      nvidia-cuda-cuobjdump==13.5.76 nvidia-cuda-nvdisasm==13.5.76
  fi
  PATH=$(realpath "$venv"/lib/*/site-packages/nvidia/*/bin):$PATH
fi
cmake --build "$build" --target tensorsh_cuda_ptx
python3 -B tools/machine_code.py "$build"
