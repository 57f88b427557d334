"""Training and running a captioner."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dcasekit.captions.consensus import consensus, rarities
from dcasekit.captions.decoding import decode
from dcasekit.captions.metrics import quick_cider
from dcasekit.captions.search import Step, beam_search, sample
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
            targets = {"tokens": torch.from_numpy(tokens)}
            if self.system.network.get("keywords"):  # as labels, so that mixup mixes them
                used = targets["tokens"].flatten(1)
                targets["labels"] = torch.zeros(len(keys), self.outputs).scatter_(1, used, 1)
                targets["labels"][:, : END + 1] = 0
            return targets

        return of_batch

    def loss(self, member: Member, batch: Batch, done: float) -> Tensor:
        """A clip is encoded once for its keywords and all of its captions."""
        assert batch.tokens is not None
        memory, mask = member.network.encode(member.standardise(batch.features), batch.lengths)
        if batch.labels is None:
            return self._caption_loss(member, memory, mask, batch.tokens)
        logits = self.checked(member.network.keywords(memory, mask), *batch.labels.shape)
        loss = functional.binary_cross_entropy_with_logits(logits, batch.labels, reduction="sum")
        loss = loss / batch.labels.sum().clamp(min=1)  # for each word, as the captions' loss is
        if done < self.system.objective.pretraining:
            return loss
        return loss + self._caption_loss(member, memory, mask, batch.tokens)

    def _caption_loss(self, member: Member, memory: Tensor, mask: Tensor, tokens: Tensor) -> Tensor:
        given, wanted = tokens[..., :-1], tokens[..., 1:]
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
        encoded = [
            (each.network, *each.network.encode(each.standardise(batch.features), batch.lengths))
            for each in members
        ]
        search = self.system.decode, batch.features.device
        found = beam_search(_averaged_step(encoded), len(batch.features), *search)
        if self.system.decode.samples:
            rarity = rarities(vocabulary_from(self.card.vocabulary).log_probabilities)
            for clip, candidates in enumerate(found):  # one at a time, which bounds the memory
                own = [(net, memory[clip, None], mask[clip, None]) for net, memory, mask in encoded]
                found[clip] = [consensus(candidates, sample(_averaged_step(own), *search), rarity)]
        return [np.array(captions[:1], np.float32) for captions in found]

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


def _averaged_step(encoded: Sequence[tuple[Any, Tensor, Tensor]]) -> Step:
    steps = [_stepper(*each) for each in encoded]

    def averaged(tokens: Tensor, parents: Tensor) -> Tensor:
        each = [step(tokens, parents).float().log_softmax(dim=2) for step in steps]
        return each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))

    return averaged


def _stepper(network: Any, memory: Tensor, mask: Tensor) -> Step:
    if hasattr(network, "stepper"):
        return network.stepper(memory, mask)
    return lambda tokens, parents: network.decode(memory, mask, tokens)[:, :, -1]
