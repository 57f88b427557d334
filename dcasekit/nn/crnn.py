"""The convolutional recurrent network that tags clips and frames."""

from typing import Any

import torch
from torch import Tensor, nn

from dcasekit.nn.attention import Attention
from dcasekit.nn.convolution import ConvStack, frame_vectors
from dcasekit.nn.settings import CrnnSettings

_EPSILON = 1e-7


class Crnn(nn.Module):
    """Convolutions, then optionally a BiGRU and self-attention, then pooling over time."""

    def __init__(self, bands: int, outputs: int, **options: Any) -> None:
        super().__init__()
        self.settings = settings = CrnnSettings(**options)
        self.convolutions = stack = ConvStack(bands, settings)
        self.dropout = nn.Dropout(settings.dropout)
        width = stack.channels * stack.bands
        if settings.top == "conv":
            self.top_conv = nn.Conv2d(stack.channels, settings.top_width, 3, padding=1)
        elif settings.top == "dense":
            self.top_dense = nn.Linear(width, settings.top_width)
        if settings.top != "none":
            width = settings.top_width
        self.top_norm = nn.LayerNorm(width) if settings.top_norm else nn.Identity()
        if settings.gru:
            cell = nn.LSTM if settings.lstm else nn.GRU
            self.gru = cell(width, settings.gru, batch_first=True, bidirectional=True)
            if settings.gated_gru:
                self.gru_gate = cell(width, settings.gru, batch_first=True, bidirectional=True)
            width = 2 * settings.gru
        if settings.attention_heads:
            self.attention = Attention(width, settings.attention_heads)
            self.attention_norm = nn.LayerNorm(width)
        self.classifier = nn.Linear(width, outputs)
        if settings.pooling == "attention":
            self.weigher = nn.Linear(width, outputs)
        if settings.normal_init:
            for weights in self.parameters():
                if weights.dim() > 1:
                    nn.init.xavier_normal_(weights)
        nn.init.constant_(self.classifier.bias, -2.0)  # most classes are absent from most clips

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, frames, bands] to logits: [batch, outputs] and [batch, fewer frames, outputs]."""
        x = self.dropout(self._frames(features))
        # Recurrence and pooling add up many small terms, which bfloat16 would lose.
        with torch.autocast(x.device.type, enabled=False):
            x = self._context(x)
            frame_logits = self.classifier(x)
            return self._pool(x, frame_logits), frame_logits

    def _frames(self, features: Tensor) -> Tensor:
        x = self.convolutions(features)
        if self.settings.top == "none":
            return self.top_norm(frame_vectors(x).float())
        if self.settings.top == "conv":
            x = self.top_conv(x).amax(dim=3).transpose(1, 2)
        else:
            x = self.top_dense(frame_vectors(x))
        return self.top_norm(x.float()).relu()

    def _context(self, x: Tensor) -> Tensor:
        if self.settings.gru:
            values = self.gru(x)[0]
            x = values * self.gru_gate(x)[0].sigmoid() if self.settings.gated_gru else values
        if self.settings.attention_heads:
            attended = self.attention(x, self.attention.keys_values(x))
            x = self.attention_norm(x + self.dropout(attended))
        return x

    def _pool(self, x: Tensor, frame_logits: Tensor) -> Tensor:
        pooling = self.settings.pooling
        if pooling == "mean_max":
            return self.classifier(x.mean(dim=1) + x.amax(dim=1))
        if frame_logits.shape[1] == 1:
            return frame_logits[:, 0]
        present, absent = frame_logits.sigmoid(), (-frame_logits).sigmoid()
        if pooling == "attention":  # Xu's weights are a softmax over classes, not over time
            weights = self.weigher(x).softmax(dim=-1) + _EPSILON
        elif pooling == "linear_softmax":
            weights = present + _EPSILON
        else:
            weights = torch.ones_like(present)
        # The logit of the weighted mean probability, in a form that stays finite near 0 and 1.
        present, absent = ((weights * each).sum(dim=1) + 1e-30 for each in (present, absent))
        return present.log() - absent.log()
