#!/bin/sh
# Runs a command beside scratch copies of the test scripts, as some of them write files.
set -eu
root=$(dirname "$0")/..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/tests"
cp -R "$root/scripts" "$scratch"
cp -R "$root/tests/conformance" "$root/tests/golden" "$scratch/tests"
cd "$scratch"
"$@"
