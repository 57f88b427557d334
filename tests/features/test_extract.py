import os

import kaldiio
import numpy as np
import soundfile
from support import ROOT, dcasekit, write, write_noise

from dcasekit.data.datadir import DataDir
from dcasekit.data.sources import scp_entry

CONFIG = ROOT / "egs/dcase2018_task4/conf/fbank.yaml"


def fbank(data, *options, **more):
    return dcasekit("fbank", "--config", CONFIG, *options, data, data.parent / "arks", **more)


def features(data):
    return dict(kaldiio.load_scp(str(data / "feats.scp")))


def test_any_number_of_jobs_any_path_and_any_locale(tmp_path):
    folder = tmp_path / "a b$(c) JOB é"
    lines = [f"{n}é {write_noise(folder / f'é {n}.wav', seed=n)}\n" for n in range(3)]
    one, many = (write(folder / name / "wav.scp", "".join(lines)).parent for name in "ab")
    fbank(one)
    fbank(many, "--nj", 5, env=os.environ | {"LC_ALL": "C"})
    assert len(features(many)) == 3
    for key, matrix in features(one).items():
        np.testing.assert_array_equal(matrix, features(many)[key])
    assert (one / "utt2digest").read_bytes() == (many / "utt2digest").read_bytes()


def test_commands_segments_and_relative_paths_are_as_in_kaldi(tmp_path):
    samples, rate = soundfile.read(write_noise(tmp_path / "long.wav", 3), dtype="int16")
    soundfile.write(tmp_path / "cut.wav", samples[rate:], rate)
    write(tmp_path / "data/wav.scp", "cut cut.wav\nlong cat long.wav | cat |\n")
    write(tmp_path / "data/segments", "a cut 0 -1\nb long 1.0 3.2\nc long 0 0.5\n")
    fbank(tmp_path / "data", cwd=tmp_path)
    found = features(tmp_path / "data")
    np.testing.assert_array_equal(found["a"], found["b"])
    assert DataDir.read(tmp_path / "data").numbers("utt2dur") == {"a": 2, "b": 2, "c": 0.5}


def test_a_file_name_that_ends_in_a_pipe_is_never_run(tmp_path):
    path = write_noise(tmp_path / "x; touch ran |", format="WAV")
    write(tmp_path / "data/wav.scp", f"ours {scp_entry(path)}\ntheirs {path}\n")
    fbank(tmp_path / "data", cwd=tmp_path)
    assert features(tmp_path / "data").keys() == {"ours", "theirs"}
    assert not (tmp_path / "ran").exists()


def test_bad_clips_fail_the_command_unless_they_are_to_be_listed(tmp_path):
    write_noise(tmp_path / "good.wav")
    write(tmp_path / "empty.wav", "")
    write(tmp_path / "junk.wav", "not audio")
    lines = [f"{name} {tmp_path / name}.wav\n" for name in ("absent", "empty", "good", "junk")]
    data = write(tmp_path / "data/wav.scp", "".join(lines) + "pipe false |\n").parent
    message = fbank(data, fails=True).stderr
    assert "wav.scp:1: absent" in message
    assert "4 of 5 clips" in message
    assert not (data / "feats.scp").exists()
    assert "4 clips could not be read" in fbank(data, "--skip-bad").stderr
    assert DataDir.read(data).missing.keys() == {"absent", "empty", "junk", "pipe"}
    assert list(features(data)) == ["good"]


def test_a_rerun_keeps_finished_arks_and_notices_changed_audio(tmp_path):
    lines = [f"{name} {write_noise(tmp_path / f'{name}.wav')}\n" for name in "ab"]
    data = write(tmp_path / "data/wav.scp", "".join(lines)).parent
    fbank(data, "--nj", 2)
    before, ark = features(data), next(tmp_path.glob("arks/feats.1.*.ark"))
    written = ark.stat().st_mtime_ns
    write_noise(tmp_path / "b.wav", seed=1)
    fbank(data, "--nj", 2)
    assert ark.stat().st_mtime_ns == written
    assert not np.array_equal(features(data)["b"], before["b"])
