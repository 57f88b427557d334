"""The training loop of every task."""

import dataclasses
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dcasekit.data.ark import Matrix
from dcasekit.data.labels import tags_of
from dcasekit.errors import UserError, note
from dcasekit.precision import mixed_precision, uses_bfloat16
from dcasekit.tasks import task_module
from dcasekit.training.augment import augment
from dcasekit.training.average import MovingAverage
from dcasekit.training.batches import Batch, FeatureStore, Sampler, excerpts
from dcasekit.training.card import Card, Facts
from dcasekit.training.checkpoint import Checkpoints, Progress
from dcasekit.training.devices import World
from dcasekit.training.inference import Runner
from dcasekit.training.learner import Learner
from dcasekit.training.model import Member, load_members, read_weights, write_model
from dcasekit.training.monitor import StopRequest, progress_bar
from dcasekit.training.optimiser import build_optimiser, learning_rate
from dcasekit.training.plan import Plan

_SEEDS_APART = 1_000_003  # so that the members of runs with seeds 0, 1, 2 share no start


class Stopped(UserError):
    """Training was asked to stop, and has saved its place."""


class _Loss(nn.Module):
    """The loss as a module's forward pass, which is what DistributedDataParallel hooks into."""

    def __init__(self, learner: Learner[Any], member: Member) -> None:
        super().__init__()
        self.learner, self.member = learner, member

    def forward(self, batch: Batch, done: float) -> Tensor:
        return self.learner.loss(self.member, batch, done)


