"""Failures that the user can mend, which commands print without a traceback."""

import difflib
import sys
from collections.abc import Iterable


class UserError(Exception):
    """Bad input or a missing prerequisite. The message names the file, the line and the cause."""


def note(message: str) -> None:
    """Tell the user something. Standard output is kept for results."""
    print(message, file=sys.stderr, flush=True)


def some_of(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    shown = ", ".join(map(repr, listed[:most]))
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most} more"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """What to say after refusing `word`: the choice that was probably meant, or all of them."""
    known = sorted(choices)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
