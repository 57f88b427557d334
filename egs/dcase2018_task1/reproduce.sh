#!/usr/bin/env bash
# Wang and Li's Tables 1 and 2, or that of --subtask alone. For both, --corpus is the folder that
# holds the two corpora, and --work-dir gets a folder for each.
# shellcheck source=utils/reproduce.sh
. "$(dirname -- "$0")/../../utils/reproduce.sh"

words=" $(tr AB= 'ab ' <<<"$*") "
for subtask in a b; do
  own=(--subtask "$subtask")
  if [[ $words == *" --subtask "* ]]; then
    [[ $words != *" --subtask $(tr ab ba <<<"$subtask") "* ]] || continue
  elif [[ $words == *" --work-dir "* ]]; then
    experiment=$("$recipe/run.sh" "$@" --where)
    own+=(--work-dir "${experiment%/exp/*}/$subtask")
  fi
  reproduce "published_$subtask.tsv" "baseline self_attention" "$@" "${own[@]}"
done
