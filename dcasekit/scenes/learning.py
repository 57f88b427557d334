"""Training and running a classifier. A clip's output is [1, classes] of probabilities."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dcasekit.data.ark import Matrix
from dcasekit.data.datadir import DataDir
from dcasekit.scenes.decoding import decode
from dcasekit.scenes.scoring import class_accuracies, scenes_of
from dcasekit.scenes.settings import Settings
from dcasekit.training import learner
from dcasekit.training.batches import Batch
from dcasekit.training.model import Member


class Learner(learner.Learner[Settings]):
    def targets(self, data: DataDir) -> learner.Targets:
        scenes_of(data)  # each clip must have one label
        labels = self.multi_hot(data)
        return lambda keys, frames: {"labels": torch.stack([labels[key] for key in keys])}

    def loss(self, member: Member, batch: Batch, done: float) -> Tensor:
        assert batch.labels is not None
        smoothing = self.system.objective.label_smoothing
        labels = batch.labels * (1 - smoothing) + smoothing / self.outputs
        logits = self._logits(member, batch.features)
        if self.system.objective.loss == "binary":
            return functional.binary_cross_entropy_with_logits(logits, labels)
        return functional.cross_entropy(logits, labels)

    def infer(self, members: Sequence[Member], batch: Batch) -> list[Matrix]:
        logits = torch.stack([self._logits(member, batch.features) for member in members])
        binary = self.system.objective.loss == "binary"
        probabilities = logits.sigmoid() if binary else logits.softmax(dim=2)
        return list(probabilities.mean(dim=0)[:, None].cpu().numpy())

    def join(self, outputs: Sequence[Matrix], starts: Sequence[int]) -> Matrix:
        return np.mean(outputs, axis=0)

    def validator(self, data: DataDir) -> learner.Validator:
        scenes = scenes_of(data)

        def accuracy(outputs: Iterable[tuple[str, Matrix]]) -> float:
            heard = {key: decode(self.card, output, 0) for key, output in outputs}
            return float(np.mean(list(class_accuracies(scenes, heard).values())))

        return accuracy

    def _logits(self, member: Member, features: Tensor) -> Tensor:
        result = member.network(member.standardise(features))
        clip = result[0] if isinstance(result, tuple) else result
        return self.checked(clip, len(features), self.outputs)
