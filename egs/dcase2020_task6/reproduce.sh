#!/usr/bin/env bash
# Shi's scores.
# shellcheck source=utils/reproduce.sh
. "$(dirname -- "$0")/../../utils/reproduce.sh"

reproduce published.tsv transformer "$@"
