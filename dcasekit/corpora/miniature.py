"""Miniature corpora of synthetic sounds, each laid out as the official one is distributed."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from dcasekit.corpora.sounds import RATE, SOUNDS, Random, mix, save, seeded
from dcasekit.corpora.task1 import UNLABELLED_SETS, corpus_name
from dcasekit.corpora.task4 import MARCH_LIST
from dcasekit.data.labels import Event
from dcasekit.data.tables import format_table
from dcasekit.errors import note
from dcasekit.files import locked, replacing, write_text

_SCENES = [
    *("airport", "bus", "metro", "metro_station", "park", "public_square", "shopping_mall"),
    *("street_pedestrian", "street_traffic", "tram"),
]
_DEVICE_FILTERS = {"a": [1.0], "b": [0.5, 0.35, 0.15], "c": [0.8, -0.4]}
_EVENTS = {
    "bell": "Alarm_bell_ringing",
    "motor": "Blender",
    "siren": "Cat",
    "water": "Running_water",
}
_PHRASES = {
    "bell": ("a bell rings", "a small bell is ringing"),
    "motor": ("a motor hums", "an engine is running"),
    "siren": ("a siren wails", "a loud siren is wailing"),
    "water": ("water runs from a tap", "some water is running"),
    "bird": ("a bird chirps", "a little bird is singing"),
}


def synthesise(corpus: str, folder: Path) -> None:
    """Make what is not there yet. Every run gives the same files."""
    with locked(folder):
        for name, write in _parts(corpus).items():
            if not (folder / name).exists():
                with replacing(folder / name) as draft:
                    write(draft)
                note(f"Synthesised {folder / name}")


def _parts(corpus: str) -> dict[str, Callable[[Path], None]]:
    if corpus.startswith("task1"):
        unlabelled = {
            corpus_name(corpus[-1], p): partial(_unlabelled_scenes, p) for p in UNLABELLED_SETS
        }
        return {corpus_name(corpus[-1], "development"): partial(_task1, corpus[-1]), **unlabelled}
    name, write = {
        "task4": ("dcase2018_task4", _task4),
        "clotho": ("clotho", _clotho),
        "esc50": ("ESC-50", _esc50),
    }[corpus]
    return {name: write}


def _write(path: Path, rows: Iterable[Sequence[object]], separator: str = "\t") -> None:
    write_text(path, format_table(rows, separator))


def _scene(number: int, random: Random) -> np.ndarray:
    """The scene's own sound, and a short one that could be anywhere."""
    onset = random.uniform(0, 1.6)
    passing = Event(onset, onset + 0.3, str(random.choice(list(SOUNDS))))
    return mix([Event(0, 2, list(SOUNDS)[number]), passing], 2, random)


def _task1(subtask: str, root: Path) -> None:
    meta: list[list[str]] = []
    splits: dict[str, list[list[str]]] = {"train": [], "evaluate": []}
    for number, scene in enumerate(_SCENES):
        for place in range(8 * number, 8 * number + 8):
            split = "train" if place % 8 < 6 else "evaluate"
            for segment in 2 * place, 2 * place + 1:
                wave = _scene(number, seeded(f"{place}-{segment}"))
                is_parallel = subtask == "b" and place % 8 in (0, 6)
                for device in "abc" if is_parallel else "a":
                    name = f"audio/{scene}-lyon-{place}-{segment}-{device}.wav"
                    heard = np.convolve(wave, _DEVICE_FILTERS[device], "same")
                    save(
                        root / name,
                        heard,
                        *((48000, 2) if subtask == "a" else (44100, 1)),
                        "PCM_24",
                    )
                    splits[split].append([name, scene])
                    meta.append([name, scene, f"lyon-{place}", device])
    _write(root / "meta.csv", [["filename", "scene_label", "identifier", "source_label"], *meta])
    for split, rows in [*splits.items(), ("test", [row[:1] for row in splits["evaluate"]])]:
        _write(root / f"evaluation_setup/fold1_{split}.txt", rows)


