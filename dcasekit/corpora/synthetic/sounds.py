"""Synthetic sounds that a small model tells apart in seconds, for the miniature corpora."""

from collections.abc import Callable, Iterable

import numpy as np

from dcasekit.corpora.synthetic.layouts import RATE, Random, Wave
from dcasekit.data.labels import Event


def _tone(pitch: Wave, harmonics: int = 1) -> Wave:
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    return np.sum([np.sin(n * phase) / n for n in range(1, harmonics + 1)], axis=0)


def _noise(t: Wave, low: float, high: float, random: Random) -> Wave:
    spectrum, hertz = np.fft.rfft(random.normal(size=len(t))), np.fft.rfftfreq(len(t), 1 / RATE)
    return np.fft.irfft(spectrum * ((low < hertz) & (hertz < high)), len(t))


# From the times, a factor near 1 that makes each instance differ, and a generator.
SOUNDS: dict[str, Callable[[Wave, float, Random], Wave]] = {
    "bell": lambda t, k, r: _tone(np.full_like(t, 1800 * k), 2),
    "motor": lambda t, k, r: _tone(np.full_like(t, 110 * k), 10),
    "siren": lambda t, k, r: _tone(k * (900 + 200 * np.sin(2 * np.pi * 3 * t))),
    "water": lambda t, k, r: _noise(t, 4000 * k, 7000 * k, r),
    "wind": lambda t, k, r: _noise(t, 200 * k, 700 * k, r),
    "bird": lambda t, k, r: _tone(k * (2600 + 1500 * (6 * t % 1))),
    "drum": lambda t, k, r: _noise(t, 40, 2500 * k, r) * np.exp(-8 * (5 * t % 1)),
    "horn": lambda t, k, r: _tone(np.full_like(t, 420 * k), 7),
    "crowd": lambda t, k, r: _noise(t, 1100 * k, 2200 * k, r),
    "insect": lambda t, k, r: _tone(np.full_like(t, 5600 * k)) * (1.2 + np.sin(2 * np.pi * 9 * t)),
}


def mix(events: Iterable[Event], seconds: float, random: Random) -> Wave:
    """The events, whose labels are keys of SOUNDS, over faint noise."""
    wave = random.normal(0, random.uniform(0.001, 0.004), round(seconds * RATE))
    for onset, offset, label in events:
        part = wave[round(onset * RATE) : round(offset * RATE)]
        sound = SOUNDS[label](np.arange(len(part)) / RATE, random.uniform(0.92, 1.08), random)
        part += random.uniform(0.02, 0.08) * sound / sound.std()
    return wave
