"""Mixing ESC-50's recordings into the clips of the stand-in corpora."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from dcasekit.corpora import esc50
from dcasekit.corpora.synthetic import layouts
from dcasekit.corpora.synthetic.casting import BACKGROUNDS, DEVICES, EVENTS, SCENES
from dcasekit.corpora.synthetic.layouts import RATE, Random, Wave, save, seeded
from dcasekit.data.labels import tags_of
from dcasekit.data.sources import Source, sources_of
from dcasekit.errors import UserError
from dcasekit.features.audio import read_blocks

Spans = Sequence[tuple[float, float]]  # onsets and offsets


class Recordings:
    """Those of some folds, by category."""

    def __init__(self, corpus: Path, folds: Collection[int]) -> None:
        self._where = f"{corpus}: folds {', '.join(map(str, folds))}"
        self._sources: dict[str, list[Source]] = defaultdict(list)
        sets = esc50.prepare(corpus)
        for data in filter(None, (sets[f"fold{fold}"] for fold in folds)):
            tags = tags_of(data)
            for key, source in sorted(sources_of(data).items()):
                self._sources[tags[key][0]].append(source)

    def render_scene(self, path: Path, scene: str, subtask: str) -> None:
        """Three of the scene's five sounds, and one that could be anywhere."""
        recording, device = path.stem.rsplit("-", 1)
        random, mix = seeded(recording), np.zeros(10 * RATE)
        own = random.choice(SCENES[scene].split(), 3)
        for category in [*own, random.choice(sorted(self._sources) or own)]:
            self._add(mix, category, _span(10, random), random.uniform(-38, -26), random)
        if device in DEVICES:
            band_pass = signal.butter(1, DEVICES[device], "band", fs=RATE, output="sos")
            mix = signal.sosfilt(band_pass, mix)
        save(path, mix, layouts.TASK1_FORMATS[subtask])

    def render_events(self, path: Path, tracks: Mapping[str, Spans]) -> None:
        start, end = map(float, path.stem.rsplit("_", 2)[1:])
        random, mix = seeded(path.name), np.zeros(int(np.clip(end - start, 0.1, 10) * RATE))
        background = random.choice(BACKGROUNDS.split())
        self._add(mix, background, [(0, 10)], random.uniform(-48, -36), random)
        for label, spans in tracks.items():
            self._add(mix, EVENTS[label], spans, random.uniform(-32, -22), random)
        save(path, mix, layouts.TASK4_FORMATS[random.integers(len(layouts.TASK4_FORMATS))])

    def render_caption(self, path: Path, categories: Iterable[str]) -> None:
        random = seeded(path.name)
        seconds = random.uniform(15, 30)
        mix = np.zeros(int(seconds * RATE))
        for category in categories:
            self._add(mix, category, _span(seconds, random), random.uniform(-32, -22), random)
        save(path, mix, layouts.CLOTHO_FORMAT)

    def _add(self, mix: Wave, category: str, spans: Spans, decibels: float, random: Random) -> None:
        """Sound one recording of the category during each span, looped and at another speed."""
        if not (sources := self._sources.get(category)):
            raise UserError(f"{self._where} have no recording of {category}")
        sound = _sounding_part(sources[random.integers(len(sources))])
        speed = random.uniform(0.88, 1.14)
        for onset, offset in spans:
            part = mix[int(onset * RATE) : int(offset * RATE)]
            ticks = np.arange(len(part))
            where = (random.integers(len(sound)) + speed * ticks) % len(sound)
            fade = np.minimum(1, np.minimum(ticks, ticks[::-1]) / 160)
            part += 10 ** (decibels / 20) * fade * np.interp(where, np.arange(len(sound)), sound)


def _span(seconds: float, random: Random) -> Spans:
    length = random.uniform(0.3, 1) * seconds
    onset = random.uniform(0, seconds - length)
    return [(onset, onset + length)]


@cache
def _sounding_part(source: Source) -> Wave:
    """The recording without its pauses, at unit level."""
    wave = np.concatenate([*read_blocks(source, RATE)])
    frames = wave[: len(wave) // 320 * 320].reshape(-1, 320)
    level = frames.std(axis=1)
    wave = frames[level >= 0.15 * level.max()].ravel()
    return wave / wave.std()
