"""What every scorer takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

from dcasekit.errors import UserError


class Clip(NamedTuple):
    """Tokenized captions: lower-case words between single spaces."""

    hypothesis: str
    references: list[str]


@dataclass(frozen=True)
class Score:
    corpus: float
    clips: list[float]


class Unavailable(UserError):
    """A metric cannot be computed here. The message says why."""
