#!/usr/bin/env bash
# Wang and Li's Tables 3 and 4.
# shellcheck source=utils/reproduce.sh
. "$(dirname -- "$0")/../../utils/reproduce.sh"

reproduce published.tsv "baseline incremental self_attention" "$@"
