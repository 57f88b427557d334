import json
import os

import pytest
from support import dcasekit, write

REFERENCE = """file_name,caption_1,caption_2
" a, b.wav",A dog barks twice.,"A dog
is barking."
c.wav,Rain falls on a roof.,It rains hard.
"""


def score(tmp_path, hypothesis, *options, **more):
    files = write(tmp_path / "ref.csv", REFERENCE), write(tmp_path / "hyp.csv", hypothesis)
    return dcasekit("score", "captions", *files, *options, **more)


def test_without_java_the_other_metrics_come_out_and_the_rest_say_why(tmp_path):
    hypothesis = 'file_name,caption_predicted\nc.wav,it rains hard\n" a, b.wav",a dog is barking\n'
    environment = {k: v for k, v in os.environ.items() if k != "JAVA_HOME"} | {
        "PATH": str(tmp_path)
    }
    result = score(tmp_path, hypothesis, "--json", env=environment)
    scores = json.loads(result.stdout)
    assert (scores["bleu_1"], scores["rouge_l"]) == pytest.approx((1, 1))
    assert scores["cider_d"] > 1
    assert scores["meteor"] is scores["spice"] is scores["spider"] is None
    assert "java" in scores["unavailable"]["spider"].lower() and "No meteor" in result.stderr
    assert scores["clips"].keys() == {" a, b.wav", "c.wav"}


def test_an_output_that_misses_a_clip_is_an_error(tmp_path):
    assert "no row for ' a, b.wav'" in score(tmp_path, "c.wav,it rains\n", fails=True).stderr


def test_conettes_output_gets_its_known_scores_on_the_official_list(shared):
    files = (
        shared / "clotho/v1/clotho_captions_evaluation.csv",
        shared / "outputs/conette_clotho_eval.csv",
    )
    result = dcasekit("score", "captions", *files, "--json", "--without", "spice,meteor")
    expected = {"bleu_1": 0.605105, "bleu_4": 0.178849, "rouge_l": 0.396584, "cider_d": 0.481796}
    assert {key: json.loads(result.stdout)[key] for key in expected} == pytest.approx(
        expected, abs=1e-6
    )
