"""From frame probabilities to timed events, for one clip or for many at once.

A clip's output is [frames, 2 * classes]: each frame's probabilities, and then those of the clip,
or of the window in a long recording, that the frame lies in.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcasekit.data.ark import Matrix
from dcasekit.events.settings import Rule
from dcasekit.features.settings import FeatureSettings


class Detections(NamedTuple):
    clips: NDArray[np.intp]
    onsets: NDArray[np.float64]
    offsets: NDArray[np.float64]
    tag_scores: Matrix  # the probability of the class in the clip around the event

    def above(self, clip_threshold: float) -> "Detections":
        kept = self.tag_scores >= clip_threshold
        return Detections(*(column[kept] for column in self))  # type: ignore[arg-type]


def tag_scores(output: Matrix) -> Matrix:
    """[classes], the clip's probabilities."""
    return output[:, output.shape[1] // 2 :].max(axis=0)


class Timeline:
    """The frames of some clips, end to end."""

    def __init__(
        self, outputs: Sequence[Matrix], seconds: Sequence[float], features: FeatureSettings
    ) -> None:
        frames = np.array([len(output) for output in outputs])
        self._scores, self._tags = np.split(np.ascontiguousarray(np.concatenate(outputs).T), 2)
        self._clips = np.repeat(np.arange(len(frames)), frames)
        self._ends = np.cumsum(frames)[self._clips]
        self._starts = self._ends - frames[self._clips]
        # A frame reaches half a hop from its centre; the outer ones reach the clip's edges.
        places = np.arange(len(self._clips)) - self._starts
        last = np.floor(np.asarray(seconds) * 1000 + 1e-6)[self._clips] / 1000
        left = features.first_centre_seconds + (places - 0.5) * features.frame_seconds
        self._onsets = np.where(places == 0, 0.0, left.round(3).clip(0, last))
        is_last = places == frames[self._clips] - 1
        self._offsets = np.where(is_last, last, np.roll(self._onsets, -1))
        self._is_first, self._is_last = places == 0, is_last
        self._spans: dict[int, tuple[NDArray[np.intp], NDArray[np.intp]]] = {}

    def detect(self, label: int, rule: Rule) -> Detections:
        active = self._median(self._scores[label] > rule.threshold, rule.median_frames)
        first = np.flatnonzero(active & (self._is_first | ~np.roll(active, 1)))
        last = np.flatnonzero(active & (self._is_last | ~np.roll(active, -1)))
        if rule.join_frames and len(first):
            apart = first[1:] - last[:-1] - 1 > rule.join_frames
            apart |= self._clips[first[1:]] != self._clips[last[:-1]]
            first, last = first[np.r_[True, apart]], last[np.r_[apart, True]]
        kept = (last - first >= rule.drop_frames) & (self._offsets[last] > self._onsets[first])
        first, last = first[kept], last[kept]
        tags = self._tags[label]
        tags = np.maximum(tags[(first + last) // 2], np.maximum(tags[first], tags[last]))
        found = Detections(self._clips[first], self._onsets[first], self._offsets[last], tags)
        return found.above(rule.clip_threshold)

    def _median(self, active: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
        """The majority in a window, which is cut short at a clip's edges."""
        if width == 1:
            return active
        if width not in self._spans:
            places = np.arange(len(active))
            low = np.maximum(places - width // 2, self._starts)
            self._spans[width] = low, np.minimum(places + width // 2 + 1, self._ends)
        low, high = self._spans[width]
        counts = np.concatenate([[0], np.cumsum(active)])
        return 2 * (counts[high] - counts[low]) > high - low
