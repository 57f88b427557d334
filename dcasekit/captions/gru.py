"""The baseline of DCASE 2020 Task 6: GRUs without attention, and without word feedback."""

from typing import Any

import torch
from torch import Tensor, nn

from dcasekit.captions.settings import GruSettings


class TwoWayGru(nn.Module):
    """A BiGRU whose backward half starts at each clip's real end, and not in its padding."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.forwards = nn.GRU(inputs, width, batch_first=True)
        self.backwards = nn.GRU(inputs, width, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        clips = torch.arange(len(x), device=x.device)[:, None]
        mirror = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
        backwards = self.backwards(x[clips, mirror])[0][clips, mirror]
        return torch.cat([self.forwards(x)[0], backwards], dim=2)


class GruCaptioner(nn.Module):
    def __init__(self, bands: int, outputs: int, **options: Any) -> None:
        super().__init__()
        settings = GruSettings(**options)
        inputs = [bands] + [2 * settings.width] * (settings.encoder_layers - 1)
        self.encoder = nn.ModuleList(TwoWayGru(each, settings.width) for each in inputs)
        self.decoder = nn.GRU(2 * settings.width, settings.width, batch_first=True)
        self.output = nn.Linear(settings.width, outputs)
        self.dropout = nn.Dropout(settings.dropout)

    def encode(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The memory is each clip's last step, [clips, 1, 2 * width]."""
        x = features
        with torch.autocast(x.device.type, enabled=False):
            for number, layer in enumerate(self.encoder):
                result = layer(self.dropout(x), lengths)
                x = x + result if number else result
        last = x[torch.arange(len(x), device=x.device), lengths - 1, None]
        return last, torch.ones(len(x), 1, dtype=torch.bool, device=x.device)

    def decode(self, memory: Tensor, mask: Tensor, tokens: Tensor) -> Tensor:
        with torch.autocast(memory.device.type, enabled=False):
            states = self.decoder(self.dropout(memory).expand(-1, tokens.shape[2], -1))[0]
        return self.output(states)[:, None].expand(*tokens.shape, -1)
