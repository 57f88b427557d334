import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcasekit.captions.metrics import measure
from dcasekit.captions.metrics.java import packaged


def installed_files():
    folder = packaged("spice").parent
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


def test_published_scores_of_some_clips(jars, conette):
    names = list(conette.references)[::30]
    references = {name: conette.references[name] for name in names}
    hypotheses = {name: conette.hypotheses[name] for name in names}
    measures = measure(references, hypotheses, ["cider_d", "spice", "spider"])
    published = [conette.published[name]["spice"] for name in names]
    assert [measures.clips[name]["spice"] for name in names] == pytest.approx(published, abs=1e-6)
    assert measures.corpus["spice"] == pytest.approx(sum(published) / len(names), abs=1e-6)
    for scores in (measures.corpus, *measures.clips.values()):
        assert scores["spider"] == (scores["cider_d"] + scores["spice"]) / 2


def test_two_runs_at_once_leave_only_their_parses(
    jars, references, hypotheses, programs, monkeypatch, tmp_path
):
    programs("java", f'[ "$1" = -version ] || exec 2>> "{tmp_path}/log"\nexec java "$@"')
    (tmp_path / "tmp é").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp é"))
    monkeypatch.setenv("LC_ALL", "C")
    before = installed_files()
    other = hypotheses | {"dog.wav": "", "rain.wav": "rain falls\u2028on a ||| roof"}

    def score(system):
        return measure(references, system, ["spice"])

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(score, [hypotheses, other])
    assert first.clips["dog.wav"]["spice"] > second.clips["dog.wav"]["spice"] == 0
    assert first.clips["rain.wav"] == second.clips["rain.wav"] != {"spice": 0}
    assert installed_files() == before
    assert list((tmp_path / "tmp é").iterdir()) == []

    # Captions that are references need no parser once those are in the cache.
    assert "parsing pipeline" in (tmp_path / "log").read_text()
    (tmp_path / "log").unlink()
    copies = score({name: group[0] for name, group in references.items()})
    assert copies.clips[" bell.wav"]["spice"] == 1
    assert "parsing pipeline" not in (tmp_path / "log").read_text()


def test_without_the_jars_spice_says_so(java, references, hypotheses):
    measures = measure(references, hypotheses, ["cider_d", "spider"])
    assert measures.corpus["cider_d"] > 0
    assert measures.corpus["spider"] is None
    assert "lacks stanford-corenlp-3.6.0.jar" in measures.unavailable["spider"]
