"""Parting a user's clips into training, validation and test sets."""

import re
from collections.abc import Callable

from dcasekit.corpora.clips import Sets
from dcasekit.data.datadir import MISSING, DataDir
from dcasekit.data.operations import hold_out
from dcasekit.errors import UserError, note, some_of

HELD_OUT_SHARE = 0.15  # for test, and again for validation
_SPLITS = {
    "train": "train(ing)?",
    "validation": "val(id(ation)?)?|dev",
    "test": "test(ing)?|eval(uation)?",
}


def split_called(word: str) -> str:
    """The split that a word stands for, or "" if none."""
    return next((name for name, words in _SPLITS.items() if re.fullmatch(words, word.lower())), "")


def split_named(word: str, error: Callable[[str], UserError]) -> str:
    if not (name := split_called(word)):
        raise error(f"the split {word!r} is not one of {', '.join(_SPLITS)}")
    return name


def split(data: DataDir, task: str) -> Sets:
    """The splits that are given, and those that are not, cut from the training clips."""
    given = data.tables.get("utt2split", {})
    groups = data.tables.get("utt2group", {})
    if "segments" in data.tables and len(set(groups.values())) == len(groups):
        groups = {key: data.recording_of(key) for key in data.keys}
    texts = {} if task == "captions" else data.tables["text"]
    classes = {key: text.partition(" ")[0] for key, text in texts.items()}
    keys = {name: {key for key in data.keys if given.get(key, "train") == name} for name in _SPLITS}
    for name in "test", "validation":
        if not keys[name]:
            own = {key: groups.get(key, key) for key in keys["train"]}
            keys[name] = hold_out(own, classes, HELD_OUT_SHARE) or hold_out(own, {}, HELD_OUT_SHARE)
            keys["train"] -= keys[name]
    for name in (name for name in _SPLITS if not keys[name]):
        raise UserError(f"there are too few clips or groups to make a {name} set")
    trained_on = {groups[key] for key in keys["train"] if key in groups}
    if shared := trained_on & {groups.get(key) for key in keys["test"]}:
        note(f"The given splits have the groups {some_of(sorted(shared))} in both train and test")
    for key in data.missing:
        keys[data.tables.get(f"{MISSING}.utt2split", {}).get(key, "train")].add(key)
    return {name: data.subset(own) for name, own in keys.items()}
