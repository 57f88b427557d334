"""A moving average of a network's weights: a steadier model, and the mean teacher."""

import copy

import torch

from dcasekit.training.model import Member


class MovingAverage:
    def __init__(self, source: Member, decay: float) -> None:
        # `to` packs a recurrent layer's copied weights again, as cuDNN wants them.
        self.member = copy.deepcopy(source).to(source.mean.device).eval().requires_grad_(False)
        self._decay = decay
        self._ours, self._theirs = (
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point()]
            for each in (self.member, source)
        )

    def update(self, step: int) -> None:
        """At first it follows closely, or the random start would linger in it."""
        decay = min(self._decay, step / (step + 10))
        torch._foreach_lerp_(self._ours, self._theirs, 1 - decay)
