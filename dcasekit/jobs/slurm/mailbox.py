"""The folder on the shared file system through which tasks report to their launcher."""

import dataclasses
from contextlib import suppress
from pathlib import Path

from dcasekit.files import read_json, read_text, write_json, write_text
from dcasekit.jobs.task import Outcome


@dataclasses.dataclass(frozen=True)
class Mailbox:
    """Every launch has a new folder, and every run of a job has files of its own in it.

    No file is ever rewritten, so neither an earlier run nor a cache can show a stale status.
    """

    folder: Path

    @property
    def errors(self) -> Path:
        """What batch scripts print outside their tasks."""
        return self.folder / "errors"

    def stop_file(self, job_id: str, restarts: int) -> Path:
        return self.folder / f"{job_id}.{restarts}.stop"

    def write_nodes(self, job_id: str, restarts: int, nodes: str) -> None:
        write_text(self.folder / f"{job_id}.{restarts}.nodes", nodes)

    def read_nodes(self, job_id: str, restarts: int) -> str | None:
        with suppress(OSError):
            return read_text(self.folder / f"{job_id}.{restarts}.nodes")
        return None

    def write_outcome(self, job_id: str, restarts: int, outcome: Outcome) -> None:
        write_json(self.folder / f"{job_id}.{restarts}.status", dataclasses.asdict(outcome))

    def read_outcomes(self, restarts_by_id: dict[str, int]) -> dict[str, Outcome]:
        """The outcomes that have arrived for these runs."""
        outcomes = {}
        # A listing makes NFS look again, whereas it remembers that a single name was missing.
        with suppress(OSError):
            names = {path.name for path in self.folder.iterdir()}
            for job_id, restarts in restarts_by_id.items():
                if (name := f"{job_id}.{restarts}.status") in names:
                    outcomes[job_id] = Outcome(**read_json(self.folder / name))
        return outcomes
