#!/usr/bin/env bash
# Checks the style and the types of a checkout.
set -euo pipefail
cd -- "$(dirname -- "$0")/.."
utils/install.sh
. ./path.sh
ruff check .
ruff format --check .
mypy
git ls-files -z '*.sh' '*.sbatch' utils/dcasekit .ci/run | xargs -0 shellcheck --external-sources
