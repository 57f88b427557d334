#!/usr/bin/env bash
# ESC-50 (Piczak, 2015): each fold is tested by a model that was trained on the others.
# See README.md, or run with --help.
name=esc50
default_system=small
options=("folds=TEXT the folds to test, such as 4 or 1,2 (default: all that the corpus has)")
# shellcheck source=utils/recipe.sh
. "$(dirname -- "$0")/../../utils/recipe.sh"

if stage 0 download --out downloads; then
  dcasekit download esc50 downloads
  stage_done
fi

if stage 1 data --reads corpus --in "$corpus" --out data; then
  dcasekit prepare esc50 "$corpus" data
  stage_done
fi
read -ra all <<<"$(present fold{1..5})"
tested=()
for fold in ${folds//,/ }; do
  [[ " ${all[*]} " == *" fold$fold "* ]] || die "--folds: there is no fold $fold among ${all[*]}"
done
for fold in "${all[@]}"; do
  if [[ -z $folds || " ${folds//,/ } " == *" ${fold#fold} "* ]]; then tested+=("$fold"); fi
done

for set in "${all[@]}"; do
  if stage 2 "fbank of $set" --reads features --in "data/$set" --out "$fbank/$set"; then
    dcasekit data copy "data/$set" "$fbank/$set"
    dcasekit fbank --config "$fbank/$set/fbank.yaml" --nj "$nj" --cmd "$feature_cmd" --skip-bad \
      "$fbank/$set" "$fbank/$set/arks"
    stage_done
  fi
done

# There is no --valid, so no fold ever picks a checkpoint. exp/model averages the folds' models.
models=("${tested[@]/#/$exp/train/}") && models=("${models[@]/%//model}")
if stage 3 train --reads "${training[@]}" --in "${all[@]/#/$fbank/}" --out "$exp/train" "${models[@]}"; then
  num_threads=$(((num_threads + ${#tested[@]} - 1) / ${#tested[@]}))
  train_cmd "JOB=1:${#tested[@]}" "$exp/train/log/train.JOB.log" dcasekit train "$config" "$exp/train" \
    --train "${all[@]/#/$fbank/}" --hold-out "${tested[@]/#/$fbank/}" --job JOB
  dcasekit select --all "$config" "$exp/model" "${models[@]}"
  stage_done
fi

decoded=("${tested[@]/#/$exp/decode_}")
if stage 5 decode --in "${models[@]}" "${tested[@]/#/$fbank/}" --out "$exp/model" "${decoded[@]}"; then
  dcasekit select --all "$config" "$exp/model" "${models[@]}"
  for fold in "${tested[@]}"; do
    dir=$exp/decode_$fold
    decode_cmd "$dir/log/infer.JOB.log" dcasekit infer "$exp/train/$fold/model" "$fbank/$fold" "$dir"
    dcasekit decode "$exp/train/$fold/model" "$fbank/$fold" "$dir"
  done
  stage_done
fi

dir=$exp/decode_folds
if stage 6 score --reads official --in "$exp/model" "${tested[@]/#/$fbank/}" "${decoded[@]/%//output.csv}" \
  --out "$exp/report.html" "$dir" "${decoded[@]/%//scores.json}"; then
  for fold in "${tested[@]}"; do
    dcasekit score scenes "$fbank/$fold" "$exp/decode_$fold/output.csv" \
      --save "$exp/decode_$fold/scores.json" >/dev/null
  done
  dcasekit data combine "$dir/folds" "${tested[@]/#/$fbank/}"
  cat "${decoded[@]/%//output.csv}" >"$dir/output.csv"
  dcasekit score scenes "$dir/folds" "$dir/output.csv" --save "$dir/scores.json"
  dcasekit report "$exp" "$dir/folds" ${official:+--published "$recipe/published.tsv"}
  stage_done
fi
