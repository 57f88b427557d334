"""The settings of the shared networks. They are checked without importing torch."""

from dataclasses import dataclass
from typing import Literal

from dcasekit.settings import Share, Width, WidthOrZero, optional


@dataclass(frozen=True)
class ConvSettings:
    """Stages of convolutions. The three lists have one entry for each stage."""

    channels: tuple[Width, ...] = (64, 64, 64, 64)
    units: tuple[Width, ...] = (2, 2, 2, 1)
    pools: tuple[tuple[Width, Width], ...] = ((1, 2), (1, 2), (1, 2), (1, 2))  # time, frequency
    kernel: Width = 3
    gated: bool = True  # false: ReLU
    strided_stem: bool = False  # a wider first convolution strides, instead of the first pool
    conv_dropout: Share = 0.0

    def __post_init__(self) -> None:
        if not len(self.channels) == len(self.units) == len(self.pools):
            raise ValueError("network.channels, units and pools must be lists of the same length")
        if self.kernel % 2 == 0:
            raise ValueError("network.kernel must be odd")


@dataclass(frozen=True)
class CrnnSettings(ConvSettings):
    """The defaults are the detection model of Xu et al. (2017)."""

    top: Literal["conv", "dense", "none"] = "conv"  # what turns a frame's bands into one vector
    top_width: Width = 256
    top_norm: bool = False  # layer norm, without which a high learning rate can kill the ReLUs
    gru: WidthOrZero = 128  # units in each direction
    gated_gru: bool = True
    lstm: bool = optional(False)  # LSTM cells instead, which a CPU runs over twice as fast
    attention_heads: WidthOrZero = 0
    dropout: Share = 0.0
    pooling: Literal["attention", "linear_softmax", "mean", "mean_max"] = "attention"
    normal_init: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.attention_heads and (not self.gru or 2 * self.gru % self.attention_heads):
            raise ValueError("network.attention_heads must divide twice network.gru")
