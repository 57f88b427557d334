"""The settings of a captioning system."""

from dataclasses import dataclass
from typing import Annotated, Literal

from dcasekit.nn.settings import ConvSettings
from dcasekit.settings import Range, Share, Width, WidthOrZero, optional
from dcasekit.system import BuiltIn, System


@dataclass(frozen=True)
class TransformerSettings(ConvSettings):
    """The defaults are the model of Shi (2020), which has no convolutions."""

    channels: tuple[Width, ...] = ()
    units: tuple[Width, ...] = ()
    pools: tuple[tuple[Width, Width], ...] = ()
    width: Width = 512
    heads: Width = 8
    feed_forward: Width = 2048
    encoder_layers: WidthOrZero = 6
    decoder_layers: Width = 6
    dropout: Share = 0.1
    keywords: bool = optional(False)  # a layer that tells from the encoder which words will come

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads or self.width % 2:
            raise ValueError("network.width must be even, and a multiple of network.heads")


@dataclass(frozen=True)
class GruSettings:
    """The defaults are the challenge's baseline."""

    width: Width = 256
    encoder_layers: Width = 3
    dropout: Share = 0.25


NETWORKS = {
    "transformer": BuiltIn("dcasekit.captions.transformer.Transformer", TransformerSettings),
    "gru": BuiltIn("dcasekit.captions.gru.GruCaptioner", GruSettings),
}


@dataclass(frozen=True)
class VocabularySettings:
    units: Literal["word", "unigram", "bpe"] = "word"
    size: Annotated[int, Range(8, 10**5)] = 5000  # at most


@dataclass(frozen=True)
class Objective:
    label_smoothing: Share = 0.1
    # For a network with `keywords`: the share of the steps that train the encoder on them alone.
    pretraining: Share = optional(0.0)


@dataclass(frozen=True)
class Search:
    beam: Annotated[int, Range(1, 1000)] = 4  # 1 is greedy decoding
    length_penalty: Annotated[float, Range(0, 10)] = 1.0  # scores are divided by length ** this
    no_repeat: Annotated[int, Range(0, 100)] = 3  # no n-gram of this size comes twice; 0: any may
    max_tokens: Annotated[int, Range(1, 1000)] = 30
    samples: Annotated[int, Range(0, 1000)] = optional(0)  # drawn, to choose a caption by consensus
    temperature: Annotated[float, Range(0.01, 10)] = optional(0.7)  # of those draws


@dataclass(frozen=True, kw_only=True)
class Settings(System):
    vocabulary: VocabularySettings
    objective: Objective
    decode: Search

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objective.pretraining and not self.network.get("keywords"):
            raise ValueError("objective.pretraining needs network.keywords")
        if self.decode.samples and self.vocabulary.units == "bpe":
            raise ValueError("decode.samples needs token frequencies, which bpe units do not keep")
