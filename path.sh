# shellcheck shell=bash
# `. ./path.sh` puts dcasekit, its python and utils/ on PATH.
# DCASEKIT_PYTHON names an environment, or its interpreter, to use instead of .venv.

DCASEKIT_ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)
if [ -z "${DCASEKIT_PYTHON:-}" ] && [ -f "$DCASEKIT_ROOT/.python" ]; then
  DCASEKIT_PYTHON=$(cat "$DCASEKIT_ROOT/.python") # written by `dcasekit init`
fi

DCASEKIT_INTERPRETER=${DCASEKIT_PYTHON:-$DCASEKIT_ROOT/.venv}
if [ -d "$DCASEKIT_INTERPRETER" ] || [ -z "${DCASEKIT_PYTHON:-}" ]; then
  DCASEKIT_INTERPRETER=$DCASEKIT_INTERPRETER/bin/python
fi
case $DCASEKIT_INTERPRETER in
  /*) ;;
  */*) DCASEKIT_INTERPRETER=$PWD/$DCASEKIT_INTERPRETER ;;
  *) DCASEKIT_INTERPRETER=$(command -v "$DCASEKIT_INTERPRETER" || echo "$PWD/$DCASEKIT_INTERPRETER") ;;
esac
# Recipes change directory, so what they pass on is absolute.
if [ -n "${DCASEKIT_PYTHON:-}" ]; then export DCASEKIT_PYTHON=$DCASEKIT_INTERPRETER; fi

export DCASEKIT_ROOT DCASEKIT_INTERPRETER
export PATH=$DCASEKIT_ROOT/utils:${DCASEKIT_INTERPRETER%/*}:$PATH
if [ -d "$DCASEKIT_ROOT/dcasekit" ]; then
  export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$DCASEKIT_ROOT
fi
