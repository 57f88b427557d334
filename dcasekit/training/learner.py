"""What a task tells the trainer: its targets, its loss, its predictions and how good they are."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from dcasekit.data.ark import Matrix
from dcasekit.data.datadir import DataDir
from dcasekit.data.labels import tags_of
from dcasekit.errors import UserError, some_of
from dcasekit.system import System
from dcasekit.tasks import task_module
from dcasekit.training.batches import Batch
from dcasekit.training.card import Card
from dcasekit.training.model import Member

# From a batch's keys and frame numbers [clips, frames] to its fields, such as `labels`.
Targets = Callable[[Sequence[str], np.ndarray], dict[str, Tensor]]
# From each clip's output to a score; higher is better.
Validator = Callable[[Iterable[tuple[str, Matrix]]], float]


S = TypeVar("S", bound=System)


class Learner(ABC, Generic[S]):
    # Whether the network is told each clip's length. If not, it is never given padding.
    takes_lengths: ClassVar[bool] = False

    def __init__(self, card: Card) -> None:
        self.card, self.system = card, cast(S, card.system)

    @classmethod
    def labels_and_vocabulary(cls, system: S, data: DataDir) -> tuple[tuple[str, ...], bytes]:
        """What the model can say, from its training data."""
        tags = tags_of(data)
        labels = tuple(sorted({label for key in data.keys for label in tags[key]}))
        if not labels:
            raise UserError(f"{data.path / 'text'}: no clip has a label")
        return labels, b""

    @property
    def outputs(self) -> int:
        return len(self.card.facts.labels)

    def multi_hot(self, data: DataDir) -> dict[str, Tensor]:
        """Each clip's labels, as [classes] of 0 and 1."""
        tags, labels = tags_of(data), self.card.facts.labels
        rows = np.zeros((len(data.keys), len(labels)), np.float32)
        places = {label: place for place, label in enumerate(labels)}
        for row, key in zip(rows, data.keys, strict=True):
            if unknown := [label for label in tags[key] if label not in places]:
                raise data.error("text", key, f"the model has no class {some_of(unknown)}")
            row[[places[label] for label in tags[key]]] = 1
        return dict(zip(data.keys, torch.from_numpy(rows), strict=True))

    def checked(self, logits: object, *shape: int | None) -> Tensor:
        """Hold a user's network to the documented shapes. None stands for any size."""
        found = list(logits.shape) if isinstance(logits, Tensor) else []
        if len(found) != len(shape) or any(
            b not in (a, None) for a, b in zip(found, shape, strict=True)
        ):
            wanted = ", ".join(str(size or "any") for size in shape)
            raise UserError(
                f"model: {self.system.model} must return logits of [{wanted}], "
                f"not {found or type(logits).__name__}"
            )
        return cast(Tensor, logits).float()

    def with_settings(self, **sections: Any) -> Self:
        system = dataclasses.replace(self.system, **sections)
        return type(self)(dataclasses.replace(self.card, system=system))

    def for_validation(self) -> "Learner[S]":
        return self

    def taught(self, teacher: Member, batch: Batch) -> Batch:
        """The batch, whose last clips lack labels, with what the teacher hears in them."""
        raise NotImplementedError  # a plan refuses unlabelled clips for such a task

    @abstractmethod
    def targets(self, data: DataDir) -> Targets: ...

    @abstractmethod
    def loss(self, member: Member, batch: Batch, done: float) -> Tensor:
        """The mean over the batch's clips. `done` is the share of the steps that have passed."""

    @abstractmethod
    def infer(self, members: Sequence[Member], batch: Batch) -> list[Matrix]:
        """One output for each clip, which the task's `decode` understands."""

    @abstractmethod
    def join(self, outputs: Sequence[Matrix], starts: Sequence[int]) -> Matrix:
        """A long clip's output, from those of equal windows that start at these frames."""

    @abstractmethod
    def validator(self, data: DataDir) -> Validator: ...


def learner_for(card: Card) -> Learner[Any]:
    return task_module(card.system.task, "learning").Learner(card)
