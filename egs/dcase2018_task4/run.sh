#!/usr/bin/env bash
# DCASE 2018 Task 4, after Wang and Li (2018): sound event detection, learnt from clips that are
# only tagged and from clips without labels. See README.md, or run with --help.
name=task4
default_system=incremental
options=("march-list=FILE the test list that the report scored on, if --corpus lacks history/")
# shellcheck source=utils/recipe.sh
. "$(dirname -- "$0")/../../utils/recipe.sh"

if stage 0 download --out downloads; then
  dcasekit download task4 downloads
  stage_done
fi

if stage 1 data --reads corpus march_list --in "$corpus" ${march_list:+"$march_list"} --out data; then
  dcasekit prepare task4 --march-list "$march_list" "$corpus" data
  stage_done
fi
# `test` is the validation set. The report's own list overlaps it, so that one is scored untuned.
read -ra sets <<<"$(present test eval test_march test_march_unseen)"

for set in weak $(present unlabel_in_domain) "${sets[@]}"; do
  if stage 2 "fbank of $set" --reads features --in "data/$set" --out "$fbank/$set"; then
    dcasekit data copy "data/$set" "$fbank/$set"
    dcasekit fbank --config "$fbank/$set/fbank.yaml" --nj "$nj" --cmd "$feature_cmd" --skip-bad \
      "$fbank/$set" "$fbank/$set/arks"
    stage_done
  fi
done

model=$exp/train/model taught=
if $has_teacher && [ -d data/unlabel_in_domain ]; then taught=$fbank/unlabel_in_domain; fi
if stage 3 train --reads "${training[@]}" --in "$fbank"/{weak,test} ${taught:+"$taught"} --out "$exp/train"; then
  train_cmd "$exp/train/train.log" \
    dcasekit train "$config" "$exp/train" --train "$fbank/weak" --valid "$fbank/test" ${taught:+--unlabelled "$taught"}
  dcasekit select "$config" "$exp/model" "$model"
  stage_done
fi

# Algorithm 1: label the clips that the model is sure of, add them, fine-tune, and repeat.
if [ "$rounds" -gt 0 ] && [ -d data/unlabel_in_domain ]; then
  if stage 4 relabel --reads "${training[@]}" relabel \
    --in "$model" "$fbank"/{weak,unlabel_in_domain,test} --out "$exp/relabel"; then
    models=("$model") known=$fbank/weak pool=$fbank/unlabel_in_domain
    for ((round = 1; round <= rounds; round++)); do
      dir=$exp/relabel/$round
      decode_cmd "$dir/log/tag.JOB.log" dcasekit infer --tags "$model" "$pool" "$dir"
      dcasekit relabel "$config" "$model" "$known" "$pool" "$dir"
      [ -d "$dir/data" ] || break # no clip passed its threshold
      train_cmd "$dir/train.log" \
        dcasekit train "$config" "$dir" --after "$model" --train "$dir/data" --valid "$fbank/test" \
        ${taught:+--unlabelled "$taught"}
      model=$dir/model known=$dir/data pool=$dir/pool
      models+=("$model")
      [ -d "$pool" ] || break # fewer than N clips are left
    done
    dcasekit select "$config" "$exp/relabel/model" "${models[@]}"
    dcasekit select "$config" "$exp/model" "$exp/relabel/model"
    stage_done
  fi
  model=$exp/relabel/model
fi

decoded=("${sets[@]/#/$exp/decode_}")
if stage 5 decode --reads decode --in "$model" "${sets[@]/#/$fbank/}" --out "$exp/model" "${decoded[@]}"; then
  dcasekit select "$config" "$exp/model" "$model"
  for set in "${sets[@]}"; do
    dir=$exp/decode_$set
    decode_cmd "$dir/log/infer.JOB.log" dcasekit infer "$exp/model" "$fbank/$set" "$dir"
    if [ "$set" = test ]; then dcasekit tune "$exp/model" "$fbank/test" "$dir"; fi
    case $set in
      test_march*) dcasekit decode --untuned "$exp/model" "$fbank/$set" "$dir" ;;
      *) dcasekit decode --frame-scores "$exp/model" "$fbank/$set" "$dir" ;;
    esac
  done
  stage_done
fi

read -ra sets <<<"$(labelled eval test test_march test_march_unseen)"
decoded=("${sets[@]/#/$exp/decode_}")
if stage 6 score --reads official --in "$exp/model" "${sets[@]/#/$fbank/}" "${decoded[@]/%//output.csv}" \
  --out "$exp/report.html" "${decoded[@]/%//scores.json}"; then
  for set in "${sets[@]}"; do
    printf '\n%s\n' "$set"
    dir=$exp/decode_$set frames=$exp/decode_$set/frame_scores
    [ -d "$frames" ] || frames=
    dcasekit score events "$fbank/$set" "$dir/output.csv" ${frames:+--frame-scores "$frames"} --save "$dir/scores.json"
  done
  dcasekit report "$exp" "${sets[@]/#/$fbank/}" --validation test ${official:+--published "$recipe/published.tsv"}
  stage_done
fi

if stage 7 pack; then
  dcasekit pack "$submission" "$exp" --task 4 --data "$fbank/eval" --development test
fi
