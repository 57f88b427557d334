"""Task logs, in the layout that Kaldi's tools read. They are bytes, so any locale will do."""

import os
import time
from pathlib import Path
from typing import BinaryIO

from dcasekit.jobs.request import Request


def prepare_logs(request: Request) -> None:
    """Empty the logs, so that a task that never starts does not show an earlier run's lines."""
    # A launcher inside a requeued job continues the logs of that job's earlier run.
    mode = "wb" if os.environ.get("SLURM_RESTART_COUNT", "0") == "0" else "ab"
    for number in request.numbers:
        log = request.task(number).log
        log.parent.mkdir(parents=True, exist_ok=True)
        log.open(mode).close()


def write_header(log: BinaryIO, command: str) -> None:
    place = os.uname().nodename
    if job := os.environ.get("SLURM_JOB_ID"):
        place += f", in Slurm job {job}"
    _write_comments(log, *command.split("\n"), f"Started at {_now()} on {place}", "")


def write_footer(log: BinaryIO, code: int, seconds: float, threads: int, killed: bool) -> None:
    _write_comments(
        log,
        *(["Killed the processes that were still running"] if killed else []),
        f"Accounting: time={seconds:.0f} threads={threads}",
        f"Ended (code {code}) at {_now()}, elapsed time {seconds:.0f} seconds",
    )


def _write_comments(log: BinaryIO, *lines: str) -> None:
    mid_line = _last_bytes(Path(log.name), 1) not in (b"", b"\n")
    text = "".join(f"# {line}\n" if line else "#\n" for line in lines)
    log.write(b"\n" * mid_line + os.fsencode(text))


def _now() -> str:
    return time.strftime("%a %b %d %H:%M:%S %Z %Y")


def last_lines(path: Path, count: int) -> list[str]:
    return [os.fsdecode(line) for line in _last_bytes(path, 8192).splitlines()[-count:]]


def _last_bytes(path: Path, count: int) -> bytes:
    if not path.is_file():  # such as /dev/null, or a log that its task deleted
        return b""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - count))
        return file.read(count)
