"""The $cmd protocol: what a launcher's command line asks for."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dcasekit.errors import UserError

MAX_TASKS = 100_000

_RANGE = re.compile(r"([A-Za-z_]\w*)=(\d{1,9})(?::(\d{1,9}))?", re.ASCII)
# Also catches the `JOB=1:` that an unset variable leaves, which is no name for a log.
_MEANT_AS_RANGE = re.compile(r"\w+=[^/.]*", re.ASCII)
_OPTION = re.compile(r"--(\w[\w-]*)(?:=(.*))?", re.ASCII | re.DOTALL)


@dataclass(frozen=True)
class Task:
    command: str
    log: Path
    threads: int | None  # None leaves the environment's thread counts alone


@dataclass(frozen=True)
class Request:
    options: dict[str, str]  # names are spelled with hyphens
    variable: str | None  # None unless this is an array
    numbers: range
    log: str
    words: tuple[str, ...]
    threads: int | None

    def task(self, number: int) -> Task:
        log, *words = (
            substitute(text, self.variable, number) if self.variable else text
            for text in (self.log, *self.words)
        )
        return Task(shell_command(words), Path(log).absolute(), self.threads)

    def name(self, number: int) -> str:
        return f"{self.variable}={number}" if self.variable else "the task"


def parse_request(arguments: Sequence[str]) -> Request:
    options: dict[str, str] = {}
    variable, numbers = None, range(1, 2)
    rest = list(arguments)
    while rest and (rest[0].startswith("-") or _MEANT_AS_RANGE.fullmatch(rest[0])):
        word = rest.pop(0)
        if word.startswith("-"):
            _take_option(word, rest, options)
        elif variable:
            raise UserError(f"'{word}' is a second range; only one is allowed")
        else:
            variable, numbers = _parse_range(word)
    if len(rest) < 2 or not rest[0]:
        raise UserError("expected a log file and a command; see --help")
    log, *words = rest
    if variable and len(numbers) > 1 and substitute(log, variable, 0) == log:
        raise UserError(f"every task would write to {log}; put {variable} in its name")
    threads = 1 if variable else None
    if "num-threads" in options:
        threads = whole_number("--num-threads", options["num-threads"], least=1)
    return Request(options, variable, numbers, log, tuple(words), threads)


def _take_option(word: str, rest: list[str], options: dict[str, str]) -> None:
    match = _OPTION.fullmatch(word)
    if not match:
        raise UserError(f"'{word}' is not an option of the form --name VALUE")
    name, value = match[1].replace("_", "-"), match[2]
    if value is None and rest and not (rest[0].startswith("--") or _RANGE.fullmatch(rest[0])):
        value = rest.pop(0)
    if not value:
        raise UserError(f"--{name} needs a value")
    if name == "max-jobs-run":
        # A site's limit in $cmd and a script's own limit must both hold.
        limits = (value, options.get(name, value))
        value = str(min(whole_number(f"--{name}", limit, least=1) for limit in limits))
    options[name] = value


def _parse_range(word: str) -> tuple[str, range]:
    match = _RANGE.fullmatch(word)
    if not match:
        raise UserError(f"'{word}' is not a range such as JOB=1:4")
    numbers = range(int(match[2]), int(match[3] or match[2]) + 1)
    if not 1 <= len(numbers) <= MAX_TASKS:
        raise UserError(f"'{word}' has {len(numbers)} tasks; a range needs 1 to {MAX_TASKS}")
    return match[1], numbers


def whole_number(what: str, text: str, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < least:
        raise UserError(f"{what} needs a whole number of at least {least}, not '{text}'")
    return int(text)


def substitute(text: str, variable: str, number: int) -> str:
    """Put `number` wherever `variable` stands as a name of its own.

    Capitals also stand out between underscores in a lower-case name: `ali_JOB` changes,
    while `SLURM_JOB_ID` does not, and neither does `n_mels` for the variable `n`.
    """

    def replace(match: re.Match[str]) -> str:
        name = match[0]
        if name == variable:
            return str(number)
        others = name.replace(variable, "")
        if not variable.isupper() or others.isupper():
            return name
        return re.sub(rf"(?<![^_]){variable}(?![^_])", str(number), name)

    return re.sub(r"\w+", replace, text, flags=re.ASCII)


def shell_command(words: Sequence[str]) -> str:
    """Join words for bash: plain ones as they are, so that `|` works, and the rest as text."""
    return " ".join(
        word if re.fullmatch(r"\S+", word, re.ASCII) else shlex.quote(word) for word in words
    )
