"""The state of a training run, from which it goes on exactly."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

import torch

from dcasekit.errors import UserError, note
from dcasekit.files import remove, write_json
from dcasekit.training.model import Member, Weights, nest, read_tensors, unnest, write_tensors
from dcasekit.training.settings import TrainSettings

FORMAT_VERSION = 1
HISTORY = "history.json"


@dataclass
class Progress:
    fingerprint: str
    step: int = 0  # within the epoch
    loss_sum: float = 0.0  # over those steps
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)  # one entry a finished epoch

    def kept_epochs(self, settings: TrainSettings) -> list[int]:
        """The epochs whose weights would make the model if training ended now."""
        kept = []
        for first in range(0, len(self.history), settings.epochs):  # each member's own
            ranked = self.history[first : first + settings.epochs]
            if settings.select == "best":
                ranked.sort(key=lambda entry: entry.get("score", 0))
            kept += [int(entry["epoch"]) for entry in ranked[-settings.average :]]
        return sorted(kept)

    def is_over(self, settings: TrainSettings) -> bool:
        if len(self.history) >= settings.epochs * settings.members:
            return True
        scores = [entry["score"] for entry in self.history if "score" in entry]
        since_best = len(scores) - 1 - scores.index(max(scores)) if scores else 0
        return 0 < settings.patience <= since_best


class Checkpoints:
    def __init__(
        self, folder: Path, member: Member, result: Member, optimiser: torch.optim.Optimizer
    ) -> None:
        """`result` is what an epoch yields: the member that is trained, or its moving average."""
        self._folder, self._result, self._optimiser = folder, result, optimiser
        self._members = {"member": member} | ({} if result is member else {"average": result})
        self._path = folder / "checkpoint.safetensors"

    def resume(self, fingerprint: str) -> Progress | None:
        if not self._path.exists():
            return None
        tensors, metadata = read_tensors(self._path)
        if metadata.get("format") != str(FORMAT_VERSION):
            raise UserError(f"{self._path}: not a checkpoint that this dcasekit reads")
        progress = Progress(**json.loads(metadata["progress"]))
        if progress.fingerprint != fingerprint:
            note(f"{self._path} is of other settings or data, so training starts afresh")
            return None
        groups = unnest(tensors)
        for name, member in self._members.items():
            member.load_state_dict(groups[name])
        state = self._optimiser.state_dict()
        state["state"] = {int(index): own for index, own in unnest(groups["optimiser"]).items()}
        self._optimiser.load_state_dict(state)
        # Fused optimisers walk through memory, so moments need their parameter's own layout.
        for parameter, moments in self._optimiser.state.items():
            for name in "exp_avg", "exp_avg_sq":
                moments[name] = torch.empty_like(parameter).copy_(moments[name])
        return progress

    def save(self, progress: Progress, settings: TrainSettings) -> None:
        """In this order, a crash at any point leaves all that the latest checkpoint refers to."""
        kept = [self._epoch_path(epoch) for epoch in progress.kept_epochs(settings)]
        weights = {name: member.state_dict() for name, member in self._members.items()}
        if not progress.step and (latest := self._epoch_path(len(progress.history))) in kept:
            write_tensors(latest, self._result.state_dict())
        optimiser = nest(self._optimiser.state_dict()["state"])
        metadata = {
            "format": str(FORMAT_VERSION),
            "progress": json.dumps(dataclasses.asdict(progress)),
        }
        write_json(self._folder / HISTORY, progress.history)
        write_tensors(self._path, nest(weights | {"optimiser": optimiser}), metadata)
        for path in set(self._folder.glob("epoch.*.safetensors")) - set(kept):
            remove(path)

    def discard(self) -> None:
        remove(self._path)

    def weights_of(self, epoch: int) -> Weights:
        return read_tensors(self._epoch_path(epoch))[0]

    def _epoch_path(self, epoch: int) -> Path:
        return self._folder / f"epoch.{epoch}.safetensors"
