#!/usr/bin/env bash
# Runs a Python that has PyTorch, NumPy and safetensors: TORCH_PYTHON, or else the one from
# `make torch`, or else python3.
set -euo pipefail
PATH=$(dirname "$0")/../build-torch/bin:$PATH
python=${TORCH_PYTHON:-python3}
unset TORCH_PYTHON  # It may name a wrapper that reads it too, and would run itself for ever.

if ! "$python" -c 'import importlib.util as u, sys
sys.exit(not all(map(u.find_spec, ["torch", "numpy", "safetensors"])))'; then
  cat >&2 <<END
This needs PyTorch, NumPy and safetensors, and '$python' does not have them all. With micromamba,
'make torch' gets them. With pip:

  python3 -m venv ~/.venvs/torch
  ~/.venvs/torch/bin/pip install torch numpy safetensors
  export TORCH_PYTHON=~/.venvs/torch/bin/python

The conformance outputs were recorded with PyTorch 2.14.1 on Python 3.13.
END
  exit 1
fi
exec "$python" -B "$@"
