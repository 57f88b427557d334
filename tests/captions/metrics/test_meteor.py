from itertools import chain

import pytest
from pycocoevalcap.meteor.meteor import Meteor

from dcasekit.captions.metrics import measure
from dcasekit.captions.metrics import meteor as module
from dcasekit.captions.metrics.cache import recall, remember
from dcasekit.captions.metrics.tokens import tokenize


@pytest.fixture(scope="module")
def check(java):
    """Compares our METEOR with pycocoevalcap's, which loads the whole table."""
    scorer = Meteor()

    def compare(references, hypotheses):
        tokens = tokenize([*hypotheses.values(), *chain(*references.values())])
        corpus, each = scorer.compute_score(
            {name: [tokens[each] for each in group] for name, group in references.items()},
            {name: [tokens[hypotheses[name]]] for name in references},
        )
        measures = measure(references, hypotheses, ["meteor"])
        assert measures.corpus["meteor"] == pytest.approx(corpus)
        assert [scores["meteor"] for scores in measures.clips.values()] == pytest.approx(each)
        return measures

    return compare


def test_the_short_table_scores_as_the_whole_one(check, references, hypotheses, monkeypatch):
    # Paraphrases, punctuation and uneven numbers of references.
    references["talk"] = ["The people don't talk, and a lot of it is 50% music."]
    references["cafe"] = ["A walkie-talkie\nin a cafe ||| in the United States", "It's the end"]
    hypotheses |= {"talk": "citizens do not speak many per cent", "cafe": "radio in the us"}
    check(references, hypotheses)
    monkeypatch.setattr(module, "_filtered_table", None)  # the next system must use the cache
    hypotheses |= {"dog.wav": "", "talk": "persons\r|||cannot chat", "cafe": "this is over"}
    assert check(references, hypotheses).clips["dog.wav"]["meteor"] == 0


def test_paraphrases_of_symbols_count(check):
    assert check({"a": ["2 ° c"]}, {"a": "degrees celsius"}).corpus["meteor"] > 0


def test_a_damaged_cache_entry_is_not_used(cache):
    remember("entry", bytes(range(256)) * 100)
    assert recall("entry") == bytes(range(256)) * 100
    whole = (cache / "entry.gz").read_bytes()
    for damaged in (b"", whole[:-20], whole[:40] + bytes(8) + whole[48:]):
        (cache / "entry.gz").write_bytes(damaged)
        assert recall("entry") is None


def test_a_cache_that_cannot_be_written_is_no_error(cache):
    cache.write_text("a file")
    remember("meteor/entry", b"table")
    assert recall("meteor/entry") is None
