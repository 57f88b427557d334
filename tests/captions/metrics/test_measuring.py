import pytest

from dcasekit.captions.metrics import METRICS, measure, quick_cider
from dcasekit.captions.metrics import java as java_module
from dcasekit.errors import UserError

IN_JAVA = {"meteor", "spice", "spider"}
IN_PYTHON = [metric for metric in METRICS if metric not in IN_JAVA]
BREAKS = ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x85", "\u2028", "\u2029", "|||", " ||| "]
SAYS_ITS_VERSION = """[ "$1" = -version ] && echo 'openjdk version "1.8.0_1"' >&2 && exit"""


def test_published_scores_without_spice(java, conette):
    measures = measure(conette.references, conette.hypotheses, [*IN_PYTHON, "meteor"])
    published = {"bleu_1": 0.605105, "bleu_4": 0.178849, "meteor": 0.191994}
    published |= {"rouge_l": 0.396567, "cider_d": 0.481780}
    assert {key: measures.corpus[key] for key in published} == pytest.approx(published, abs=1e-6)
    for metric in ("meteor", "rouge_l", "cider_d"):
        ours = {name: scores[metric] for name, scores in measures.clips.items()}
        theirs = {name: scores[metric] for name, scores in conette.published.items()}
        assert ours == pytest.approx(theirs, abs=1e-6)
    assert quick_cider(conette.references, conette.hypotheses) == measures.corpus["cider_d"]


def test_without_java_the_rest_comes_out(programs, references, hypotheses):
    measures = measure(references, hypotheses)
    assert tuple(measures.corpus) == METRICS
    assert {metric for metric, value in measures.corpus.items() if value is None} == IN_JAVA
    assert measures.unavailable.keys() == IN_JAVA
    assert all("no java on PATH" in reason for reason in measures.unavailable.values())
    assert list(measures.clips["dog.wav"]) == IN_PYTHON
    # All five words are in a reference of seven: precision 1, recall 5/7, and beta is 1.2.
    expected = (1 + 1.2**2) * (5 / 7) / (5 / 7 + 1.2**2)
    assert measures.clips["rain.wav"]["rouge_l"] == pytest.approx(expected)


def test_without_java_an_unusual_caption_is_not_approximated(programs, references, hypotheses):
    plain = quick_cider(references, hypotheses)
    hypotheses["rain.wav"] = "rain falls on a roof \u2047"
    measures = measure(references, hypotheses)
    assert set(measures.corpus.values()) == {None}
    assert "Java is needed to tokenize 'rain falls on" in measures.unavailable["bleu_1"]
    assert quick_cider(references, hypotheses) == plain > 0


def test_only_what_is_asked_for_runs(programs, references, hypotheses, tmp_path):
    programs("java", f"touch '{tmp_path}/started'")
    measures = measure(references, hypotheses, {"bleu_2", "cider_d"})
    assert list(measures.corpus) == list(measures.clips["dog.wav"]) == ["bleu_2", "cider_d"]
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("mark", BREAKS)
def test_a_break_in_a_caption_is_a_space(references, hypotheses, mark):
    plain = measure(references, hypotheses, IN_PYTHON)
    references["dog.wav"][0] = references["dog.wav"][0].replace(" ", mark)
    hypotheses["dog.wav"] = hypotheses["dog.wav"].replace(" ", mark) + mark
    assert measure(references, hypotheses, IN_PYTHON) == plain
    assert quick_cider(references, hypotheses) == plain.corpus["cider_d"]


def test_empty_captions_score_nothing(references):
    references["dog.wav"].append("...")
    measures = measure(references, dict.fromkeys(references, ""), IN_PYTHON)
    assert measures.corpus == measures.clips["dog.wav"] == dict.fromkeys(IN_PYTHON, 0)


def test_one_clip_has_no_cider(programs):
    clip = {"a": ["a dog barks"]}, {"a": "a dog barks"}
    measures = measure(*clip)
    assert measures.corpus["rouge_l"] == 1
    for metric in ("cider_d", "spider"):
        assert measures.corpus[metric] is None
        assert "needs two clips" in measures.unavailable[metric]
    assert quick_cider(*clip) == 0


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("kill -9 $$", "java failed with status -9"),
        ("echo 'java.lang.OutOfMemoryError' >&2; echo ' at x' >&2; exit 1", "OutOfMemoryError"),
        ("exec sleep 600", "java was stopped"),
        ("exit 0", "ended without"),
    ],
    ids=["killed", "out of memory", "stalled", "silent"],
)
def test_a_failing_java_costs_only_its_metrics(
    programs, references, hypotheses, monkeypatch, tmp_path, script, reason
):
    programs("java", f"{SAYS_ITS_VERSION}\n{script}")
    monkeypatch.setattr(java_module, "BASE_SECONDS", 2)
    monkeypatch.setattr(java_module, "SECONDS_PER_CAPTION", 0)
    monkeypatch.setenv("DCASEKIT_CORENLP", str(tmp_path))
    for suffix in ("", "-models"):
        (tmp_path / f"stanford-corenlp-3.6.0{suffix}.jar").touch()
    measures = measure(references, hypotheses)
    assert measures.unavailable.keys() == IN_JAVA
    for given in measures.unavailable.values():
        assert reason in given


def test_a_tokenizer_that_loses_lines_gives_no_scores(programs, references, hypotheses):
    programs("java", "head -n 1")
    measures = measure(references, hypotheses | {"dog.wav": "a & b"}, ["bleu_1"])
    assert "gave 1 lines for 2" in measures.unavailable["bleu_1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"a": ["x"]}, {"a": "x"}, ["cider"]), "did you mean 'cider_d'"),
        (({"a": ["x"]}, {"b": "x"}), "references or a caption: 'a', 'b'"),
        (({}, {}), "no captions"),
        (({"a": [], "b": ["?"]}, {"a": "x", "b": "x"}), "no reference with a word in it: 'a', 'b'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(UserError, match=message):
        measure(*arguments)
