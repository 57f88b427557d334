"""A model's outputs for a data directory: one ark for each job."""

from collections.abc import Iterator
from pathlib import Path

from dcasekit.data.ark import Matrix, read_ark
from dcasekit.data.datadir import DataDir
from dcasekit.data.identity import data_identity
from dcasekit.errors import UserError
from dcasekit.files import digest
from dcasekit.training.card import model_identity


class Outputs:
    """The arks are named after the model and the data, so that no others are taken for them."""

    def __init__(self, model: Path, data: DataDir, folder: Path, tags_only: bool = False) -> None:
        self.folder = folder
        kind = "tags" if tags_only else "outputs"
        self._stem = f"{kind}.{digest([model_identity(model), data_identity(data)])[:8]}"

    def ark(self, job: int, jobs: int) -> Path:
        return self.folder / f"{self._stem}.{job}.of.{jobs}.ark"

    def __iter__(self) -> Iterator[tuple[str, Matrix]]:
        for first in sorted(self.folder.glob(f"{self._stem}.1.of.*.ark")):
            jobs = int(first.name.split(".")[-2])
            arks = [self.ark(job, jobs) for job in range(1, jobs + 1)]
            if all(ark.is_file() for ark in arks):
                return (clip for ark in arks for clip in read_ark(ark))
        raise UserError(
            f"{self.folder}: this model's outputs for this data are not all here; "
            "run every job of `dcasekit infer` first"
        )
