#!/usr/bin/env bash
# DCASE 2020 Task 6, after Shi (2020): audio captioning on Clotho. See README.md, or run with --help.
name='clotho_{version}'
default_system=transformer
options=(
  "version=v1|v2.1 of Clotho; the challenge used v1"
  "without=TEXT metrics to leave out, such as spice,meteor, which need Java"
)
# shellcheck source=utils/recipe.sh
. "$(dirname -- "$0")/../../utils/recipe.sh"

if stage 0 download --reads version --out downloads; then
  dcasekit download clotho --version "$version" downloads
  stage_done
fi

if stage 1 data --reads corpus version --in "$corpus" --out data; then
  dcasekit prepare clotho --version "$version" "$corpus" data
  stage_done
fi
read -ra sets <<<"$(present evaluation test)"

for set in development validation "${sets[@]}"; do
  if stage 2 "fbank of $set" --reads features --in "data/$set" --out "$fbank/$set"; then
    dcasekit data copy "data/$set" "$fbank/$set"
    dcasekit fbank --config "$fbank/$set/fbank.yaml" --nj "$nj" --cmd "$feature_cmd" --skip-bad \
      "$fbank/$set" "$fbank/$set/arks"
    stage_done
  fi
done

# Training starts with the vocabulary, from the captions of --train alone.
model=$exp/train/model
if stage 3 train --reads "${training[@]}" --in "$fbank"/{development,validation} --out "$exp/train"; then
  train_cmd "$exp/train/train.log" \
    dcasekit train "$config" "$exp/train" --train "$fbank/development" --valid "$fbank/validation"
  dcasekit select "$config" "$exp/model" "$model"
  stage_done
fi

if stage 5 decode --reads decode --in "$model" "${sets[@]/#/$fbank/}" \
  --out "$exp/model" "${sets[@]/#/$exp/decode_}"; then
  dcasekit select "$config" "$exp/model" "$model"
  for set in "${sets[@]}"; do
    dir=$exp/decode_$set
    decode_cmd "$dir/log/infer.JOB.log" dcasekit infer "$exp/model" "$fbank/$set" "$dir"
    dcasekit decode "$exp/model" "$fbank/$set" "$dir"
  done
  stage_done
fi

dir=$exp/decode_evaluation
if stage 6 score --reads official without --in "$exp/model" "$fbank/evaluation" "$dir/output.csv" \
  --out "$exp/report.html" "$dir/scores.json"; then
  dcasekit score captions "$fbank/evaluation" "$dir/output.csv" --without "$without" --save "$dir/scores.json"
  dcasekit report "$exp" "$fbank/evaluation" ${official:+--published "$recipe/published.tsv"}
  stage_done
fi

if stage 7 pack; then
  dcasekit pack "$submission" "$exp" --task 6 --data "$fbank/test" --development evaluation
fi
