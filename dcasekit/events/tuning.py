"""Finding each class's thresholds and median filter on a validation set."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dcasekit.data.ark import Matrix
from dcasekit.data.datadir import DataDir
from dcasekit.data.labels import events_of
from dcasekit.errors import note
from dcasekit.events.matching import Matcher
from dcasekit.events.settings import Rule, Settings
from dcasekit.events.timeline import Timeline
from dcasekit.files import write_json
from dcasekit.training.card import THRESHOLDS, Card
from dcasekit.training.outputs import Outputs


@dataclasses.dataclass(frozen=True)
class Grid:
    thresholds: Sequence[float]
    median_seconds: Sequence[float]
    clip_thresholds: Sequence[float]


# Linear-softmax pooling leaves the quieter frames of an event with very low probabilities.
FINE = Grid(
    (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    (0, 0.12, 0.2, 0.3, 0.45, 0.7, 1.0, 1.5, 2.2, 3.0),
    (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
)
COARSE = Grid((0.01, 0.05, 0.2, 0.5), (0.12, 0.45, 2), (0.2, 0.5, 0.8))  # after each epoch


class Tuner:
    def __init__(self, card: Card, data: DataDir) -> None:
        self._card, self._seconds = card, data.numbers("utt2dur")
        events = events_of(data)
        self._keys = [key for key in data.keys if key in events]
        # Clips without audio come last, so their events count as missed.
        clips = [events[key] for key in [*self._keys, *events.keys() & data.missing.keys()]]
        matchers = {label: Matcher(clips, label) for label in card.facts.labels}
        self._matchers = {label: each for label, each in matchers.items() if len(each.clips)}

    @property
    def has_times(self) -> bool:
        return bool(self._keys and self._matchers)

    def best_rules(
        self, outputs: Iterable[tuple[str, Matrix]], grid: Grid
    ) -> dict[str, tuple[Rule, float]]:
        """A rule and its event F1 for each class that the validation set holds."""
        by_key, features = dict(outputs), self._card.system.features
        seconds = [self._seconds[key] for key in self._keys]
        timeline = Timeline([by_key[key] for key in self._keys], seconds, features)
        widths = sorted({int(each / features.frame_seconds) | 1 for each in grid.median_seconds})
        rules = [Rule(*setting) for setting in itertools.product(grid.thresholds, widths)]
        best = {}
        for label, matcher in self._matchers.items():
            found = (timeline.detect(self._card.facts.labels.index(label), rule) for rule in rules)
            f1 = np.array(
                [
                    [matcher.f1(*each.above(tag)[:3]) for tag in grid.clip_thresholds]
                    for each in found
                ]
            )
            plateau = _smoothed(f1.reshape(len(grid.thresholds), len(widths), -1))
            rule, tag = divmod(int(plateau.argmax()), f1.shape[1])
            chosen = dataclasses.replace(rules[rule], clip_threshold=grid.clip_thresholds[tag])
            best[label] = chosen, float(f1[rule, tag])
        return best


def tune_model(model: Path, validation: Path, outputs: Path) -> None:
    """Give the model its thresholds, if its settings ask for that."""
    card, data = Card.read(model), DataDir.read(validation)
    if not isinstance(card.system, Settings) or not card.system.decode.tune:
        return
    tuner = Tuner(card, data)
    if not tuner.has_times:
        note(f"{validation} has no event times to tune on, so the `decode` settings stand")
        return
    best = tuner.best_rules(Outputs(model, data, outputs), FINE)
    write_json(model / THRESHOLDS, {c: dataclasses.asdict(rule) for c, (rule, _) in best.items()})
    note(f"Tuned {len(best)} classes on {validation}: see {model / THRESHOLDS}")


def _smoothed(scores: np.ndarray) -> np.ndarray:
    """A setting counts with its neighbours, since a lone peak on a few dozen events is luck."""
    for axis in range(scores.ndim):
        places = np.arange(scores.shape[axis])
        before, after = (scores.take(places + step, axis, mode="clip") for step in (-1, 1))
        scores = (before + 4 * scores + after) / 6
    return scores
