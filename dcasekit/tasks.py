"""The three tasks, found by name, so that shared code imports none of them."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from dcasekit.errors import UserError, suggestion

TASKS = ("scenes", "events", "captions")


def task_module(task: str, part: str) -> Any:
    """One of the modules that every task has. Only `learning` imports torch.

    settings   `Settings`, a `System`, and `NETWORKS`, the built-in models
    learning   `Learner`, a `training.learner.Learner`
    decoding   `decode(card, output, seconds)`, and `FORMATS`, which write such results by name
    scoring    `pair(reference, hypothesis)`, `score(pairs)`, `tables(scores)`, `remarks(scores)`,
               `HEADLINES`, `show(figure)`, and `clip_statistics(pairs, scores)`: [clips, 2, cells]
               of numerators and denominators, whose sums' mean ratio is the headline figure

    Events also have `tuning` and `frame_scores`.
    """
    return importlib.import_module(f"dcasekit.{task}.{part}")


def formatter(task: str, name: str) -> Callable[[Mapping[str, Any]], str]:
    """What writes the task's results, given by clip name, in the format called `name`."""
    formats = task_module(task, "decoding").FORMATS
    if name not in formats:
        raise UserError(f"--format: there is no {name!r} for {task}; {suggestion(name, formats)}")
    return formats[name]
