#!/usr/bin/env bash
# Runs a command with the Python peers on its PATH, and first installs them into .peers if they are missing or stale.
# With --cluster as the first argument, they are those of .ci/cluster.yml, in .peers-cluster.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
wanted="$root/.ci/environment.yml"
prefix="${LUCIDGYM_PEERS:-$root/.peers}"
if [ "${1:-}" = --cluster ]; then
  shift
  wanted="$root/.ci/cluster.yml"
  prefix="${prefix%/}-cluster"
fi

if ! cmp -s "$wanted" "$prefix/environment.yml"; then
  if ! command -v micromamba >/dev/null; then
    echo "The Python peers are installed with micromamba, which is not on the PATH: install it first." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --file "$wanted" >&2
  cp "$wanted" "$prefix/environment.yml"
fi
PATH="$prefix/bin:$PATH" PYTHONPATH="$root/clients/python" exec "$@"
