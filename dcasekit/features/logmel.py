"""Log-mel features that equal librosa's, without paying for its import in every job."""

import contextlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dcasekit.data.ark import Matrix
from dcasekit.data.sources import Source
from dcasekit.features.audio import BadAudio, Samples, read_blocks
from dcasekit.features.settings import FeatureSettings
from dcasekit.files import cache_folder, digest, replacing

_SAMPLES_AT_ONCE = 2**15  # a pass over this many stays in the processor's cache
_SAMPLES_HELD = 2**21  # a longer recording is worked off as it is read
_BANDS_AT_ONCE = 16


def filter_bank(settings: FeatureSettings) -> Matrix:
    """librosa's mel filters, [bands, bins]. Cached, because its import takes seconds."""
    arguments = {
        "sr": settings.sample_rate,
        "n_fft": settings.n_fft,
        "n_mels": settings.n_mels,
        "fmin": settings.fmin,
        "fmax": settings.fmax or None,
    }
    path = cache_folder() / "mel" / f"{digest(arguments)}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.load(path)
    import librosa.filters

    filters = librosa.filters.mel(**arguments)  # type: ignore[arg-type]
    with contextlib.suppress(OSError), replacing(path) as draft, draft.open("wb") as file:
        np.save(file, filters)
    return filters


class LogMel:
    def __init__(self, settings: FeatureSettings) -> None:
        self.settings = settings
        length = settings.win_length or settings.n_fft
        shape = np.hanning if settings.window == "hann" else np.hamming
        window = shape(length) if settings.symmetric else shape(length + 1)[:-1]
        margin = settings.n_fft - length
        self._window = np.pad(window, (margin // 2, margin - margin // 2))
        # A few neighbouring filters span few bins, so most of the bank's zeros are skipped.
        self._filters = []
        bank = filter_bank(settings)
        for first in range(0, settings.n_mels, _BANDS_AT_ONCE):
            bands = slice(first, first + _BANDS_AT_ONCE)
            used = np.flatnonzero(bank[bands].any(axis=0))
            bins = slice(used[0], used[-1] + 1) if len(used) else slice(0, 0)
            self._filters.append((bands, bins, np.ascontiguousarray(bank[bands, bins].T)))

    def __call__(self, source: Source) -> tuple[Matrix, float]:
        """The features, [frames, bands], and the clip's length in seconds."""
        size, hop = self.settings.n_fft, self.settings.hop_length
        edge = np.zeros(size // 2 if self.settings.center else 0, np.float32)
        pending, samples, parts = edge, 0, []
        for block in read_blocks(source, self.settings.sample_rate):
            if len(pending) >= _SAMPLES_HELD:
                parts.append(self._frames(pending))
                pending = pending[len(parts[-1]) * hop :]
            pending = np.concatenate([pending, block]) if len(pending) else block
            samples += len(block)
        rest = np.concatenate([pending, edge]) if len(edge) else pending
        if not parts and len(rest) < size:  # even the shortest clip has one frame
            rest = np.pad(rest, (0, size - len(rest)))
        if len(rest) >= size:
            parts.append(self._frames(rest))
        features = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if not np.isfinite(features).all():
            raise BadAudio(f"{source.location}: some samples are not finite numbers")
        return features, samples / self.settings.sample_rate

    def _frames(self, samples: Samples) -> Matrix:
        frames = sliding_window_view(samples, self.settings.n_fft)[:: self.settings.hop_length]
        spectrum = np.empty((len(frames), self.settings.n_fft // 2 + 1), np.float32)
        mel = np.empty((len(frames), self.settings.n_mels), np.float32)
        step = max(1, _SAMPLES_AT_ONCE // self.settings.n_fft)
        with np.errstate(all="ignore"):  # the caller reports what is not finite
            for first in range(0, len(frames), step):
                # In double precision, as in librosa: single precision is 1% off in quiet bands.
                transform = np.fft.rfft(frames[first : first + step] * self._window)
                np.abs(transform.astype(np.complex64), out=spectrum[first : first + step])
            if self.settings.power == 2:
                np.square(spectrum, out=spectrum)
            for bands, bins, weights in self._filters:
                np.matmul(spectrum[:, bins], weights, out=mel[:, bands])
            mel += self.settings.floor
            return np.log(mel, out=mel)
