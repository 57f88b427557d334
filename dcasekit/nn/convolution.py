"""The stack of plain or gated convolutions at the bottom of most networks."""

import math

import torch
from torch import Tensor, nn

from dcasekit.nn.settings import ConvSettings


def length_mask(lengths: Tensor, frames: int) -> Tensor:
    """[batch, frames], true for the frames that are not padding."""
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


class ConvUnit(nn.Module):
    """Convolution and batch norm, then ReLU, or one half times the sigmoid of the other."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: tuple[int, int], gated: bool
    ) -> None:
        super().__init__()
        width = 2 * outputs if gated else outputs
        self.convolution = nn.Conv2d(inputs, width, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(width)
        self.gated = gated
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.convolution(x)) if self.training else self._folded(x)
        if not self.gated:
            return x.relu_()
        value, gate = x.chunk(2, dim=1)  # F.glu is twice as slow on channels-last bfloat16
        return value * gate.sigmoid()

    def _folded(self, x: Tensor) -> Tensor:
        """Outside training the norm is a scale and a bias, which the convolution can apply."""
        norm, convolution = self.norm, self.convolution
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight, bias = (
            convolution.weight * scale.view(-1, 1, 1, 1),
            norm.bias - norm.running_mean * scale,
        )
        return torch.conv2d(x, weight, bias, self.stride, convolution.padding)


class ConvStack(nn.Sequential):
    """[batch, frames, bands] to [batch, channels, frames / time_stride, self.bands]."""

    def __init__(self, bands: int, settings: ConvSettings) -> None:
        super().__init__()
        self.channels, self.bands, self.time_stride = 1, bands, 1
        stages = zip(settings.channels, settings.units, settings.pools, strict=True)
        for stage, (channels, units, (time, frequency)) in enumerate(stages):
            strided = settings.strided_stem and stage == 0
            for unit in range(units):
                is_stem = strided and unit == 0
                kernel = settings.kernel + 2 * is_stem
                stride = (time, frequency) if is_stem else (1, 1)
                self.append(ConvUnit(self.channels, channels, kernel, stride, settings.gated))
                self.channels = channels
            if not strided:
                self.append(nn.MaxPool2d((time, frequency), ceil_mode=True))
            self.append(nn.Dropout(settings.conv_dropout))
            self.bands = math.ceil(self.bands / frequency)
            self.time_stride *= time
        self.to(memory_format=torch.channels_last)

    def forward(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        """With `lengths`, each clip's result is what it would be without its padding."""
        x = features[..., None].permute(0, 3, 1, 2)  # channels last
        for layer in self:
            if lengths is not None and isinstance(layer, ConvUnit | nn.MaxPool2d):
                padding = ~length_mask(lengths, x.shape[2])[:, None, :, None]
                x = x.masked_fill(padding, 0 if isinstance(layer, ConvUnit) else -math.inf)
                lengths = -(-lengths // layer.stride[0])  # type: ignore[index]
            x = layer(x)
        if lengths is not None:
            x = x.masked_fill(~length_mask(lengths, x.shape[2])[:, None, :, None], 0)
        return x


def frame_vectors(x: Tensor) -> Tensor:
    """[batch, channels, frames, bands] to [batch, frames, bands * channels]."""
    return x.permute(0, 2, 3, 1).flatten(2)
