"""Features from arks, and the order in which training sees them."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcasekit.data.ark import Matrix, read_entry
from dcasekit.data.datadir import DataDir
from dcasekit.features.settings import FeatureSettings
from dcasekit.training.settings import TrainSettings

_BATCHES_SORTED_TOGETHER = 16


@dataclass(frozen=True)
class Batch:
    features: Tensor  # [clips, frames, bands] of log-mel; a short clip is repeated to fill it
    lengths: Tensor  # [clips], the frames that count
    labels: Tensor | None = None  # [clips, classes]
    frame_labels: Tensor | None = None  # [clips, frames, classes], NaN where they are not known
    tokens: Tensor | None = None  # [clips, captions, tokens]

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        # From pinned memory the copy does not block, so the next batch is made meanwhile.
        tensors = ((name, each) for name, each in vars(self).items() if each is not None)
        return Batch(**{n: each.pin_memory().to(device, non_blocking=True) for n, each in tensors})

    def changed(self, **fields: Any) -> "Batch":
        return dataclasses.replace(self, **fields)


class FeatureStore:
    """A data directory's features. What does not fit in `cache_bytes` streams from the arks."""

    def __init__(self, data: DataDir, settings: FeatureSettings, cache_bytes: float = 0) -> None:
        self._data, self._bands, self._room = data, settings.bands, cache_bytes
        self._least_deviation = settings.power / 2  # about 4 dB
        self._entries = data.complete("feats.scp")
        self._cache: dict[str, Matrix] = {}
        for key, made_with in data.tables.get("utt2digest", {}).items():
            if not made_with.startswith(settings.digest):
                raise data.error("utt2digest", key, "made with other settings than the system's")
        if "utt2num_frames" in data.tables:
            self.frames = {key: int(count) for key, count in data.numbers("utt2num_frames").items()}
        else:
            self.frames = {key: len(self[key]) for key in self._entries}
        self.keys = list(self.frames)

    def __getitem__(self, key: str) -> Matrix:
        if key in self._cache:
            return self._cache[key]
        matrix = read_entry(self._entries[key])
        if matrix.shape[1] != self._bands or not len(matrix):
            cause = f"the features are {matrix.shape}, and the system takes {self._bands} bands"
            raise self._data.error("feats.scp", key, cause)
        if matrix.nbytes <= self._room:
            self._cache[key] = matrix
            self._room -= matrix.nbytes
        return matrix

    @cached_property
    def statistics(self) -> tuple[Tensor, Tensor]:
        """Each band's mean and standard deviation."""
        total, squares = np.zeros(self._bands), np.zeros(self._bands)
        for key in self.frames:
            matrix = self[key].astype(np.float64)
            total += matrix.sum(axis=0)
            squares += np.einsum("tb,tb->b", matrix, matrix)
        count = sum(self.frames.values())
        # An empty band, as above a recording's own bandwidth, would otherwise be blown up.
        deviation = np.sqrt(
            np.maximum(squares / count - (total / count) ** 2, self._least_deviation**2)
        )
        return torch.tensor(total / count).float(), torch.tensor(deviation).float()


class Sampler:
    """An epoch's batches depend on its random generator alone, so any epoch can be replayed."""

    def __init__(
        self,
        settings: TrainSettings,
        frames: Mapping[str, int],
        classes: Mapping[str, Sequence[str]],
        by_length: bool,
    ) -> None:
        self._frames, self._by_length = frames, by_length
        # A long recording is drawn once for each excerpt that it holds.
        keys = [key for key in frames for _ in range(max(1, frames[key] // settings.max_frames))]
        pools = defaultdict(list)
        for key in keys:
            for label in (classes.get(key) if settings.balanced else None) or [""]:
                pools[label].append(key)
        self._pools = [pools[label] for label in sorted(pools)]
        self._size = min(settings.batch_size, len(keys))
        self.steps = settings.steps_per_epoch or len(keys) // self._size

    def epoch(self, random: np.random.Generator) -> list[list[str]]:
        wanted = self.steps * self._size
        turns = math.ceil(wanted / len(self._pools))
        draws = [
            _shuffled_passes(self._pools[i], turns, random)
            for i in random.permutation(len(self._pools))
        ]
        keys = [key for turn in zip(*draws, strict=True) for key in turn][:wanted]
        if self._by_length:
            span = self._size * _BATCHES_SORTED_TOGETHER
            groups = (keys[first : first + span] for first in range(0, wanted, span))
            keys = [key for group in groups for key in sorted(group, key=self._frames.__getitem__)]
        return [keys[i * self._size : (i + 1) * self._size] for i in random.permutation(self.steps)]


def _shuffled_passes(keys: list[str], count: int, random: np.random.Generator) -> list[str]:
    passes = range(math.ceil(count / len(keys)))
    return [keys[i] for _ in passes for i in random.permutation(len(keys))][:count]


def excerpts(lengths: Sequence[int], longest: int, random: np.random.Generator) -> np.ndarray:
    """[clips, frames] of frame numbers: a long clip from a random start, a short one repeated."""
    frames = min(max(lengths), longest)
    starts = [random.integers(length) if length > frames else 0 for length in lengths]
    return (np.array(starts)[:, None] + np.arange(frames)) % np.array(lengths)[:, None]
