# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # variables pass between this file, run.sh and the eval below
#
# What every run.sh starts with. It sets `name`, `default_system` and `options` (see
# dcasekit/recipe/variables.py), and sources this file, which parses its arguments and enters the
# work directory. From there on paths are short and relative, and these are defined:
#
#   $exp $fbank $config   the experiment's folder, its features' folder and its settings
#   $corpus $nj ...       the options
#   stage, stage_done     around each stage
#   train_cmd, decode_cmd the launchers, with the resources that they ask for

set -euo pipefail
die() { echo "error: $*" >&2; exit 1; }
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
_root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)

unset corpus nj ngpu num_threads batch_frames
for _file in "$_root/cmd.sh" "$recipe/cmd.sh"; do
  set -a +u
  # shellcheck source=/dev/null
  if [ -f "$_file" ]; then . "$_file"; fi
  set +a -u
done
"$_root/utils/install.sh"
# shellcheck source=path.sh
. "$_root/path.sh"

_arguments=(--recipe "$recipe" --name "$name" --default-system "$default_system")
for _each in ${options[@]+"${options[@]}"}; do _arguments+=("--option=$_each"); done
for _each in "$@"; do _arguments+=("--word=$_each"); done
_settings=$(dcasekit recipe options "${_arguments[@]}")
# These are named for shellcheck, which cannot see into the eval.
work='' exp='' fbank='' corpus='' rounds='' nj='' feature_cmd='' official='' submission=''
subtask='' unlabelled='' version='' without='' task='' group='' has_teacher=''
eval "$_settings"
config=$exp/system.yaml
if $_where; then
  echo "$work/$exp"
  exit 0
fi

# The sections of a system that training reads.
training=(task model network objective train augment vocabulary seed)

# A user's own model must still be found after the cd.
IFS=: read -ra _folders <<<"${PYTHONPATH:-}"
PYTHONPATH=
for _each in ${_folders[@]+"${_folders[@]}"}; do
  if [[ $_each != /* ]]; then _each=$PWD/$_each; fi
  export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$_each
done

mkdir -p "$work/.locks"
cd "$work"
echo "Working in $work" >&2
exec 7>>".locks/exp.${exp#*/}" 8>>.locks/data 9>>".locks/fbank.${fbank#*/}"

# stage NUMBER TITLE [--reads SETTING...] [--in PATH...] [--out PATH...]
# True if the stage has to run, as one without --out always does. Ends the recipe after
# --stop-stage, and fails if a stage before --stage is missing or stale.
stage() {
  local status=0
  [ "$1" -le "$_stop_stage" ] || exit 0
  if [ "$1" = 0 ] && ! $_downloads; then return 1; fi
  _stage=("$@")
  dcasekit recipe begin "$_run" "$@" || status=$?
  case $status in
    0) return 0 ;;
    3) return 1 ;;
    *) exit "$status" ;;
  esac
}

stage_done() { dcasekit recipe finish "$_run" "${_stage[@]}"; }

train_cmd() {
  local spread=()
  if [ "$nodes" -gt 1 ]; then spread=(--nodes "$nodes"); fi
  "${_train_cmd[@]}" --gpu "$ngpu" --num-threads "$num_threads" ${spread[@]+"${spread[@]}"} \
    "$@" --ngpu "$ngpu" --nodes "$nodes"
}

# decode_cmd LOG COMMAND... runs $decode_nj jobs of one thread, each on its share of the clips.
decode_cmd() {
  "${_decode_cmd[@]}" --gpu $((ngpu > 0)) --num-threads 1 "JOB=1:$decode_nj" \
    "$@" --job JOB --nj "$decode_nj" --ngpu "$ngpu" ${batch_frames:+--batch-frames "$batch_frames"}
}

# Those of the named sets that this copy of the corpus has, and those that have labels too.
present() { for _each; do if [ -d "data/$_each" ]; then printf '%s ' "$_each"; fi; done; }
labelled() { for _each; do if [ -f "data/$_each/text" ]; then printf '%s ' "$_each"; fi; done; }
