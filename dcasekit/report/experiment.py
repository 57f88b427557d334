"""What an experiment's folder holds once it is scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dcasekit.data.datadir import read_kaldi_table
from dcasekit.data.keys import from_word
from dcasekit.data.pairs import Pairs
from dcasekit.errors import UserError
from dcasekit.files import digest, read_json, replacing, write_json
from dcasekit.system import System, load_system
from dcasekit.tasks import task_module
from dcasekit.training.card import CARD, Card

# The set whose score stands for an experiment is the first of these that it has.
MAIN_SETS = ("eval", "evaluation", "folds", "test")


def save_scores(task: str, pairs: Pairs[Any, Any], scores: Mapping[str, Any], path: Path) -> None:
    """With the scores goes each clip's part in them, which `dcasekit compare` resamples."""
    counts = task_module(task, "scoring").clip_statistics(pairs, scores)
    with replacing(path.with_suffix(".npz")) as draft, draft.open("wb") as file:
        np.savez_compressed(file, counts=counts, reference=digest([*pairs.reference.items()]))
    write_json(path, scores)


@dataclass(frozen=True)
class Round:
    number: int
    added: dict[str, int]
    card: Card | None  # None if it added nothing


@dataclass(frozen=True)
class Experiment:
    folder: Path

    @cached_property
    def card(self) -> Card:
        return Card.read(self.folder / "model")

    @cached_property
    def settings(self) -> dict[str, Any]:
        """As the user gave them. A relabelled model's own are those of its round."""
        path = self.folder / "system.yaml"
        return (load_system(path) if path.exists() else self.card.system).as_dict()

    @property
    def task(self) -> str:
        return self.card.system.task

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def output(self, name: str) -> Path:
        return self.folder / f"decode_{name}" / "output.csv"

    def has_scores(self, name: str) -> bool:
        return self.output(name).with_name("scores.json").exists()

    def scores(self, name: str) -> dict[str, Any]:
        if not self.has_scores(name):
            raise UserError(f"{self.folder}: there are no scores for '{name}'; run stage 6")
        return read_json(self.output(name).with_name("scores.json"))

    def clip_statistics(self, name: str) -> tuple[np.ndarray, str]:
        """[clips, 2, cells], and the fingerprint of the reference."""
        with np.load(self.output(name).with_name("scores.npz")) as stored:
            return stored["counts"], str(stored["reference"])

    @property
    def main_set(self) -> str:
        return next(filter(self.has_scores, MAIN_SETS), "test")

    def trainings(self) -> dict[str, Path]:
        """The folder of each training run: the first, each fold, each relabel round."""
        found = {"training": self.folder / "train"}
        found |= {path.name: path for path in sorted(self.folder.glob("train/fold*"))}
        found |= {
            f"round {each.number}": self.folder / f"relabel/{each.number}" for each in self.rounds
        }
        return {title: path for title, path in found.items() if (path / "history.json").exists()}

    def training_seconds(self) -> float:
        models = (folder / "model" for folder in self.trainings().values())
        cards = [Card.read(model) for model in models if model.exists()] or [self.card]
        return sum(card.facts.training_seconds for card in cards)

    @cached_property
    def systems(self) -> list[System]:
        """The model's, and those of an ensemble's parts."""
        return [Card.read(path.parent).system for path in (self.folder / "model").rglob(CARD)]

    @property
    def encoders(self) -> list[str]:
        """The pretrained models that it hears through, which bring outside data."""
        return sorted({system.features.encoder for system in self.systems} - {""})

    @cached_property
    def rounds(self) -> list[Round]:
        rounds = []
        for number in range(1, self.settings.get("relabel", {}).get("rounds", 0) + 1):
            folder = self.folder / "relabel" / str(number)
            if (folder / "added").exists():
                added = {
                    from_word(c): int(n) for c, n in read_kaldi_table(folder / "added").items()
                }
                card = Card.read(folder / "model") if (folder / "model").exists() else None
                rounds.append(Round(number, added, card))
        return rounds
