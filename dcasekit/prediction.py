"""Running a trained model on audio files."""

import os
from pathlib import Path
from typing import Any

import torch

from dcasekit.data.sources import Source
from dcasekit.features.logmel import LogMel
from dcasekit.tasks import task_module
from dcasekit.training.devices import open_device
from dcasekit.training.inference import Runner


class Predictor:
    def __init__(self, folder: str | os.PathLike[str], gpu: bool = False) -> None:
        self._runner = Runner.load(Path(folder), open_device(gpu) if gpu else torch.device("cpu"))
        self._card = self._runner.learner.card
        self._log_mel = LogMel(self._card.system.features)
        self.task, self.labels = self._card.system.task, self._card.facts.labels

    def predict(self, audio: str | os.PathLike[str]) -> Any:
        """A scene's label, a list of events as (onset, offset, label), or a caption."""
        features, seconds = self._log_mel(Source(os.fspath(audio)))
        output = self._runner.run_one(features)
        return task_module(self.task, "decoding").decode(self._card, output, round(seconds, 6))
