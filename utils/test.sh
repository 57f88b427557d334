#!/usr/bin/env bash
# Runs the tests. Arguments go to pytest, as in: utils/test.sh tests/events -k scoring
set -euo pipefail
cd -- "$(dirname -- "$0")/.."
utils/install.sh
. ./path.sh
# Reordered, the files with a few long tests would come last, and leave one process idle.
exec "$DCASEKIT_INTERPRETER" -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder "$@"
