"""Running a model over clips, in batches that do not depend on the number of jobs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dcasekit.data.ark import Matrix
from dcasekit.precision import mixed_precision
from dcasekit.training.batches import Batch, FeatureStore
from dcasekit.training.card import Card
from dcasekit.training.learner import Learner, learner_for
from dcasekit.training.model import Member, load_members, read_weights

_FRAMES_IN_A_BATCH = {"cpu": 2**13, "cuda": 2**16}


@dataclass(frozen=True)
class Runner:
    learner: Learner[Any]
    members: Sequence[Member]
    device: torch.device
    batch_frames: int = 0  # which bound the memory; 0 for what suits the device

    @classmethod
    def load(cls, folder: Path, device: torch.device, float32: bool = False) -> "Runner":
        learner = learner_for(Card.read(folder))
        if float32:
            learner = learner.with_settings(
                train=replace(learner.system.train, precision="float32")
            )
        members = load_members(learner.card.system, learner.outputs, read_weights(folder), device)
        return cls(learner, members, device)

    def run(self, store: FeatureStore, job: int = 1, jobs: int = 1) -> Iterator[tuple[str, Matrix]]:
        """The key and output of each clip in one job's share."""
        for keys in self._plan(store.frames)[job - 1 :: jobs]:
            if len(keys) == 1:
                yield keys[0], self.run_one(store[keys[0]])
            else:
                yield from zip(keys, self._run_batch([store[key] for key in keys]), strict=True)

    def run_one(self, features: Matrix) -> Matrix:
        """A clip of any length. One much longer than the training clips is run in windows."""
        if not self._needs_windows(len(features)):
            return self._run_batch([features])[0]
        window = self.learner.card.facts.window_frames
        last = len(features) - window
        starts = [*range(0, last, max(1, window // 2)), last]
        size = max(1, self._frames_at_once // window)
        outputs = []
        for first in range(0, len(starts), size):
            outputs += self._run_batch(
                [features[s : s + window] for s in starts[first : first + size]]
            )
        return self.learner.join(outputs, starts)

    @property
    def _frames_at_once(self) -> int:
        return self.batch_frames or _FRAMES_IN_A_BATCH[self.device.type]

    def _needs_windows(self, frames: int) -> bool:
        return frames > 1.25 * self.learner.card.facts.window_frames

    def _plan(self, frames: Mapping[str, int]) -> list[list[str]]:
        batches: list[list[str]] = []
        for key in sorted(frames, key=lambda key: (frames[key], key)):
            batch = batches[-1] if batches else []
            if (
                batch
                and (self.learner.takes_lengths or frames[batch[0]] == frames[key])
                and (len(batch) + 1) * frames[key] <= self._frames_at_once
                and not self._needs_windows(frames[key])
            ):
                batch.append(key)
            else:
                batches.append([key])
        return batches

    @torch.no_grad()  # under inference_mode, autocast would convert the weights anew for each token
    def _run_batch(self, clips: Sequence[Matrix]) -> list[Matrix]:
        lengths = [len(clip) for clip in clips]
        features = np.zeros((len(clips), max(lengths), clips[0].shape[1]), np.float32)
        for row, clip in zip(features, clips, strict=True):
            row[: len(clip)] = clip
        batch = Batch(torch.from_numpy(features), torch.tensor(lengths)).to(self.device)
        with mixed_precision(self.device, self.learner.system.train.precision):
            return self.learner.infer(self.members, batch)
