#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing:
#   install_packages.sh build|lint|sanitize|package
# Elsewhere it prints the list and lets the build try. It never installs the CUDA Toolkit.
set -euo pipefail

# "a|b" is one package that was renamed; the newer name comes first.
case ${1:-} in
  build)
    wanted=(g++ make cmake ninja-build ccache pkg-config python3 libfmt-dev libreadline-dev
      libcli11-dev libutf8proc-dev libdtl-dev libopenblas-dev libminizip-dev zlib1g-dev
      nlohmann-json3-dev 'libcatch2-dev|catch2')
    ;;
  lint) wanted=(clang-format-19 clang-tidy-22 python3-venv) ;;
  sanitize) wanted=(clang-19 llvm-19 libclang-rt-19-dev) ;;
  package) wanted=(dpkg-dev file) ;;
  *)
    echo "usage: $0 build|lint|sanitize|package" >&2
    exit 2
    ;;
esac

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu. Install your system's equivalents of: ${wanted[*]}" >&2
  exit 0
fi

# dpkg-query fails if it has never heard of one of them, but still lists the others.
statuses=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' \
  "${wanted[@]%|*}" "${wanted[@]#*|}" 2>/dev/null || true)
missing=()
for package in "${wanted[@]}"; do
  grep -qxF -e "installed ${package%|*}" -e "installed ${package#*|}" <<<"$statuses" ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

echo "Installing the missing packages: ${missing[*]}" >&2
as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "That takes root, and there is no sudo. As root, run: $0 $1" >&2
    exit 1
  fi
  as_root=(sudo)
fi

# One unreachable source fails the update, though the packages may well be in another.
"${as_root[@]}" apt-get update -qq || true
names=()
for package in "${missing[@]}"; do
  if [[ -n $(apt-cache madison "${package%|*}") ]]; then
    names+=("${package%|*}")
  else
    names+=("${package#*|}")
  fi
done
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${names[@]}"
