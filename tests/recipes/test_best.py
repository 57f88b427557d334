"""The `best` and `pretrained` systems and ensembles, through every stage."""

import json
from pathlib import Path

import pytest
from recipes.quick import quick, stages_run
from support import dcasekit, overrides, reference_psds

import dcasekit as package
from dcasekit.data.datadir import DataDir
from dcasekit.data.labels import events_of


def with_ast(folder):
    settings = overrides(features__encoder=folder, features__encoder_width=16)
    return "--system", "pretrained", *settings


def predicted(exp, name, audio):
    """Whether `predict` gives stage 5's lines for a clip."""
    lines = (exp / f"decode_{name}/output.csv").read_text().splitlines()
    own = [line.split("\t")[1:] for line in lines if Path(line.split("\t")[0]).name == audio.name]
    printed = dcasekit("predict", exp / "model", audio).stdout.splitlines()
    return own == [line.split("\t")[1:] for line in printed]


def test_detectors_on_other_features_make_an_ensemble(corpora, small_ast, tmp_path):
    exp, both = tmp_path / "exp", tmp_path / "exp/both"
    quick("task4", corpora, tmp_path, "--system", "best")
    assert "--unlabelled" in (exp / "best/train/train.log").read_text()
    assert not stages_run(quick("task4", corpora, tmp_path, "--system", "best"))
    quick("task4", corpora, tmp_path, *with_ast(small_ast))
    dcasekit("ensemble", both, exp / "best", exp / "pretrained")

    rows = dcasekit("compare", exp / "best", exp / "pretrained", both).stdout.splitlines()[2:]
    assert ["outside data" in row for row in rows] == [False, True, True]
    assert "Uses outside data" in (both / "report.html").read_text()
    assert "exists" in dcasekit("ensemble", both, exp / "best", exp / "best", fails=True).stderr
    moved = both.rename(tmp_path / "moved")
    assert predicted(moved, "eval", min(corpora.glob("dcase2018_task4/audio/eval/*")))
    assert (moved / "model/thresholds.json").exists()

    data = DataDir.read(tmp_path / "data/eval")
    events, seconds = (
        {Path(key).stem: value for key, value in table.items()}
        for table in (events_of(data), data.numbers("utt2dur"))
    )
    for folder in exp / "best/decode_eval", moved / "decode_eval":
        expected = reference_psds(folder / "frame_scores", events, seconds)
        scores = json.loads((folder / "scores.json").read_text())
        assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_an_ensemble_of_one_cross_validation_with_itself_scores_the_same(corpora, tmp_path):
    quick("esc50", corpora, tmp_path, "--system", "best", "--folds", "1,2")
    best, twice = tmp_path / "exp/best", tmp_path / "exp/twice"
    dcasekit("ensemble", twice, best, best)
    for name in "output.csv", "scores.json":
        assert (twice / "decode_folds" / name).read_text() == (
            best / "decode_folds" / name
        ).read_text()
    clip = min(corpora.glob("ESC-50/audio/*"))
    assert package.load(twice / "model").predict(clip) == package.load(best / "model").predict(clip)


@pytest.mark.parametrize(("name", "key"), [("task1", "accuracy"), ("task6", "cider_d")])
def test_scenes_and_captions(corpora, small_ast, tmp_path, name, key):
    for options in ("--system", "best"), with_ast(small_ast):
        quick(name, corpora, tmp_path, *options)
        scores = next(tmp_path.glob(f"exp/{options[1]}/decode_*/scores.json"))
        assert json.loads(scores.read_text())[key] > 0
    command = "ensemble", tmp_path / "exp/both", tmp_path / "exp/best", tmp_path / "exp/pretrained"
    message = dcasekit(*command, fails=name == "task6").stderr
    assert ("cannot be averaged" if name == "task6" else "The report is") in message
