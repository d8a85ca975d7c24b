#!/usr/bin/env bash
# Runs a command where the only network is a loopback of its own, so that it may use fixed ports and can reach nothing
# else. Whatever it leaves running ends with it. It needs Linux, `unshare` and `ip`.
set -euo pipefail
# Not mapped to root, as which nginx would switch to a user that does not exist in there. The shell stays, to reap orphans.
LOGNAME=$(id -un) exec unshare --map-user=1000 --map-group=1000 --keep-caps --net --pid --mount-proc --kill-child \
  sh -c 'ip link set lo up && "$@"; exit $?' loopback "$@"
