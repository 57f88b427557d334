"""A model folder without its weights: all that can be known of a model without torch."""

import dataclasses
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dcasekit.errors import UserError
from dcasekit.files import digest, file_digest, read_json, replacing, write_json
from dcasekit.settings import Count, build, givens_of
from dcasekit.system import RelabelledSystem, System, build_system

FORMAT_VERSION = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"
VOCABULARY, THRESHOLDS = "vocabulary.model", "thresholds.json"
PARTS = "parts"  # an ensemble has a numbered model folder in here for each part, and no weights


@dataclass(frozen=True)
class Facts:
    """What training found out."""

    window_frames: Count  # the longest stretch that the network saw at once
    labels: tuple[str, ...] = ()
    parameters: int = 0
    epochs: tuple[int, ...] = ()  # whose predictions are averaged
    validation_score: float = 0.0  # 0 too if there was no validation set
    training_seconds: float = 0.0
    fingerprint: str = ""  # of the settings and data


@dataclass(frozen=True)
class Card:
    system: System
    facts: Facts
    vocabulary: bytes = b""
    tuned: dict[str, Any] = field(default_factory=dict)  # `decode` settings for each label

    @classmethod
    def read(cls, folder: Path) -> "Card":
        path = folder / CARD
        if not path.is_file():
            hint = f"; did you mean {folder / 'model'}?" if (folder / "model").is_dir() else ""
            raise UserError(f"{folder}: not a model folder, for it has no {CARD}{hint}")
        stored = read_json(path)
        version = stored.get("format") if isinstance(stored, dict) else None
        if version != FORMAT_VERSION:
            raise UserError(
                f"{path}: the format is {version!r}, and this dcasekit reads {FORMAT_VERSION}; "
                "a later one may read it"
            )
        if not all(isinstance(stored.get(part), dict) for part in ("system", "facts")):
            raise UserError(f"{path}: 'system' or 'facts' is missing")
        system = build_system(givens_of(stored["system"], path), path)
        return cls(
            system,
            build(Facts, givens_of(stored["facts"], path), path),
            (folder / VOCABULARY).read_bytes() if (folder / VOCABULARY).exists() else b"",
            _read_tuned(folder / THRESHOLDS, system) if (folder / THRESHOLDS).exists() else {},
        )

    def write(self, folder: Path) -> None:
        facts = dataclasses.asdict(self.facts)
        stored = {"format": FORMAT_VERSION, "system": self.system.as_dict(), "facts": facts}
        write_json(folder / CARD, stored)
        if self.vocabulary:
            (folder / VOCABULARY).write_bytes(self.vocabulary)


def _read_tuned(path: Path, system: Any) -> dict[str, Any]:
    stored = read_json(path)
    if not isinstance(stored, dict) or not all(isinstance(own, dict) for own in stored.values()):
        raise UserError(f"{path}: expected a group of `decode` settings for each label")
    return {c: build(type(system.decode), givens_of(own, path), path) for c, own in stored.items()}


def parts_of(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{PARTS}/[0-9]*"), key=lambda path: (len(path.name), path.name))


def model_identity(folder: Path) -> str:
    """What a network's outputs depend on."""
    if parts := parts_of(folder):
        return digest([model_identity(part) for part in parts])
    card = Card.read(folder)
    settings = [card.system.as_dict(), card.facts.labels, card.facts.window_frames]
    return digest([settings, file_digest(folder / WEIGHTS)])


def select_model(system: System, candidates: Sequence[Path], folder: Path) -> Path:
    """Copy the best or last of the candidates to `folder`, with the system's way of decoding."""
    cards = {path: Card.read(path) for path in candidates}
    chosen = candidates[-1]
    if isinstance(system, RelabelledSystem) and system.relabel.select == "best":
        chosen = max(candidates, key=lambda path: cards[path].facts.validation_score)
    card = cards[chosen]
    if card.system.task != system.task:
        raise UserError(f"{chosen}: a model for {card.system.task}, and not for {system.task}")
    later = {name: getattr(system, name) for name in ("relabel", "decode") if hasattr(system, name)}
    card = dataclasses.replace(card, system=dataclasses.replace(card.system, **later))
    with replacing_model(folder) as draft:
        card.write(draft)
        shutil.copyfile(chosen / WEIGHTS, draft / WEIGHTS)
    return chosen


def replacing_model(folder: Path) -> AbstractContextManager[Path]:
    if folder.exists() and any(folder.iterdir()) and not (folder / CARD).exists():
        raise UserError(f"{folder}: holds something other than a model, so it is not replaced")
    return replacing(folder)
