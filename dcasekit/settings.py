"""YAML files and `key=value` overrides, checked against dataclasses of typed settings."""

import copy
import dataclasses
import json
import reprlib
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml

from dcasekit.errors import UserError, suggestion
from dcasekit.files import read_text

MAX_YAML_BYTES = 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class Range:
    least: float
    most: float


Count = Annotated[int, Range(1, 10**7)]
CountOrZero = Annotated[int, Range(0, 10**7)]
Width = Annotated[int, Range(1, 2**14)]
WidthOrZero = Annotated[int, Range(0, 2**14)]
Share = Annotated[float, Range(0, 1)]
Amount = Annotated[float, Range(0, 10**6)]


def optional(default: T) -> T:
    """A setting that is stored only when it is used, so adding one makes no finished work stale."""
    return dataclasses.field(default=default, metadata={"optional": True})


def stored(settings: Any) -> dict[str, Any]:
    """A dataclass as dictionaries, without the `optional` settings that have their defaults."""
    values = ((field, getattr(settings, field.name)) for field in dataclasses.fields(settings))
    return {
        field.name: stored(value) if dataclasses.is_dataclass(value) else copy.deepcopy(value)
        for field, value in values
        if not field.metadata or value != field.default
    }


@dataclass(frozen=True)
class Given:
    """A value, and where it was written."""

    value: Any
    origin: str


Givens = dict[str, Given]  # by "key" or "section.key"


def read_givens(path: Path) -> Givens:
    try:
        loader = yaml.SafeLoader(read_text(path, limit=MAX_YAML_BYTES))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise UserError(f"{path}:1: expected lines of the form `key: value`")
        return _flatten(loader, root, path, "")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None


def _flatten(loader: yaml.SafeLoader, node: yaml.MappingNode, path: Path, prefix: str) -> Givens:
    givens: Givens = {}
    for key, value in node.value:
        name, origin = f"{prefix}{key.value}", f"{path}:{key.start_mark.line + 1}"
        if isinstance(value, yaml.MappingNode) and not prefix:
            found = _flatten(loader, value, path, f"{name}.")
        else:
            found = {name: Given(loader.construct_object(value, deep=True), origin)}
        for repeated in found.keys() & givens.keys():
            raise UserError(f"{found[repeated].origin}: '{repeated}' is given twice")
        givens |= found
    return givens


def parse_override(text: str) -> Givens:
    key, equals, value = text.partition("=")
    origin = f"--set {text}"
    if not equals:
        raise UserError(f"{origin}: expected key=value, as in train.epochs=10")
    try:
        return {key.strip(): Given(yaml.safe_load(value), origin)}
    except (yaml.YAMLError, ValueError):
        raise UserError(f"{origin}: {value!r} is not a YAML value") from None


def givens_of(values: dict[str, Any], origin: object) -> Givens:
    """The inverse of `stored`."""
    return {key: Given(value, str(origin)) for key, value in flat(values).items()}


def flat(values: dict[str, Any]) -> dict[str, Any]:
    """`{"train": {"epochs": 3}}` as `{"train.epochs": 3}`."""
    result: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            result |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            result[name] = value
    return result


def build(cls: type[T], givens: Givens, source: object, prefix: str = "") -> T:
    """A dataclass from the givens below `prefix`. Nested dataclasses are sections."""
    hints = typing.get_type_hints(cls, include_extras=True)
    ours = {key: given for key, given in givens.items() if key.startswith(prefix)}
    values: dict[str, Any] = {}
    for name, hint in hints.items():
        key = prefix + name
        is_section = dataclasses.is_dataclass(hint) or typing.get_origin(hint) is dict
        if not is_section:
            if key in ours:
                values[name] = _check(ours[key].value, hint, key, ours.pop(key).origin)
            continue
        section = _open_section(key, ours.pop(key, None))
        section |= {each: ours.pop(each) for each in list(ours) if each.startswith(f"{key}.")}
        if isinstance(hint, type):
            values[name] = build(hint, section, source, f"{key}.")
        else:
            values[name] = {
                each[len(key) + 1 :]: _check(given.value, hint.__args__[1], each, given.origin)
                for each, given in section.items()
            }
    for key, given in ours.items():
        known = _known_keys(cls, prefix)
        elsewhere = [each for each in known if each.endswith(f".{key}")]
        hint = suggestion(elsewhere[0] if elsewhere else key, known)
        raise UserError(f"{given.origin}: unknown setting '{key}'; {hint}")
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if field.name not in values and field.default is field.default_factory:
            raise UserError(f"{source}: '{prefix}{field.name}' is missing")
    try:
        return cls(**values)
    except ValueError as error:  # from a check between settings, in __post_init__
        raise UserError(f"{source}: {error}") from None


def _open_section(key: str, given: Given | None) -> Givens:
    if given is None or given.value is None:
        return {}
    if not isinstance(given.value, dict):
        raise UserError(f"{given.origin}: '{key}' is a section, with its settings below it")
    return {f"{key}.{name}": Given(value, given.origin) for name, value in given.value.items()}


def _known_keys(cls: type, prefix: str) -> list[str]:
    keys = []
    for name, hint in typing.get_type_hints(cls).items():
        nested = isinstance(hint, type) and dataclasses.is_dataclass(hint)
        keys += _known_keys(hint, f"{prefix}{name}.") if nested else [prefix + name]
    return keys


def _check(value: Any, hint: Any, key: str, origin: str) -> Any:
    def refuse(wanted: str) -> UserError:
        return UserError(f"{origin}: '{key}' must be {wanted}, not {reprlib.repr(value)}")

    kind, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        try:
            return json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError):
            raise refuse("a number, text, true, false or a list of them") from None
    if kind is Annotated:
        number, bounds = _check(value, arguments[0], key, origin), arguments[1]
        if not bounds.least <= number <= bounds.most:
            raise refuse(f"between {bounds.least} and {bounds.most}")
        return number
    if kind is Literal:
        if str(value).lower() not in arguments:
            raise refuse(f"one of {', '.join(arguments)}")
        return str(value).lower()
    if kind is tuple:
        if not isinstance(value, list | tuple):
            raise refuse("a list, as in [1, 2]")
        hints = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        if len(hints) != len(value):
            raise refuse(f"a list of {len(hints)}")
        return tuple(_check(*pair, key, origin) for pair in zip(value, hints, strict=True))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        if not isinstance(value, dict):
            raise refuse("a list of `key: value` groups")
        return build(hint, givens_of(value, origin), origin)
    if hint in (int, float) and type(value) in (int, float, str):
        try:
            number = float(value)  # YAML takes 1e-3 for text
        except (ValueError, OverflowError):
            raise refuse("a number") from None
        if hint is float or number.is_integer():
            return hint(number)
    if type(value) is not hint:
        raise refuse(
            {int: "a whole number", float: "a number", bool: "true or false"}.get(hint, "text")
        )
    return value
