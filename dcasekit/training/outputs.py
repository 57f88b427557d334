"""A model's outputs for a data directory: one ark for each job, and the results that they give."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dcasekit.data.ark import Matrix, read_ark
from dcasekit.data.datadir import DataDir
from dcasekit.data.identity import data_identity
from dcasekit.data.keys import from_word
from dcasekit.errors import UserError
from dcasekit.features.settings import FeatureSettings
from dcasekit.files import digest, write_text
from dcasekit.tasks import formatter, task_module
from dcasekit.training.card import Card, model_identity


class Outputs:
    """The arks are named after the model and the data, so that no others are taken for them."""

    def __init__(self, model: Path, data: DataDir, folder: Path, tags_only: bool = False) -> None:
        self.folder = folder
        kind = "tags" if tags_only else "outputs"
        self._stem = f"{kind}.{digest([model_identity(model), data_identity(data)])[:8]}"

    def ark(self, job: int, jobs: int) -> Path:
        return self.folder / f"{self._stem}.{job}.of.{jobs}.ark"

    def arks(self) -> list[Path]:
        """Those of a run whose jobs have all finished, if there is one."""
        for first in sorted(self.folder.glob(f"{self._stem}.1.of.*.ark")):
            jobs = int(first.name.split(".")[-2])
            arks = [self.ark(job, jobs) for job in range(1, jobs + 1)]
            if all(ark.is_file() for ark in arks):
                return arks
        return []

    def __iter__(self) -> Iterator[tuple[str, Matrix]]:
        if not (arks := self.arks()):
            raise UserError(
                f"{self.folder}: this model's outputs for this data are not all here; "
                "run every job of `dcasekit infer` first"
            )
        return (clip for ark in arks for clip in read_ark(ark))


def timed_outputs(model: Path, data: Path, folder: Path) -> Iterator[tuple[str, Matrix, float]]:
    """Each clip's key, output and seconds."""
    directory = DataDir.read(data)
    seconds = directory.numbers("utt2dur")
    return ((key, output, seconds[key]) for key, output in Outputs(model, directory, folder))


def write_results(card: Card, model: Path, data: Path, folder: Path, form: str) -> None:
    decode = task_module(card.system.task, "decoding").decode
    write, clips = formatter(card.system.task, form), timed_outputs(model, data, folder)
    results = {from_word(key): decode(card, output, seconds) for key, output, seconds in clips}
    write_text(folder / "output.csv", write(dict(sorted(results.items()))))


def average_outputs(outputs: Sequence[Matrix], features: Sequence[FeatureSettings]) -> Matrix:
    """The mean of several models' outputs for one clip, at the frames of the first."""
    first = features[0]
    centres = first.first_centre_seconds + np.arange(len(outputs[0])) * first.frame_seconds
    nearest = (np.rint((centres - f.first_centre_seconds) / f.frame_seconds) for f in features)
    aligned = zip(outputs, nearest, strict=True)
    return np.mean([own.take(rows.astype(int), 0, mode="clip") for own, rows in aligned], axis=0)
