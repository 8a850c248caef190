#!/usr/bin/env bash
# Checks or formats the sources:  lint.sh check|format BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
mode=$1
build=$2

tools/install_packages.sh lint
# Debian has no ruff, and an old mypy.
venv=$build/lint-venv
if ! cmp -s tools/lint-requirements.txt "$venv/requirements.txt"; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r tools/lint-requirements.txt
  cp tools/lint-requirements.txt "$venv/requirements.txt"
fi

mapfile -t sources < <(find interp runtime kernels tests bench tools -regex '.*\.\(cpp\|h\|cu\)')

if [[ $mode == format ]]; then
  clang-format-19 -i "${sources[@]}"
  "$venv/bin/ruff" format --quiet
  exit
fi

# All the checks run, so that one pass shows every fault.
failed=()
check() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

# Headers are checked through the files that include them: the CUDA kernels through the host driver.
# Before version 22, clang-tidy takes twice as long, as it also checks the system's headers.
tidy() {
  # Taking the files one by one shows a missing include, which the build by folder would hide.
  cmake -G Ninja -B "$build/lint" -DTENSORSH_UNITY=OFF -DTENSORSH_CUDA=OFF >/dev/null
  # Clang rejects these flags of GCC's, which do not change what the code means.
  sed -i -E 's/ (-mmemset-strategy|--param)=[^ ]*//g' "$build/lint/compile_commands.json"
  # The stand-ins for NVIDIA's libraries need their headers.
  local toolkit=/usr/local/cuda/include skipped='^$'
  [[ -d $toolkit ]] || skipped=^tests/ptx/libraries/
  printf '%s\n' "${sources[@]}" | grep '\.cpp$' | grep -v "$skipped" |
    xargs -P "$(nproc)" -n 1 clang-tidy-22 -p "$build/lint" --quiet \
      --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-deprecated-declarations \
      --extra-arg=-idirafter"$toolkit" --extra-arg=-fno-caret-diagnostics
}

check includes python3 tools/check_includes.py .
check clang-format clang-format-19 --dry-run --Werror "${sources[@]}"
check ruff "$venv/bin/ruff" check --quiet
check "ruff format" "$venv/bin/ruff" format --quiet --diff
check mypy "$venv/bin/mypy"
check clang-tidy tidy

if ((${#failed[@]} > 0)); then
  printf 'failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
