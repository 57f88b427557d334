"""A model: networks whose predictions are averaged, each with its feature statistics."""

import importlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from dcasekit.errors import UserError
from dcasekit.files import replacing
from dcasekit.system import System
from dcasekit.training.card import PARTS, WEIGHTS, Card, parts_of, replacing_model

Weights = dict[str, Tensor]


class Member(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, system: System, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(system.features.bands))
        self.register_buffer("deviation", torch.ones(system.features.bands))
        self.network: Any = _build_network(system, outputs)

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation


def _build_network(system: System, outputs: int) -> nn.Module:
    module, _, name = system.class_name.rpartition(".")
    try:
        cls = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise UserError(f"model: {system.model}: {error}; is its package on PYTHONPATH?") from None
    if not (isinstance(cls, type) and issubclass(cls, nn.Module)):
        raise UserError(f"model: {system.model} is not a subclass of torch.nn.Module")
    try:
        return cls(bands=system.features.bands, outputs=outputs, **system.network)
    except TypeError as error:
        raise UserError(
            f"model: {system.model} must take bands, outputs and the `network` settings: {error}"
        ) from None


def write_tensors(path: Path, tensors: Weights, metadata: dict[str, str] | None = None) -> None:
    # Copies, because safetensors refuses tied weights and channels-last strides.
    plain = {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(plain, metadata))


def read_tensors(path: Path) -> tuple[Weights, dict[str, str]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise UserError(f"{path}: the file is damaged ({error})") from None


def nest(groups: dict[Any, Weights]) -> Weights:
    return {
        f"{group}.{name}": t for group, tensors in groups.items() for name, t in tensors.items()
    }


def unnest(tensors: Weights) -> dict[str, Weights]:
    groups: dict[str, Weights] = defaultdict(dict)
    for full_name, tensor in tensors.items():
        group, _, name = full_name.partition(".")
        groups[group][name] = tensor
    return groups


def write_model(folder: Path, card: Card, members: Sequence[Weights]) -> None:
    with replacing_model(folder) as draft:
        card.write(draft)
        write_tensors(draft / WEIGHTS, nest(dict(enumerate(members))))


def read_weights(folder: Path) -> list[Weights]:
    """Each member's weights, from the earliest epoch to the latest."""
    if parts_of(folder):
        raise UserError(f"{folder}: an ensemble has no weights; name a model in its {PARTS}/")
    groups = unnest(read_tensors(folder / WEIGHTS)[0])
    if not groups:
        raise UserError(f"{folder / WEIGHTS}: there are no weights")
    return [groups[name] for name in sorted(groups, key=lambda name: (len(name), name))]


def load_members(
    system: System, outputs: int, weights: Sequence[Weights], device: torch.device
) -> list[Member]:
    members = [Member(system, outputs) for _ in weights]
    for member, own in zip(members, weights, strict=True):
        try:
            member.load_state_dict(own)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise UserError(f"the weights do not fit the model {system.model}: {cause}") from None
    return [member.to(device).eval() for member in members]


def join_models(folders: Sequence[Path], folder: Path) -> None:
    """One model that averages the predictions of several with the same network and labels."""
    cards = [Card.read(each) for each in folders]
    kinds = [
        (c.system.model, c.system.network, c.system.features, c.facts.labels, c.vocabulary)
        for c in cards
    ]
    for each, kind in zip(folders, kinds, strict=True):
        if kind != kinds[0]:
            raise UserError(f"{each}: its network, features or labels differ from {folders[0]}'s")
    write_model(folder, cards[0], [member for each in folders for member in read_weights(each)])
