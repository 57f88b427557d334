"""Finding each class's thresholds, and its median filter or boxes, on a validation set."""

import dataclasses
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
from dcasekit.settings import stored
from dcasekit.training.card import THRESHOLDS, Card
from dcasekit.training.outputs import Outputs


@dataclasses.dataclass(frozen=True)
class Grid:
    thresholds: Sequence[float]
    median_seconds: Sequence[float]
    clip_thresholds: Sequence[float]
    box_seconds: Sequence[float] = ()
    merge_ratios: Sequence[float] = ()


# Linear-softmax pooling leaves the quieter frames of an event with very low probabilities.
FINE = Grid(
    (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    (0, 0.12, 0.2, 0.3, 0.45, 0.7, 1.0, 1.5, 2.2, 3.0),
    (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
)
COARSE = Grid((0.01, 0.05, 0.2, 0.5), (0.12, 0.45, 2), (0.2, 0.5, 0.8))  # after each epoch
WITH_BOXES = dataclasses.replace(
    FINE, box_seconds=(0.16, 0.32, 0.48, 0.64, 1.0), merge_ratios=(1.5, 2, 3, 5, 10, 30)
)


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
        families = _families(grid, features.frame_seconds)
        best = {}
        for label, matcher in self._matchers.items():
            number, winners = self._card.facts.labels.index(label), []
            for rules in families:
                found = (timeline.detect(number, rule) for rule in rules.flat)
                f1 = np.array(
                    [
                        [matcher.f1(*each.above(tag)[:3]) for tag in grid.clip_thresholds]
                        for each in found
                    ]
                ).reshape(*rules.shape, -1)
                plateau = _smoothed(f1)
                place = np.unravel_index(plateau.argmax(), f1.shape)
                tag = grid.clip_thresholds[int(place[-1])]
                chosen = dataclasses.replace(rules[place[:-1]], clip_threshold=tag)
                winners.append((plateau[place], chosen, float(f1[place])))
            best[label] = max(winners, key=lambda winner: winner[0])[1:]
        return best


def _families(grid: Grid, frame_seconds: float) -> list[np.ndarray]:
    """Arrays of rules, in which neighbours are alike: one with medians, and one with boxes."""
    widths = sorted({int(each / frame_seconds) | 1 for each in grid.median_seconds})
    reaches = sorted({max(1, round(each / frame_seconds)) for each in grid.box_seconds})
    medians = [[Rule(threshold, width) for width in widths] for threshold in grid.thresholds]
    boxes = [
        [
            [Rule(t, box_frames=reach, merge_ratio=ratio) for t in grid.thresholds]
            for ratio in grid.merge_ratios
        ]
        for reach in reaches
    ]
    return [np.array(family) for family in (medians, boxes) if family]


def tune_model(model: Path, validation: Path, outputs: Path) -> None:
    """Give the model its thresholds, if its settings ask for that."""
    card, data = Card.read(model), DataDir.read(validation)
    if not isinstance(card.system, Settings) or not card.system.decode.tune:
        return
    tuner = Tuner(card, data)
    if not tuner.has_times:
        note(f"{validation} has no event times to tune on, so the `decode` settings stand")
        return
    grid = WITH_BOXES if card.system.decode.tune_boxes else FINE
    best = tuner.best_rules(Outputs(model, data, outputs), grid)
    write_json(model / THRESHOLDS, {c: stored(rule) for c, (rule, _) in best.items()})
    note(f"Tuned {len(best)} classes on {validation}: see the model's {THRESHOLDS}")


def _smoothed(scores: np.ndarray) -> np.ndarray:
    """A setting counts with its neighbours, since a lone peak on a few dozen events is luck."""
    for axis in range(scores.ndim):
        places = np.arange(scores.shape[axis])
        before, after = (scores.take(places + step, axis, mode="clip") for step in (-1, 1))
        scores = (before + 4 * scores + after) / 6
    return scores
