"""The settings of training, augmentation and relabelling."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from dcasekit.settings import Amount, Count, CountOrZero, Range, Share, optional


@dataclass(frozen=True)
class TrainSettings:
    epochs: Count = 30
    steps_per_epoch: CountOrZero = 0  # 0: one pass over the data
    batch_size: Count = 32  # over all devices together
    balanced: bool = False  # draw the classes equally often
    crop_frames: CountOrZero = 0  # train on excerpts of this length
    max_frames: Count = 3000  # longer clips are cropped for training, and decoded in windows
    learning_rate: Amount = 1e-3
    schedule: Literal["constant", "cosine"] = "constant"
    warmup: Share = 0.0  # the share of the steps over which the rate rises
    weight_decay: Amount = 0.0
    max_gradient_norm: Amount = 0.0  # 0: no clipping
    select: Literal["best", "last"] = "best"  # by validation score, or without regard to it
    average: Annotated[int, Range(1, 100)] = 1  # how many such epochs share the prediction
    # So many networks are trained in turn, each from its own start, and share the prediction.
    members: Annotated[int, Range(1, 100)] = optional(1)
    weight_average: Share = optional(0.0)  # the decay, each step, of a moving average of weights
    patience: CountOrZero = 0  # stop after this many epochs without a better score
    # Mean teacher (Tarvainen and Valpola 2017): the averaged weights label clips for each batch.
    unlabelled_clips: CountOrZero = optional(0)  # how many
    teacher_start: Share = optional(0.25)  # the share of the steps that pass before it does
    only: dict[str, str] = field(default_factory=dict)  # {device: a} filters by utt2device
    init: str = ""  # a model folder whose weights to start from
    precision: Literal["auto", "float32"] = "auto"  # auto: bfloat16 where the hardware has it

    def __post_init__(self) -> None:
        if self.patience and self.members > 1:
            raise ValueError("train.patience is for one member alone")
        if self.unlabelled_clips and not self.weight_average:
            raise ValueError("train.unlabelled_clips needs train.weight_average, for the teacher")


@dataclass(frozen=True)
class AugmentSettings:
    noise: Amount = 0.0  # white noise before the log, as a share of the clip's mean energy
    time_shift: bool = False  # circular
    stretch: Annotated[float, Range(0, 0.9)] = 0.0  # the largest change of speed
    frequency_shift: Share = 0.0  # the largest, as a share of the bands
    frequency_wrap: bool = True  # false: the edge band is repeated
    gain_db: Amount = 0.0
    response_db: Amount = 0.0  # the reach of a random, smooth frequency response
    style_mix: Share = optional(0.0)  # the share of clips whose bands take on another's statistics
    overlay: Share = 0.0  # the share of clips that gain another clip's sound and labels
    mixup: Amount = 0.0  # α
    frequency_mask: CountOrZero = 0  # the widest, in bands
    time_mask: CountOrZero = 0  # the longest, in frames


@dataclass(frozen=True)
class RelabelSettings:
    """Algorithm 1 of Wang and Li (2018)."""

    rounds: Annotated[int, Range(0, 1000)] = 0  # the limit
    threshold: Share = 0.9  # α
    class_thresholds: dict[str, Share] = field(default_factory=dict)  # α for particular classes
    per_class: Count = 100  # b
    min_left: Count = 1  # N
    keep_labelled: bool = True  # false: a round trains on the clips that it added alone
    fine_tune: bool = True  # false: a round starts from random weights
    select: Literal["best", "last"] = "best"  # the round that becomes the model
    # These replace the settings of the same name in `train`, unless they are 0.
    epochs: CountOrZero = 0
    batch_size: CountOrZero = 0
    learning_rate: Amount = 0.0
