"""The settings of a scene classification system."""

from dataclasses import dataclass
from typing import Literal

from dcasekit.nn.settings import CrnnSettings
from dcasekit.settings import Share
from dcasekit.system import BuiltIn, System

NETWORKS = {"crnn": BuiltIn("dcasekit.nn.crnn.Crnn", CrnnSettings)}


@dataclass(frozen=True)
class Objective:
    loss: Literal["binary", "softmax"] = "softmax"  # which cross-entropy
    label_smoothing: Share = 0.0


@dataclass(frozen=True, kw_only=True)
class Settings(System):
    objective: Objective
