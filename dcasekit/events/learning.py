"""Training and running a detector from tags, timed events or both."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from dcasekit.data.ark import Matrix
from dcasekit.data.datadir import DataDir
from dcasekit.data.labels import Event, events_of, tags_of
from dcasekit.events.scoring import tagging_f1
from dcasekit.events.settings import Settings
from dcasekit.events.timeline import tag_scores
from dcasekit.events.tuning import COARSE, Tuner
from dcasekit.training import learner
from dcasekit.training.batches import Batch
from dcasekit.training.model import Member

_SHARPENING = 2  # of the logits of a teacher's tags, so that its doubts do not feed on themselves


class Learner(learner.Learner[Settings]):
    def targets(self, data: DataDir) -> learner.Targets:
        tags, events = self.multi_hot(data), events_of(data)
        for key in events.keys() & tags.keys():
            for label in {event.label for event in events[key]} - set(self.card.facts.labels):
                raise data.error("events", key, f"no line of 'text' has the label {label!r}")

        def of_batch(keys: Sequence[str], frames: np.ndarray) -> dict[str, Tensor]:
            labels = torch.stack([tags[key] for key in keys])
            if not events:
                return {"labels": labels}
            frame_labels = torch.full((*frames.shape, self.outputs), torch.nan)
            for row, key in enumerate(keys):
                if key in events:
                    frame_labels[row] = self._activity(events[key], frames[row])
                    labels[row] = frame_labels[row].amax(dim=0)  # an excerpt may lack some events
            return {"labels": labels, "frame_labels": frame_labels}

        return of_batch

    def taught(self, teacher: Member, batch: Batch) -> Batch:
        assert batch.labels is not None
        known, (clip, frames) = len(batch.labels), self._logits(teacher, batch.features)
        labels = torch.cat([batch.labels, (_SHARPENING * clip[known:]).sigmoid()])
        frame_labels = frames.sigmoid() * labels[:, None]
        if (timed := batch.frame_labels) is not None:
            frame_labels[:known] = torch.where(timed.isnan(), frame_labels[:known], timed)
        return batch.changed(labels=labels, frame_labels=frame_labels)

    def loss(self, member: Member, batch: Batch, done: float) -> Tensor:
        assert batch.labels is not None
        clip, frames = self._logits(member, batch.features)
        if self.system.objective.tags_on == "clip":
            loss = cross_entropy(clip, batch.labels)
        else:
            loss = cross_entropy(frames, batch.labels[:, None].expand_as(frames))
        if batch.frame_labels is not None:
            known = ~batch.frame_labels.isnan()
            loss = loss + cross_entropy(frames, batch.frame_labels.nan_to_num(), known.float())
        return loss

    def infer(self, members: Sequence[Member], batch: Batch) -> list[Matrix]:
        def output(member: Member) -> Tensor:
            clip, frames = self._logits(member, batch.features)
            return torch.cat([frames, clip[:, None].expand_as(frames)], dim=2).sigmoid()

        return list(torch.stack([output(member) for member in members]).mean(dim=0).cpu().numpy())

    def join(self, outputs: Sequence[Matrix], starts: Sequence[int]) -> Matrix:
        """Each frame comes from the window in which it has the most context."""
        window = len(outputs[0])
        seams = [(a + b + window) // 2 for a, b in itertools.pairwise(starts)]
        spans = zip(outputs, starts, [0, *seams], [*seams, starts[-1] + window], strict=True)
        return np.concatenate([each[a - start : b - start] for each, start, a, b in spans])

    def validator(self, data: DataDir) -> learner.Validator:
        tuner, tags, labels = Tuner(self.card, data), tags_of(data), self.card.facts.labels

        def event_f1(outputs: Iterable[tuple[str, Matrix]]) -> float:
            return float(np.mean([f1 for _, f1 in tuner.best_rules(outputs, COARSE).values()]))

        def tag_f1(outputs: Iterable[tuple[str, Matrix]]) -> float:
            heard = {
                k: [labels[i] for i in np.flatnonzero(tag_scores(o) > 0.5)] for k, o in outputs
            }
            return tagging_f1(tags, heard)

        return (
            event_f1 if tuner.has_times and self.system.objective.validation == "events" else tag_f1
        )

    def _logits(self, member: Member, features: Tensor) -> tuple[Tensor, Tensor]:
        """[clips, classes], and [clips, frames, classes] at the features' frame rate."""
        result = member.network(member.standardise(features))
        clip, frames = result if isinstance(result, tuple) else (result, None)
        clip = self.checked(clip, len(features), self.outputs)
        frames = self.checked(frames, len(features), None, self.outputs)
        places = torch.arange(features.shape[1], device=features.device)
        return clip, frames[:, places * frames.shape[1] // features.shape[1]]

    def _activity(self, events: Sequence[Event], frames: np.ndarray) -> Tensor:
        features = self.system.features
        centres = features.first_centre_seconds + frames * features.frame_seconds
        active = np.zeros((len(frames), self.outputs), np.float32)
        for onset, offset, label in events:
            end = max(offset, onset + features.frame_seconds)  # even a click has a frame
            active[(onset <= centres) & (centres < end), self.card.facts.labels.index(label)] = 1
        return torch.from_numpy(active)
