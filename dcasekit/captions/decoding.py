"""From a model's output, [1, tokens] of token numbers, to a caption, and captions as text."""

from collections.abc import Mapping

from dcasekit.captions.vocabulary import vocabulary_from
from dcasekit.data.ark import Matrix
from dcasekit.data.tables import format_table
from dcasekit.training.card import Card


def decode(card: Card, output: Matrix, seconds: float) -> str:
    return vocabulary_from(card.vocabulary).decode([int(token) for token in output[0]])


def _challenge(captions: Mapping[str, str]) -> str:
    return format_table([("file_name", "caption_predicted"), *captions.items()], ",")


FORMATS = {"challenge": _challenge}
