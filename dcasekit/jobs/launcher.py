"""What the launchers share as commands: help, errors, and the report of failed tasks."""

import io
import signal
import sys
from collections.abc import Callable, Sequence

from dcasekit.errors import UserError, note
from dcasekit.jobs.logs import last_lines
from dcasekit.jobs.request import Request, parse_request

Failures = dict[int, str]  # task number -> what happened, such as "was cancelled"

MOST_FAILURES_LISTED = 5
LOG_LINES_SHOWN = 20

USAGE = """\
usage: {program} [--option VALUE]... [JOB=1:N] LOG COMMAND...

Runs COMMAND with its output in LOG, once for each number in the range, and exits 0 only if
every task did. JOB stands for that number in LOG and COMMAND. The command goes to bash: \\| makes
a pipe and \\> a redirection, while an argument with whitespace in it stays one literal word.

  --num-threads N    threads for each task (OMP_NUM_THREADS and the like; 1 in an array)
{options}"""


class Interrupted(Exception):
    def __init__(self, number: int) -> None:
        self.number = signal.Signals(number)


def launch(program: str, options_help: str, run: Callable[[Request], Failures]) -> int:
    """Carry out the command line with `run`, and return the exit status."""
    if isinstance(sys.stderr, io.TextIOWrapper):
        # Paths and log lines go out as the bytes that they came in as.
        sys.stderr.reconfigure(encoding=sys.getfilesystemencoding(), errors="surrogateescape")
    if sys.argv[1:2] in (["--help"], ["-h"]):
        print(USAGE.format(program=program, options=options_help), end="")
        return 0
    try:
        request = parse_request(sys.argv[1:])
        failures = run(request)
        if failures:
            note("\n".join(_report(program, request, failures)))
        return 1 if failures else 0
    except (UserError, OSError) as error:
        note(f"{program}: {describe_error(error)}")
        return 1
    except (Interrupted, KeyboardInterrupt) as interruption:
        number = interruption.number if isinstance(interruption, Interrupted) else signal.SIGINT
        note(f"{program}: stopped by {number.name}")
        # A calling script stops too only if this process dies of the signal.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        return 128 + number


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _report(program: str, request: Request, failures: Failures) -> Sequence[str]:
    numbers = sorted(failures)
    lines = []
    if ending := last_lines(log := request.task(numbers[0]).log, LOG_LINES_SHOWN):
        lines += [f"{program}: the end of {log}:", *(f"    {line}" for line in ending)]
    for number in numbers[:MOST_FAILURES_LISTED]:
        log = request.task(number).log
        lines.append(f"{program}: {request.name(number)} {failures[number]}; see {log}")
    if len(request.numbers) > 1:
        lines.append(f"{program}: {len(numbers)} of {len(request.numbers)} tasks failed")
    return lines
