import librosa
import numpy as np
import pytest
import soundfile
from scipy.signal import get_window
from support import ROOT, write, write_noise

from dcasekit.data.sources import Source
from dcasekit.features.audio import BadAudio, read_blocks
from dcasekit.features.logmel import LogMel
from dcasekit.features.settings import FeatureSettings

FILES = sorted(set(ROOT.glob("egs/*/conf/fbank*.yaml")) - set(ROOT.glob("egs/*/conf/*_ast.yaml")))
TASK1, TASK4 = (
    FeatureSettings.read(ROOT / f"egs/dcase2018_task{n}/conf/fbank.yaml") for n in (1, 4)
)


def by_librosa(path, settings):
    length = settings.win_length or settings.n_fft
    mel = librosa.feature.melspectrogram(
        y=librosa.load(path, sr=settings.sample_rate)[0],
        sr=settings.sample_rate,
        n_fft=settings.n_fft,
        hop_length=settings.hop_length,
        win_length=length,
        window=get_window(settings.window, length, fftbins=not settings.symmetric),
        center=settings.center,
        power=settings.power,
        n_mels=settings.n_mels,
        fmin=settings.fmin,
        fmax=settings.fmax or None,
    )
    return np.log(mel + settings.floor).T


def assert_equals_librosa(path, settings):
    features, _ = LogMel(settings)(Source(str(path)))
    np.testing.assert_allclose(features, by_librosa(path, settings), atol=1e-3, rtol=0)
    return features


@pytest.mark.parametrize("config", FILES, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
@pytest.mark.parametrize(
    ("suffix", "rate", "channels", "subtype"),
    [
        ("wav", 16000, 1, "PCM_16"),
        ("wav", 44100, 2, "PCM_16"),
        ("wav", 48000, 2, "PCM_24"),
        ("wav", 8000, 1, "PCM_U8"),
        ("wav", 96000, 6, "FLOAT"),
        ("flac", 22050, 3, "PCM_16"),
        ("ogg", 32000, 2, "VORBIS"),
        ("mp3", 44100, 2, "MPEG_LAYER_III"),
    ],
)
def test_any_audio_equals_librosa(tmp_path, config, suffix, rate, channels, subtype):
    path = write_noise(tmp_path / f"a.{suffix}", 0.731, rate, channels, subtype=subtype)
    assert_equals_librosa(path, FeatureSettings.read(config))


def test_the_quiet_bands_beside_a_loud_tone_equal_librosa(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(0.3 * np.arange(44100)), 44100, "FLOAT")
    assert_equals_librosa(tmp_path / "a.wav", FeatureSettings(44100, 2048, power=1, floor=1e-12))


@pytest.mark.parametrize(("suffix", "center"), [("wav", True), ("wav", False), ("mp3", False)])
def test_a_recording_of_many_blocks_equals_librosa(tmp_path, suffix, center):
    path = write_noise(tmp_path / f"a.{suffix}", 190, 11025)
    assert_equals_librosa(path, FeatureSettings(center=center, fmin=50, fmax=7000))


def test_real_clips(shared):
    scene, caption = sorted((shared / "clips").iterdir(), reverse=True)
    assert assert_equals_librosa(scene, TASK1).shape == (320, 128)
    assert assert_equals_librosa(scene, TASK4).shape == (240, 64)
    assert_equals_librosa(
        caption, FeatureSettings.read(ROOT / "egs/dcase2020_task6/conf/fbank.yaml")
    )


@pytest.mark.parametrize("samples", [1, 16000])
def test_digital_silence_however_short_is_finite(tmp_path, samples):
    soundfile.write(tmp_path / "a.wav", np.zeros(samples), 16000)
    features, seconds = LogMel(TASK4)(Source(str(tmp_path / "a.wav")))
    assert seconds == samples / 16000
    assert len(features) >= 1
    np.testing.assert_allclose(features, np.log(1e-8), rtol=1e-6)


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.full(4000, np.nan), 16000, "FLOAT")
    with pytest.raises(BadAudio, match="not finite"):
        LogMel(TASK4)(Source(str(tmp_path / "a.wav")))


@pytest.mark.parametrize("seed", range(12))
def test_bands_far_below_a_loud_tone_equal_librosas(tmp_path, seed):
    """Single precision alone would fail these, with the tone in a few frames or in most."""
    random, ticks = np.random.default_rng(seed), np.arange(88200)
    tone = 0.9 * np.sin(ticks * random.uniform(0, 3)) * (ticks > random.integers(80000))
    noise = random.normal(0, 10 ** random.uniform(-6, -3), len(ticks))
    soundfile.write(tmp_path / "a.wav", tone + noise, 44100, "FLOAT")
    assert_equals_librosa(tmp_path / "a.wav", TASK1)


@pytest.mark.parametrize("form", [{"format": "WAVEX"}, {"endian": "BIG"}, {"format": "AIFF"}, {}])
def test_24_bits_are_read_exactly_from_any_place(tmp_path, form):
    path = write_noise(tmp_path / "a.wav", 0.5, 16000, 3, subtype="PCM_24", **form)
    write(path, path.read_bytes()[:-4])  # cut off within a frame
    expected = soundfile.read(path, dtype="float32")[0].mean(axis=1)[1600:]
    found = np.concatenate([*read_blocks(Source(str(path), start=0.1), 16000)])
    np.testing.assert_allclose(found, expected, atol=2e-8, rtol=0)
