"""The system that a run uses, and the names of its folders."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dcasekit.errors import UserError, suggestion
from dcasekit.features.settings import FeatureSettings
from dcasekit.files import digest
from dcasekit.settings import flat
from dcasekit.system import System, build_system, load_system, system_givens


def system_names(recipe: Path) -> list[str]:
    return sorted(p.stem for p in recipe.glob("conf/*.yaml") if not p.stem.startswith("fbank"))


def choose_system(
    recipe: Path, name: str, overrides: Sequence[str], tag: str | None
) -> tuple[System, str, str]:
    """The system's settings, and the names of its experiment and of its features."""
    if name not in (names := system_names(recipe)):
        raise UserError(f"--system: there is no conf/{name}.yaml; {suggestion(name, names)}")
    path = recipe / "conf" / f"{name}.yaml"
    givens = system_givens(path, overrides)
    system = build_system(givens, path)
    if tag is None:
        tag = _tag(flat(load_system(path).as_dict()), flat(system.as_dict()))
    if system.train.init:  # the recipe runs in the work directory
        system = load_system(
            path, [*overrides, f"train.init={str(Path(system.train.init).absolute())!r}"]
        )

    features = f"fbank_{system.features.digest}"
    if "features" in givens:
        file = Path(givens["features"].value)
        changes = _tag(vars(FeatureSettings.read(file)), vars(system.features))
        features = "_".join(filter(None, [file.stem, changes]))
    for word in name, tag, features:
        if not re.fullmatch(r"[\w.+-]*", word) or "JOB" in word:
            raise UserError(f"{word!r} names a folder: use letters, digits and ._+- but not JOB")
    return system, "_".join(filter(None, [name, tag])), features


def _tag(before: dict[str, Any], now: dict[str, Any]) -> str:
    """What changed: readable where that is unambiguous, and with a fingerprint where it is not."""
    changes = {k: v for k, v in now.items() if k not in before or before[k] != v}
    changes |= dict.fromkeys(before.keys() - now.keys(), "default")
    tag = "_".join(
        f"{k}{'' if k == 'seed' else '-'}{v}".lower() for k, v in sorted(changes.items())
    )
    plain = re.sub(r"[^\w.+-]+", "-", tag).strip("-")
    has_capitals = any(isinstance(v, str) and v != v.lower() for v in changes.values())
    if plain == tag and len(tag) <= 80 and not has_capitals:
        return tag
    return f"{plain[:60]}_{digest(changes)[:6]}"
