#!/usr/bin/env bash
# DCASE 2018 Task 1, after Wang and Li (2018): acoustic scene classification, on one recording
# device (subtask a) or on three (b). See README.md, or run with --help.
name='task1{subtask}'
default_system=self_attention
options=(
  "subtask=a|b one device, or three"
  "unlabelled= stage 0 fetches the evaluation and leaderboard sets too"
)
# shellcheck source=utils/recipe.sh
. "$(dirname -- "$0")/../../utils/recipe.sh"

if stage 0 download --reads subtask unlabelled --out downloads; then
  dcasekit download task1 --subtask "$subtask" --unlabelled "$unlabelled" downloads
  stage_done
fi

# The unlabelled sets are corpora of their own, which lie beside this one.
beside=$(dirname -- "$corpus")/TUT-urban-acoustic-scenes-2018
if [ "$subtask" = b ]; then beside+=-mobile; fi
if stage 1 data --reads corpus subtask --in "$corpus" "$beside"-{evaluation,leaderboard} --out data; then
  dcasekit prepare task1 --subtask "$subtask" "$corpus" data
  stage_done
fi
read -ra sets <<<"$(present test evaluation leaderboard)"

for set in train validation "${sets[@]}"; do
  if stage 2 "fbank of $set" --reads features --in "data/$set" --out "$fbank/$set"; then
    dcasekit data copy "data/$set" "$fbank/$set"
    dcasekit fbank --config "$fbank/$set/fbank.yaml" --nj "$nj" --cmd "$feature_cmd" --skip-bad \
      "$fbank/$set" "$fbank/$set/arks"
    stage_done
  fi
done

model=$exp/train/model
if stage 3 train --reads "${training[@]}" --in "$fbank"/{train,validation} --out "$exp/train"; then
  train_cmd "$exp/train/train.log" \
    dcasekit train "$config" "$exp/train" --train "$fbank/train" --valid "$fbank/validation"
  dcasekit select "$config" "$exp/model" "$model"
  stage_done
fi

if stage 5 decode --in "$model" "${sets[@]/#/$fbank/}" --out "$exp/model" "${sets[@]/#/$exp/decode_}"; then
  dcasekit select "$config" "$exp/model" "$model"
  for set in "${sets[@]}"; do
    dir=$exp/decode_$set format=challenge
    if [ "$set" = leaderboard ]; then format=leaderboard; fi
    decode_cmd "$dir/log/infer.JOB.log" dcasekit infer "$exp/model" "$fbank/$set" "$dir"
    dcasekit decode --format "$format" "$exp/model" "$fbank/$set" "$dir"
  done
  stage_done
fi

dir=$exp/decode_test
if stage 6 score --reads official --in "$exp/model" "$fbank/test" "$dir/output.csv" \
  --out "$exp/report.html" "$dir/scores.json"; then
  dcasekit score scenes "$fbank/test" "$dir/output.csv" --save "$dir/scores.json"
  dcasekit report "$exp" "$fbank/test" ${official:+--published "$recipe/published_$subtask.tsv"}
  stage_done
fi

if stage 7 pack; then
  dcasekit pack "$submission" "$exp" --task "1$subtask" --data "$fbank/evaluation" --development test
fi
