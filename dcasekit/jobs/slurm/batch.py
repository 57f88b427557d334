"""The batch script, and what it runs on a node."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from dcasekit.jobs import STOP_FILE_VARIABLE, TERMINAL_VARIABLE
from dcasekit.jobs.launcher import describe_error
from dcasekit.jobs.request import Request, parse_request
from dcasekit.jobs.slurm.config import Settings
from dcasekit.jobs.slurm.mailbox import Mailbox
from dcasekit.jobs.task import run_task

# Exit codes of the batch script. A task's own code is in its status file.
TASK_FAILED = 1
WRAPPER_FAILED = 70
FOLDER_NOT_SHARED = 72

# Reaches the node only if sbatch exports the whole environment.
EXPORT_MARKER = "DCASEKIT_ENVIRONMENT_EXPORTED"

_ENTRY = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from dcasekit.jobs.slurm.batch import run_on_node; sys.exit(run_on_node(*sys.argv[2:]))"
)

# #SBATCH lines yield to sbatch's options, so slurm.conf can overrule them. The wrapper opens the
# log itself, because --output gives % and \ a meaning. With exec, Slurm's signals reach it.
_SCRIPT = """\
#!/usr/bin/env bash
#SBATCH --output=/dev/null --open-mode=append
{signal}
trap '' USR1
[ . -ef {directory} ] || cd {directory} || exit {not_shared}
until [ -d {mailbox} ]; do
  [ $SECONDS -lt {file_wait} ] || exit {not_shared}
  sleep 1
  ls {mailbox_parent} >/dev/null
done
exec >>{errors} 2>&1
export {variables}
if [ -z "${{{marker}:-}}" ] && [ -f path.sh ]; then . ./path.sh; fi
exec {command}
"""


def batch_script(request: Request, settings: Settings, mailbox: Mailbox, offset: int) -> str:
    """A script that runs the task numbered `offset` plus its array index."""
    arguments = [f"--num-threads={request.threads}"] if request.threads else []
    if request.variable:
        arguments.append(f"{request.variable}={request.numbers[0]}:{request.numbers[-1]}")
    package_parent = Path(__file__).absolute().parents[3]
    command = [sys.executable, "-S", "-P", "-c", _ENTRY, package_parent, mailbox.folder, offset]
    # Kaldi's configurations export PATH alone, but these choose the Python that tasks use.
    variables = [
        f"{name}={value}"
        for name, value in os.environ.items()
        if re.fullmatch(r"DCASEKIT_\w+|PYTHONPATH", name, re.ASCII)
        and name not in (EXPORT_MARKER, STOP_FILE_VARIABLE, TERMINAL_VARIABLE)
    ]
    return _SCRIPT.format(
        signal=f"#SBATCH --signal=B:USR1@{settings.stop_warning}" if settings.stop_warning else "",
        directory=_quote([Path.cwd()]),
        mailbox=_quote([mailbox.folder]),
        mailbox_parent=_quote([mailbox.folder.parent]),
        errors=_quote([mailbox.errors]),
        file_wait=settings.file_wait,
        not_shared=FOLDER_NOT_SHARED,
        # srun then hands each rank all of the task's environment, the stop file included.
        variables=_quote([*variables, "SLURM_EXPORT_ENV=ALL"]),
        marker=EXPORT_MARKER,
        command=_quote([*command, *arguments, request.log, *request.words]),
    )


def _quote(words: Sequence[object]) -> str:
    """Words for bash in printable ASCII, which neither sbatch nor a node's locale can misread."""
    unsafe = re.compile(rb"[^ -~]|['\\]")
    escaped = (unsafe.sub(lambda c: b"\\x%02x" % ord(c[0]), os.fsencode(str(w))) for w in words)
    return " ".join(f"$'{word.decode()}'" for word in escaped)


def run_on_node(folder: str, offset: str, *arguments: str) -> int:
    environment = os.environ
    job_id, number = environment["SLURM_JOB_ID"], int(offset)
    if index := environment.get("SLURM_ARRAY_TASK_ID"):
        job_id, number = f"{environment['SLURM_ARRAY_JOB_ID']}_{index}", number + int(index)
    restarts = int(environment.get("SLURM_RESTART_COUNT", 0))
    environment.pop(TERMINAL_VARIABLE, None)
    if cpus := environment.get("SLURM_CPUS_PER_TASK"):
        environment["SRUN_CPUS_PER_TASK"] = cpus  # srun does not inherit it in every version
    mailbox = Mailbox(Path(folder))
    try:
        mailbox.write_nodes(job_id, restarts, environment["SLURM_JOB_NODELIST"])
        task = parse_request(arguments).task(number)
        # Slurm signals srun's ranks itself, and a SIGTERM would make srun kill them outright.
        outcome = run_task(task, mailbox.stop_file(job_id, restarts), spared=["srun"])
        mailbox.write_outcome(job_id, restarts, outcome)
    except OSError as error:
        print(describe_error(error))
        return WRAPPER_FAILED
    return TASK_FAILED if outcome.code else 0
