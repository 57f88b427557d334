"""The optimiser and its schedule."""

import math
from typing import Any

import torch

from dcasekit.training.model import Member
from dcasekit.training.settings import TrainSettings


def learning_rate(settings: TrainSettings, step: int, steps_per_epoch: int) -> float:
    total = settings.epochs * steps_per_epoch
    rise = (step + 1) / max(1.0, settings.warmup * total)
    fall = (1 + math.cos(math.pi * step / total)) / 2 if settings.schedule == "cosine" else 1.0
    return settings.learning_rate * min(rise, fall)


def build_optimiser(member: Member, settings: TrainSettings) -> torch.optim.Optimizer:
    """Adam, with decoupled weight decay on all but biases and norms."""
    matrices = [each for each in member.parameters() if each.dim() > 1]
    vectors = [each for each in member.parameters() if each.dim() <= 1]
    groups: list[dict[str, Any]] = [
        {"params": matrices, "weight_decay": settings.weight_decay},
        {"params": vectors},
    ]
    return torch.optim.AdamW(groups, settings.learning_rate, weight_decay=0, fused=True)