def _unlabelled_scenes(part: str, root: Path) -> None:
    names = [f"audio/{number}.wav" for number in range(12)]
    for number, name in enumerate(names):
        save(root / name, _scene(number % len(_SCENES), seeded(part + name)), 44100)
    _write(root / "evaluation_setup/test.txt", [[name] for name in names])


def _events(sounds: Sequence[str], seconds: float, random: Random) -> list[Event]:
    events = []
    for sound in random.choice(sounds, random.integers(1, 3), replace=False):
        length = random.uniform(0.2, 0.6) * seconds
        onset = random.uniform(0, seconds - length)
        events.append(Event(round(onset, 3), round(onset + length, 3), str(sound)))
    return sorted(events)


def _task4(root: Path) -> None:
    sizes = {"train/weak": 96, "train/unlabel_in_domain": 48, "test": 32, "eval": 32}
    timed: dict[str, list[list[object]]] = {}
    for split, count in sizes.items():
        timed[split], tagged = [], []
        for number in range(count):
            name = f"Y{split.removeprefix('train/')[:4]}{number:07d}_30.000_34.000.wav"
            random = seeded(name)
            events = _events(list(_EVENTS), 4, random) if number != 1 or "train" in split else []
            if number or "train" not in split:  # as in the real corpus, some clips can't be had
                save(
                    root / "audio" / split / name,
                    mix(events, 4, random),
                    44100 if number % 8 == 0 else RATE,
                )
            timed[split] += [[name, on, off, _EVENTS[sound]] for on, off, sound in events] or [
                [name]
            ]
            tagged.append([name, ",".join(sorted(_EVENTS[event.label] for event in events))])
        if split == "train/weak":
            _write(root / f"metadata/{split}.csv", [["filename", "event_labels"], *tagged])
        elif split.startswith("train"):
            _write(root / f"metadata/{split}.csv", [["filename"], *(row[:1] for row in tagged)])
    header = ["filename", "onset", "offset", "event_label"]
    for split in "test", "eval":
        _write(root / f"metadata/{split}/{split}.csv", [header, *timed[split]])
    seen = [row for row in timed["train/weak"] if str(row[0]).startswith("Yweak0000002")]
    _write(root / MARCH_LIST, [header, *timed["test"], *seen])


def _captions(sounds: Sequence[str], random: Random) -> list[str]:
    captions = []
    for _ in range(5):
        phrases = [str(random.choice(_PHRASES[sound])) for sound in random.permutation(sounds)]
        captions.append(f" {random.choice(['and', 'while'])} ".join(phrases).capitalize() + ".")
    return captions


def _clotho(root: Path) -> None:
    header = ["file_name", *(f"caption_{number}" for number in range(1, 6))]
    awkward = [
        " {} take.wav",
        "{}, take #2 (loud) & [dry].wav",
        "{}..WAV.wav",
        "{}.1.wav",
        "{}.2.wav",
    ]
    for split, count in ("development", 120), ("evaluation", 24), ("test", 8):
        rows = []
        for number in range(count):
            name = f"{split}_{number:04d}.wav"
            if split != "test" and number < len(awkward):
                name = awkward[number].format(split)
            random = seeded(name)
            seconds = random.uniform(2, 4)
            events = _events(list(_PHRASES), seconds, random)
            save(root / split / name, mix(events, seconds, random), 44100)
            rows.append([name, *_captions([event.label for event in events], random)])
        if split == "test":
            _write(
                root / "clotho_metadata_test.csv",
                [["file_name", "license"], *([r[0], "CC0"] for r in rows)],
                ";",
            )
        else:
            _write(root / f"clotho_captions_{split}.csv", [header, *rows], ",")


def _esc50(root: Path) -> None:
    rows: list[list[object]] = [["filename", "fold", "target", "category"]]
    for fold in range(1, 4):
        for target, sound in enumerate(list(SOUNDS)[:5]):
            for take in "ABCD":
                name = f"{fold}-{100 + target}-{take}-{target}.wav"
                save(root / "audio" / name, _scene(target, seeded(name)), RATE)
                rows.append([name, fold, target, sound])
    _write(root / "meta/esc50.csv", rows, ",")
