"""Reading audio as mono samples at a chosen rate, a block at a time."""

import io
import math
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from dcasekit.data.sources import Source
from dcasekit.errors import UserError

Samples = NDArray[np.float32]

MAX_HOURS = 24
_BLOCK_FRAMES = 2**19


class BadAudio(UserError):
    """One clip that is missing, empty or undecodable. A recipe goes on without it."""


class _InOrder(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which upsets the MP3 decoder."""
        return False


@contextmanager
def open_audio(source: Source) -> Iterator[soundfile.SoundFile]:
    name = source.location
    try:
        if source.is_command:
            stream: io.BytesIO | bytes = io.BytesIO(_output_of(name))
        elif Path(name).stat().st_size:
            stream = os.fsencode(name)
        else:
            raise BadAudio(f"{name}: the file is empty")
        with _InOrder(stream) as audio:
            if not audio.frames:
                raise BadAudio(f"{name}: there are no samples")
            if audio.frames > MAX_HOURS * 3600 * audio.samplerate:
                raise BadAudio(f"{name}: longer than the limit of {MAX_HOURS} hours")
            yield audio
    except soundfile.LibsndfileError as error:
        raise BadAudio(f"{name}: cannot be decoded: {error.error_string}") from None
    except TypeError:  # soundfile's answer to a name that ends in .raw
        raise BadAudio(f"{name}: audio without a header cannot be read") from None
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise BadAudio(f"{name}: {error.strerror}") from None


def duration(source: Source) -> float:
    """The length that the header gives, in seconds."""
    with open_audio(source) as audio:
        return audio.frames / audio.samplerate


def read_blocks(source: Source, rate: int) -> Iterator[Samples]:
    """In blocks, the samples that `librosa.load` gives."""
    with open_audio(source) as audio:
        blocks = _mono_blocks(audio, source)
        yield from blocks if audio.samplerate == rate else _resample(blocks, audio.samplerate, rate)


def _mono_blocks(audio: soundfile.SoundFile, source: Source) -> Iterator[Samples]:
    first = round(source.start * audio.samplerate)
    last = audio.frames if source.end is None else round(source.end * audio.samplerate)
    wanted = left = min(last, audio.frames) - first
    if wanted > 0 and first:
        audio.seek(first)
    while left > 0 and len(block := _read_mono(audio, min(left, _BLOCK_FRAMES))):
        left -= len(block)
        yield block
    if left == wanted:
        raise BadAudio(f"{source.location}: there are no samples from {source.start} s on")


def _read_mono(audio: soundfile.SoundFile, frames: int) -> Samples:
    if audio.subtype == "PCM_16":  # numpy converts these several times faster than libsndfile
        channels, scale = audio.read(frames, "int16", always_2d=True).T, 2.0**-15
    elif audio.subtype == "PCM_24" and audio.format in ("WAV", "WAVEX") and audio.endian != "BIG":
        channels, scale = _read_24_bits(audio, frames), 2.0**-23
    else:
        channels, scale = audio.read(frames, "float32", always_2d=True).T, 1.0
    mono = channels[0].astype(np.float32)
    for channel in channels[1:]:  # `mean` is slow along so short an axis
        np.add(mono, channel, out=mono, dtype=np.float32)
    mono *= scale
    if len(channels) > 1:
        mono /= len(channels)
    return mono


def _read_24_bits(audio: soundfile.SoundFile, frames: int) -> list[NDArray[np.int32]]:
    """Task 1's format, which takes libsndfile as long to convert as all else takes together."""
    size = 3 * audio.channels
    raw = np.zeros(4 + size * (frames + 1), np.uint8)
    read = soundfile._snd.sf_read_raw(
        audio._file, soundfile._ffi.from_buffer(raw[1:]), size * frames
    )
    # Each word is a sample and the byte before it, which the shift drops.
    return [
        np.ndarray(read // size, "<i4", raw, first, (size,)) >> 8 for first in range(0, size, 3)
    ]


def _resample(blocks: Iterator[Samples], source_rate: int, rate: int) -> Iterator[Samples]:
    stream = soxr.ResampleStream(source_rate, rate, 1, "float32", "HQ")
    read = written = 0
    for block in blocks:
        resampled = stream.resample_chunk(block)
        read, written = read + len(block), written + len(resampled)
        yield resampled
    tail = stream.resample_chunk(np.zeros(0, np.float32), last=True)
    owed = max(0, math.ceil(read * (rate / source_rate)) - written)  # librosa rounds the length up
    yield np.concatenate([tail, np.zeros(owed, np.float32)])[:owed]


@lru_cache(maxsize=1)  # the segments of one recording follow each other
def _output_of(command: str) -> bytes:
    shell = ["bash", "-o", "pipefail", "-c", command]
    result = subprocess.run(shell, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip()[-300:]
        raise BadAudio(f"`{command.strip()}` failed with code {result.returncode}: {said}")
    return result.stdout
