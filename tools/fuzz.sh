#!/usr/bin/env bash
# Runs one fuzzer:  fuzz.sh BUILD_FOLDER NAME [LIBFUZZER_FLAG...]
# Its corpus and the inputs that fail are kept in BUILD_FOLDER/fuzz/NAME.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$(realpath "$1")
name=$2
work=$build/fuzz/$name

# The files that a target starts from, among those of tests/ and scripts/.
case $name in
  parser | evaluator) seeds='*.tsc' longest=4096 ;;
  npy) seeds='*.np[yz]' longest=16384 ;;
  *) seeds="*.$name" longest=16384 ;;
esac

mkdir -p "$work/corpus"
find tests scripts -name "$seeds" | while read -r seed; do cp "$seed" "$work/corpus/${seed//\//-}"; done
cd "$work"
exec "$build/fuzz_$name" corpus -max_len="$longest" -timeout=20 -close_fd_mask=3 \
  -print_final_stats=1 "${@:3}"
