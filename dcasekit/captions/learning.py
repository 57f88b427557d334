"""Training and running a captioner."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dcasekit.captions.decoding import decode
from dcasekit.captions.metrics import quick_cider
from dcasekit.captions.search import Step, beam_search
from dcasekit.captions.settings import Search, Settings
from dcasekit.captions.vocabulary import END, PAD, START, train_vocabulary, vocabulary_from
from dcasekit.data.ark import Matrix
from dcasekit.data.datadir import DataDir
from dcasekit.data.labels import captions_of
from dcasekit.training import learner
from dcasekit.training.batches import Batch
from dcasekit.training.model import Member

MAX_CAPTION_TOKENS = 500


class Learner(learner.Learner[Settings]):
    takes_lengths = True

    @classmethod
    def labels_and_vocabulary(
        cls, system: Settings, data: DataDir
    ) -> tuple[tuple[str, ...], bytes]:
        captions = captions_of(data)
        return (), train_vocabulary(
            (c for key in data.keys for c in captions[key]), system.vocabulary
        )

    @property
    def outputs(self) -> int:
        return len(vocabulary_from(self.card.vocabulary))

    def for_validation(self) -> "Learner":
        """Greedy, so that the choice of an epoch is quick and does not depend on `decode`."""
        return self.with_settings(decode=Search(beam=1))

    def targets(self, data: DataDir) -> learner.Targets:
        vocabulary = vocabulary_from(self.card.vocabulary)
        encoded = {
            key: [[START, *vocabulary.encode(caption), END] for caption in captions]
            for key, captions in captions_of(data).items()
        }
        for key, captions in encoded.items():
            if max(map(len, captions)) > MAX_CAPTION_TOKENS:
                raise data.error("text", key, f"a caption has over {MAX_CAPTION_TOKENS} tokens")

        def of_batch(keys: Sequence[str], frames: np.ndarray) -> dict[str, Tensor]:
            clips = [encoded[key] for key in keys]
            longest = max(len(caption) for captions in clips for caption in captions)
            tokens = np.full((len(keys), max(map(len, clips)), longest), PAD)
            for rows, captions in zip(tokens, clips, strict=True):
                for row, caption in zip(rows, captions, strict=False):
                    row[: len(caption)] = caption
            return {"tokens": torch.from_numpy(tokens)}

        return of_batch

    def loss(self, member: Member, batch: Batch) -> Tensor:
        """A clip is encoded once for all of its captions."""
        assert batch.tokens is not None
        memory, mask = member.network.encode(member.standardise(batch.features), batch.lengths)
        given, wanted = batch.tokens[..., :-1], batch.tokens[..., 1:]
        logits = self.checked(
            member.network.decode(memory, mask, given), *given.shape, self.outputs
        )
        losses = functional.cross_entropy(
            logits.flatten(0, 2),
            wanted.flatten(),
            ignore_index=PAD,
            reduction="none",
            label_smoothing=self.system.objective.label_smoothing,
        )
        return (losses.view(len(wanted), -1).sum(dim=1) / (wanted != PAD).sum(dim=(1, 2))).mean()

    def infer(self, members: Sequence[Member], batch: Batch) -> list[Matrix]:
        steps = [_stepper(member, batch) for member in members]

        def averaged(tokens: Tensor, parents: Tensor) -> Tensor:
            each = torch.stack([step(tokens, parents).float().log_softmax(dim=2) for step in steps])
            return each[0] if len(steps) == 1 else each.logsumexp(dim=0) - math.log(len(steps))

        found = beam_search(
            averaged, len(batch.features), self.system.decode, batch.features.device
        )
        return [np.array([tokens], np.float32) for tokens in found]

    def join(self, outputs: Sequence[Matrix], starts: Sequence[int]) -> Matrix:
        """The window's caption whose words the other windows use most."""
        counts = Counter(token for output in outputs for token in set(output[0]))
        return max(outputs, key=lambda output: np.mean([counts[token] for token in output[0]]))

    def validator(self, data: DataDir) -> learner.Validator:
        references = captions_of(data)

        def cider(outputs: Iterable[tuple[str, Matrix]]) -> float:
            found = {key: decode(self.card, output, 0) for key, output in outputs}
            return quick_cider(references, {key: found.get(key, "") for key in references})

        return cider


def _stepper(member: Member, batch: Batch) -> Step:
    network = member.network
    memory, mask = network.encode(member.standardise(batch.features), batch.lengths)
    if hasattr(network, "stepper"):
        return network.stepper(memory, mask)
    return lambda tokens, parents: network.decode(memory, mask, tokens)[:, :, -1]
