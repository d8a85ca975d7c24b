#!/usr/bin/env bash
# Runs a command with the Python peers on its PATH, and first installs them into .peers if they are missing or stale.
# With --cluster, --onnx, --benchmarks or --jax as the first argument, they are those of .ci/NAME.yml, in .peers-NAME.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
wanted="$root/.ci/environment.yml"
prefix="${LUCIDGYM_PEERS:-$root/.peers}"
if [ "${1:-}" = --cluster ] || [ "${1:-}" = --onnx ] || [ "${1:-}" = --benchmarks ] || [ "${1:-}" = --jax ]; then
  wanted="$root/.ci/${1#--}.yml"
  prefix="${prefix%/}-${1#--}"
  shift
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
