"""A system: the one YAML file that says what to train, on which features, and how to decode."""

import dataclasses
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from dcasekit.errors import UserError, suggestion
from dcasekit.features.settings import FeatureSettings
from dcasekit.settings import Given, Givens, Range, build, parse_override, read_givens, stored
from dcasekit.tasks import TASKS, task_module
from dcasekit.training.settings import AugmentSettings, RelabelSettings, TrainSettings

TRAINING_SECTIONS = (
    "task", "model", "network", "objective", "train", "augment", "vocabulary", "seed",
)  # fmt: skip


class BuiltIn(NamedTuple):
    class_name: str
    settings: type


@dataclass(frozen=True, kw_only=True)
class System:
    """What the tasks have in common. Each adds its own sections."""

    task: str
    model: str  # a built-in network, or a class as package.Name
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    features: FeatureSettings
    network: dict[str, Any]  # the model's keyword arguments
    train: TrainSettings
    augment: AugmentSettings

    def __post_init__(self) -> None:
        spectral = ("noise", "frequency_shift", "gain_db", "response_db", "overlay")
        for name in spectral if self.features.encoder else ():
            if getattr(self.augment, name):
                raise ValueError(f"augment.{name} is for log-mel features, and not for embeddings")

    def as_dict(self) -> dict[str, Any]:
        return stored(self)

    @property
    def class_name(self) -> str:
        networks = task_module(self.task, "settings").NETWORKS
        return networks[self.model].class_name if self.model in networks else self.model


@dataclass(frozen=True, kw_only=True)
class RelabelledSystem(System):
    relabel: RelabelSettings

    def for_round(self) -> Self:
        """The settings with which a relabel round trains."""
        names = "epochs", "batch_size", "learning_rate"
        changes = {name: value for name in names if (value := getattr(self.relabel, name))}
        return dataclasses.replace(self, train=dataclasses.replace(self.train, **changes))


def load_system(path: Path, overrides: Sequence[str] = ()) -> System:
    return build_system(system_givens(path, overrides), path)


def system_givens(path: Path, overrides: Sequence[str] = ()) -> Givens:
    """A file's settings, over those of its `base` and its feature file, and under the overrides."""
    layers, files = [read_givens(path)], [path]
    while base := layers[0].pop("base", None):
        files.insert(0, _beside(files[0], base))
        if any(files[0].samefile(other) for other in files[1:]):
            raise UserError(f"{base.origin}: {files[0]} is its own base")
        layers.insert(0, read_givens(files[0]))
    changes = {key: given for text in overrides for key, given in parse_override(text).items()}
    givens: Givens = {}
    for file, layer in zip([*files, path], [*layers, changes], strict=True):
        if named := layer.get("features"):
            layer["features"] = Given(str(_beside(file, named)), named.origin)
        if "model" in layer and "model" in givens and layer["model"].value != givens["model"].value:
            givens = {key: each for key, each in givens.items() if not key.startswith("network.")}
        givens |= layer
    if "features" in givens:
        features = read_givens(Path(givens["features"].value))
        givens = {f"features.{key}": given for key, given in features.items()} | givens
    return givens


def build_system(givens: Givens, source: object) -> System:
    task = givens.get("task", Given("", str(source)))
    name = str(task.value).lower()
    if name not in TASKS:
        raise UserError(
            f"{task.origin}: 'task' must be one of {', '.join(TASKS)}, not {task.value!r}"
        )
    module = task_module(name, "settings")
    sections = {key: given for key, given in givens.items() if key != "features"}
    system: System = build(module.Settings, sections | {"task": Given(name, task.origin)}, source)
    if system.model in module.NETWORKS:
        network: Any = build(module.NETWORKS[system.model].settings, givens, source, "network.")
        return dataclasses.replace(system, network=stored(network))
    # A stored model names its class, so the name must not reach a script such as pip.__main__.
    is_class = re.fullmatch(r"([^\W\d_]\w*\.)+[^\W\d_]\w*", system.model)
    if not is_class or system.model.partition(".")[0] in sys.stdlib_module_names:
        raise UserError(
            f"{givens['model'].origin}: the model {system.model!r} is neither built in nor a class "
            f"such as mypackage.Net; {suggestion(system.model, module.NETWORKS)}"
        )
    return system


def _beside(path: Path, name: Given) -> Path:
    found = path.parent / f"{str(name.value).removesuffix('.yaml')}.yaml"
    if not found.is_file():
        raise UserError(f"{name.origin}: there is no file {found}")
    return found
