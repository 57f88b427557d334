"""Audio to ark: our whole command, start-up included, against the peers' warm loops."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.timing import EGS, VERSUS, Options, Row, alone, call, milliseconds, versus
from dcasekit.data.ark import writing_ark
from dcasekit.data.datadir import DataDir
from dcasekit.errors import UserError
from dcasekit.features.settings import FeatureSettings
from dcasekit.memory import reuse_freed_memory

HEADER, TEXT_COLUMNS = VERSUS, 2
_MANY, _FEW = 2000, 10
_CLIPS = {  # the recipe, seconds, rate, channels and subtype; and the share of the band in use
    "Task 1": ("dcase2018_task1", 10, 48000, 2, "PCM_24", 1),
    "Task 4": ("dcase2018_task4", 10, 44100, 2, "PCM_16", 1),
    "Task 6": ("dcase2020_task6", 22, 44100, 1, "PCM_16", 1),
    "Task 6, half the bands empty": ("dcase2020_task6", 22, 44100, 1, "PCM_16", 0.15),
}

Extractor = Callable[[Path], np.ndarray]


def rows(options: Options) -> Iterator[Row]:
    if not find_spec("lhotse"):
        raise UserError("Lhotse is missing; install it with: uv pip install -e '.[peers]'")
    for title, (recipe, seconds, rate, channels, subtype, share) in _CLIPS.items():
        audio, config = options.folder / "clip.wav", EGS / recipe / "conf/fbank.yaml"
        soundfile.write(audio, _pink_noise(seconds * rate, channels, share), rate, subtype)
        ours = _time_ours(config, audio, _MANY)
        for name, peer in ("librosa", _librosa), ("Lhotse", _lhotse), ("the floor", _floor):
            if share == 1 or peer is _librosa:
                theirs = alone(_time_peer, peer, config, audio, 100, 3)
                yield versus(f"{title}, a clip of {_MANY}", ours, name, theirs)
        if title == "Task 1":
            theirs = milliseconds(
                partial(alone, _time_peer, _librosa, config, audio, _FEW, 1), _FEW
            )
            ours = _time_ours(config, audio, _FEW)
            yield versus(f"{title}, a clip of {_FEW}", ours, "librosa with start-up", theirs)


def _pink_noise(samples: int, channels: int, share: float) -> np.ndarray:
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=(channels, samples)))
    places = np.linspace(0, 1, spectrum.shape[1])
    wave = np.fft.irfft(spectrum * (places <= share) / np.sqrt(places + 1e-3)).T
    return 0.1 * wave / wave.std()


def _time_ours(config: Path, audio: Path, clips: int) -> float:
    def command() -> None:
        with tempfile.TemporaryDirectory(dir=audio.parent) as data:
            DataDir({"wav.scp": {str(n): str(audio) for n in range(clips)}}).write(Path(data))
            call("dcasekit", "fbank", "--config", config, data, data)

    return milliseconds(command, clips, 2)


def _time_peer(
    peer: Callable[[FeatureSettings], Extractor],
    config: Path,
    audio: Path,
    clips: int,
    repeats: int,
) -> float:
    extract = peer(FeatureSettings.read(config))

    def loop() -> None:
        with writing_ark(audio.with_suffix(".ark")) as writer:
            for number in range(clips):
                writer.add(str(number), extract(audio))

    return milliseconds(loop, clips, repeats)


def _librosa(settings: FeatureSettings) -> Extractor:
    import librosa

    names = "n_fft", "hop_length", "window", "center", "power", "n_mels"
    options = {name: getattr(settings, name) for name in names}

    def extract(audio: Path) -> np.ndarray:
        samples, rate = librosa.load(audio, sr=settings.sample_rate)
        return np.log(
            librosa.feature.melspectrogram(y=samples, sr=rate, **options) + settings.floor
        ).T

    return extract


def _lhotse(settings: FeatureSettings) -> Extractor:
    """With the floor's reader and resampler, which are faster than its own."""
    from lhotse import Fbank, FbankConfig

    rate = settings.sample_rate
    config = FbankConfig(
        sampling_rate=rate,
        frame_length=settings.n_fft / rate,
        frame_shift=settings.frame_seconds,
        num_filters=settings.n_mels,
    )
    fbank = Fbank(config)
    return lambda audio: fbank.extract(_read(audio, rate)[None], rate)


def _floor(settings: FeatureSettings) -> Extractor:
    """Reading, resampling and a single-precision FFT, and nothing else."""
    import scipy.fft

    reuse_freed_memory()

    def extract(audio: Path) -> np.ndarray:
        frames = sliding_window_view(_read(audio, settings.sample_rate), settings.n_fft)
        return scipy.fft.rfft(frames[:: settings.hop_length]).real[:1, :1]

    return extract


def _read(audio: Path, rate: int) -> np.ndarray:
    samples, own = soundfile.read(audio, dtype="float32")
    mono = samples if samples.ndim == 1 else (samples[:, 0] + samples[:, 1]) / 2
    return mono if own == rate else soxr.resample(mono, own, rate)
