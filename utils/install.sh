#!/usr/bin/env bash
# Makes or refreshes .venv with the versions in requirements.txt. Quick when nothing has changed.
set -euo pipefail
die() { echo "install.sh: $*" >&2; exit 1; }

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
if [ -n "${DCASEKIT_PYTHON:-}" ] || [ -f "$root/.python" ]; then
  # shellcheck source=path.sh
  . "$root/path.sh"
  [ -x "$DCASEKIT_INTERPRETER" ] || die "DCASEKIT_PYTHON: there is no Python at $DCASEKIT_INTERPRETER"
  exit 0
fi

cd "$root"
# The path is part of the stamp because an environment does not survive a move.
wanted=$({ pwd -P; cat requirements.txt pyproject.toml; } | cksum)
is_current() { [ -x .venv/bin/python ] && [ "$(cat .venv/stamp 2>/dev/null)" = "$wanted" ]; }
if is_current; then exit 0; fi

python=
for candidate in python3 python3.11 python3.12 python3.13 python3.14 python; do
  # The base interpreter, because PATH may lead into the .venv that is about to be replaced.
  python=$("$candidate" -c 'import sys; assert sys.version_info >= (3, 11); print(sys._base_executable)' \
    2>/dev/null) && break
done
[ -n "$python" ] || die "Python 3.11 or later is needed on PATH, or in DCASEKIT_PYTHON"

exec 9>.venv.lock
"$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
if is_current; then exit 0; fi

echo "Installing into $root/.venv. The first time, this downloads about 3 GB." >&2
trap 'die "the installation failed; the cause is above"' ERR
"$python" -m venv --clear .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check "$(grep -o '^uv==[^ ]*' requirements.txt)"
# uv does not read pip's settings, where clusters name their mirror.
index=${PIP_INDEX_URL:-$(.venv/bin/python -m pip config get global.index-url 2>/dev/null || true)}
if [ -n "$index" ]; then export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$index}; fi
# Without bytecode, each job would compile torch anew wherever it cannot write a cache.
.venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python \
  --requirement requirements.txt --editable .
.venv/bin/python -m compileall -q dcasekit
echo "$wanted" >.venv/stamp
