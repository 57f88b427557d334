"""The settings of an event detection system."""

import dataclasses
from dataclasses import dataclass
from typing import Literal, Self

from dcasekit.nn.settings import CrnnSettings
from dcasekit.settings import Amount, Count, CountOrZero, Share, optional
from dcasekit.system import BuiltIn, RelabelledSystem

NETWORKS = {"crnn": BuiltIn("dcasekit.nn.crnn.Crnn", CrnnSettings)}


@dataclass(frozen=True)
class Rule:
    """From one class's probabilities to events, in this order. Frames are those of the features."""

    threshold: Share = 0.5
    median_frames: Count = 1
    join_frames: CountOrZero = 0  # gaps up to this long are closed
    drop_frames: CountOrZero = 0  # events up to this long are dropped
    clip_threshold: Share = 0.0  # and so are those in a clip that is tagged below this
    # Sound event bounding boxes, instead of the median: the frames on each side of an edge that
    # are compared. The threshold then applies to a box's mean probability.
    box_frames: CountOrZero = optional(0)
    merge_ratio: Amount = optional(2.0)  # boxes join unless one is this many times their gap

    def __post_init__(self) -> None:
        if self.median_frames % 2 == 0:
            raise ValueError("decode.median_frames must be odd")


@dataclass(frozen=True)
class Decoding(Rule):
    tune: bool = True  # find each class its own rule on the validation set
    tune_boxes: bool = optional(False)  # among boxes too


@dataclass(frozen=True)
class Objective:
    # What a clip's tags are compared with: the pooled output, or every frame's.
    tags_on: Literal["clip", "frames"] = "clip"
    round_tags_on: Literal["clip", "frames"] = "clip"  # the same in relabel rounds
    validation: Literal["events", "tags"] = "events"  # tags also where there are no times


@dataclass(frozen=True, kw_only=True)
class Settings(RelabelledSystem):
    objective: Objective
    decode: Decoding

    def for_round(self) -> Self:
        objective = dataclasses.replace(self.objective, tags_on=self.objective.round_tags_on)
        return dataclasses.replace(super().for_round(), objective=objective)
