"""What a training run is made from, and whether a folder already holds its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dcasekit.data.datadir import DataDir
from dcasekit.data.identity import data_identity
from dcasekit.data.operations import combine
from dcasekit.errors import UserError, some_of
from dcasekit.files import digest, file_digest
from dcasekit.system import TRAINING_SECTIONS, RelabelledSystem, System
from dcasekit.training.card import WEIGHTS, Card


@dataclass(frozen=True)
class Plan:
    system: System
    train: DataDir
    valid: DataDir | None
    init: Path | None = None  # a model to take weights from
    previous: Card | None = None  # in a relabel round, the model whose classes are kept
    unlabelled: DataDir | None = None  # for the mean teacher

    def __post_init__(self) -> None:
        for data in filter(None, [self.train, self.valid, self.unlabelled]):
            if not data.keys:
                raise UserError(f"{data.path}: there are no clips")
        if self.valid and (both := sorted(set(self.train.keys) & set(self.valid.keys))):
            raise UserError(f"{self.train.path} and {self.valid.path} both hold {some_of(both)}")
        if self.init:
            Card.read(self.init)

    @cached_property
    def fingerprint(self) -> str:
        settings = self.system.as_dict()
        settings["train"]["init"] = self.init and file_digest(self.init / WEIGHTS)
        data = [data_identity(self.train), self.valid and data_identity(self.valid)]
        data += [data_identity(self.unlabelled)] if self.unlabelled else []
        return digest([[settings.get(section) for section in TRAINING_SECTIONS], data])

    def is_done_in(self, folder: Path) -> bool:
        model = folder / "model"
        if model.exists() and Card.read(model).facts.fingerprint != self.fingerprint:
            raise UserError(f"{model} was trained with other settings or data; use another folder")
        return model.exists()


def plan_training(
    system: System,
    train: Sequence[Path],
    valid: Path | None,
    after: Path | None,
    unlabelled: Path | None = None,
) -> Plan:
    """With `after`, this is the relabel round that follows that model."""
    data = combine([_read(each, system) for each in train]), _read(valid, system) if valid else None
    if (after or system.train.unlabelled_clips) and not isinstance(system, RelabelledSystem):
        raise UserError(f"there is no learning from unlabelled clips for {system.task}")
    pool = _read(unlabelled, system) if unlabelled and system.train.unlabelled_clips else None
    if not after:
        init = Path(system.train.init) if system.train.init else None
        return Plan(system, *data, init, unlabelled=pool)
    assert isinstance(system, RelabelledSystem)
    init = after if system.relabel.fine_tune else None
    return Plan(system.for_round(), *data, init, Card.read(after), pool)


def _read(folder: Path, system: System) -> DataDir:
    data = DataDir.read(folder)
    for column, wanted in system.train.only.items():
        values = data.complete(f"utt2{column}")
        data = data.subset(key for key, value in values.items() if value == wanted)
    return data