class Trainer:
    """All randomness is drawn afresh from the seed and the step, so a checkpoint needs none."""

    def __init__(
        self, plan: Plan, learner: Learner[Any], store: FeatureStore, world: World
    ) -> None:
        self.plan, self.learner, self.store, self.world = plan, learner, store, world
        self.system, self.settings = plan.system, plan.system.train
        self.targets = learner.targets(plan.train)
        classes = tags_of(plan.train) if learner.card.facts.labels else {}
        self.sampler = Sampler(self.settings, store.frames, classes, learner.takes_lengths)
        if plan.valid:
            self.validate = learner.validator(plan.valid)
            self.valid_store = FeatureStore(plan.valid, self.system.features)
        self.pool = plan.unlabelled and FeatureStore(plan.unlabelled, self.system.features)
        self.member = self._untrained(0).to(world.device)
        decay = self.settings.weight_average
        self.average = MovingAverage(self.member, decay) if decay else None
        self.result = self.average.member if self.average else self.member
        self.optimiser = build_optimiser(self.member, self.settings)
        self.loss = world.synchronised(_Loss(learner, self.member))

    def run(self, folder: Path) -> None:
        """Train, from the folder's checkpoint if it has one, and write `folder/model`."""
        checkpoints = Checkpoints(folder, self.member, self.result, self.optimiser)
        progress = checkpoints.resume(self.plan.fingerprint)
        is_mixed = uses_bfloat16(self.world.device, self.settings.precision)
        self._log(
            f"{self._parameters():,} parameters, {len(self.store.frames)} clips, "
            f"{self.sampler.steps} steps an epoch, {self.world.size} × {self.world.device.type}, "
            f"{'bfloat16' if is_mixed else 'float32'}"
        )
        if progress:
            self._log(f"Resuming at epoch {len(progress.history) + 1}, step {progress.step + 1}")
        elif self.world.leads:
            checkpoints.discard()
        progress = progress or Progress(self.plan.fingerprint)
        with StopRequest() as stop:
            while not progress.is_over(self.settings):
                started = time.monotonic()
                if whole := self._train_epoch(progress, stop):
                    self._close_epoch(progress, started)
                progress.seconds += time.monotonic() - started
                if self.world.leads:
                    checkpoints.save(progress, self.settings)
                if not whole:
                    self.world.from_leader(None)  # one rank's exit ends all, so wait for the save
                    raise Stopped("stopped on request; the same command goes on from here")
        if self.world.leads:
            self._write_model(folder / "model", checkpoints, progress)

    def step(self, keys: list[str], number: int) -> Tensor:
        """One update on a batch, of which each rank takes its share."""
        if len(keys) < self.world.size:
            raise UserError(f"a batch of {len(keys)} is too small for {self.world.size} processes")
        random = np.random.default_rng([self.system.seed, 1, number, self.world.rank])
        torch.manual_seed(int(random.integers(2**62)))
        own = keys[self.world.rank :: self.world.size]
        number %= (steps := self.settings.epochs * self.sampler.steps)  # of this member
        done = number / steps
        is_taught = bool(self.settings.unlabelled_clips) and done >= self.settings.teacher_start
        unlabelled = self._unlabelled(random) if is_taught else []
        batch = self._batch(own, unlabelled, random).to(self.world.device)
        precision = mixed_precision(self.world.device, self.settings.precision)
        if is_taught:  # before augmentation, which makes the student's task the harder one
            with precision:
                batch = self.learner.taught(self.result, batch)
        batch = augment(batch, self.system.augment, self.system.features.power)
        with precision:
            loss = self.loss(batch, done)
        self.optimiser.zero_grad()
        (loss * (len(own) * self.world.size / len(keys))).backward()
        if self.settings.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.member.parameters(), self.settings.max_gradient_norm)
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate(self.settings, number, self.sampler.steps)
        self.optimiser.step()
        if self.average:
            self.average.update(number)
        return loss.detach()

    def _untrained(self, number: int) -> Member:
        torch.manual_seed(self.system.seed + number * _SEEDS_APART)
        member = Member(self.system, self.learner.outputs)
        inherited = read_weights(self.plan.init)[-1] if self.plan.init else {}
        own = member.state_dict()
        fitting = {n: t for n, t in inherited.items() if n in own and own[n].shape == t.shape}
        if self.plan.init and not fitting.keys() - {"mean", "deviation"}:
            raise UserError(f"{self.plan.init}: none of its weights fit this network")
        if self.plan.init:
            self._log(f"{len(fitting)} of {len(own)} tensors start from {self.plan.init}")
        if "mean" not in fitting:
            fitting["mean"], fitting["deviation"] = self.store.statistics
        member.load_state_dict(fitting, strict=False)
        return member

    def _unlabelled(self, random: np.random.Generator) -> list[Matrix]:
        if not self.pool:
            return []
        count = math.ceil(self.settings.unlabelled_clips / self.world.size)
        return [
            self.pool[self.pool.keys[i]] for i in random.integers(len(self.pool.keys), size=count)
        ]

    def _batch(
        self, keys: list[str], unlabelled: list[Matrix], random: np.random.Generator
    ) -> Batch:
        clips = [self.store[key] for key in keys] + unlabelled
        longest = self.settings.crop_frames or self.settings.max_frames
        frames = excerpts([len(clip) for clip in clips], longest, random)
        features = np.stack([clip[own] for clip, own in zip(clips, frames, strict=True)])
        lengths = torch.full((len(clips),), frames.shape[1])
        if self.learner.takes_lengths:
            lengths = lengths.minimum(torch.tensor([len(clip) for clip in clips]))
        return Batch(torch.from_numpy(features), lengths, **self.targets(keys, frames[: len(keys)]))

    def _train_epoch(self, progress: Progress, stop: StopRequest) -> bool:
        """Whether the epoch ran to its end."""
        epoch = len(progress.history)
        batches = self.sampler.epoch(np.random.default_rng([self.system.seed, 0, epoch]))
        loss_sum = torch.tensor(progress.loss_sum, device=self.world.device)
        title = self._title(epoch + 1)
        if epoch and not epoch % self.settings.epochs and not progress.step:
            self.member.load_state_dict(self._untrained(epoch // self.settings.epochs).state_dict())
            self.optimiser.state.clear()
        self.member.train()
        with progress_bar(title, progress.step, len(batches), self.world.leads) as bar:
            for keys in batches[progress.step :]:
                loss_sum += self.step(keys, epoch * len(batches) + progress.step)
                progress.step += 1
                bar.update()
                if self.world.from_leader(stop.requested) and progress.step < len(batches):
                    break
        progress.loss_sum = loss_sum.item()
        if not math.isfinite(progress.loss_sum):
            raise UserError(f"{title}: the loss is not finite; lower train.learning_rate")
        return progress.step == len(batches)

    def _close_epoch(self, progress: Progress, started: float) -> None:
        epoch = len(progress.history) + 1
        entry = {"epoch": epoch, "loss": progress.loss_sum / progress.step}
        line = f"{self._title(epoch)}  loss {entry['loss']:.4f}"
        if self.plan.valid:
            score = self._score([self.result.eval()]) if self.world.leads else None
            entry["score"] = self.world.from_leader(score)
            line += f"  validation {entry['score']:.4f}"
        progress.history.append(entry)
        progress.step, progress.loss_sum = 0, 0.0
        self._log(f"{line}  {time.monotonic() - started:.1f} s")

    def _score(self, members: list[Member]) -> float:
        runner = Runner(self.learner.for_validation(), members, self.world.device)
        return self.validate(runner.run(self.valid_store))

    def _write_model(self, folder: Path, checkpoints: Checkpoints, progress: Progress) -> None:
        epochs = progress.kept_epochs(self.settings)
        weights = [checkpoints.weights_of(epoch) for epoch in epochs]
        score = progress.history[epochs[0] - 1].get("score", 0.0)
        if self.plan.valid and len(epochs) > 1:
            members = load_members(self.system, self.learner.outputs, weights, self.world.device)
            score = self._score(members)
        facts = dataclasses.replace(
            self.learner.card.facts,
            parameters=self._parameters(),
            epochs=tuple(epochs),
            validation_score=score,
            training_seconds=round(progress.seconds, 1),
        )
        write_model(folder, dataclasses.replace(self.learner.card, facts=facts), weights)
        self._log(
            f"Wrote {folder} from epochs {epochs}"
            + f", validation {score:.4f}" * bool(self.plan.valid)
        )

    def _title(self, epoch: int) -> str:
        return f"epoch {epoch}/{self.settings.epochs * self.settings.members}"

    def _parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.member.parameters())

    def _log(self, message: str) -> None:
        if self.world.leads:
            note(message)


def build_trainer(plan: Plan, world: World, cache_bytes: float) -> Trainer:
    store = FeatureStore(plan.train, plan.system.features, cache_bytes)
    cls = task_module(plan.system.task, "learning").Learner
    if plan.previous:
        labels, vocabulary = plan.previous.facts.labels, plan.previous.vocabulary
    else:
        labels, vocabulary = cls.labels_and_vocabulary(plan.system, plan.train)
    window = min(max(store.frames.values()), plan.system.train.max_frames)
    facts = Facts(window, labels, fingerprint=plan.fingerprint)
    return Trainer(plan, cls(Card(plan.system, facts, vocabulary)), store, world)
