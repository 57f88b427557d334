"""The caption metrics on all cores, beside pycocoevalcap's scorers run one after another.

pycocoevalcap's own SPICE wrapper downloads into site-packages and fails on Java 15 and later, so
its row is the same jar run alone, with an empty cache.
"""

import os
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.timing import VERSUS, Options, Row, versus
from dcasekit.captions.metrics import METRICS, fetch_spice_jars, measure
from dcasekit.captions.metrics.tokens import one_line
from dcasekit.data.lists import CAPTIONS
from dcasekit.data.tables import FILE, read_table
from dcasekit.errors import UserError, note

HEADER, TEXT_COLUMNS = VERSUS, 2

References = Mapping[str, Sequence[str]]


def read_captions(path: Path) -> dict[str, list[str]]:
    rows = read_table(path, [FILE, CAPTIONS])
    return {row.exact(FILE): list(map(one_line, row.every(CAPTIONS))) for row in rows}


@contextmanager
def timed(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start


@contextmanager
def empty_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, DCASEKIT_CACHE=folder):
        yield


def measure_all(
    references: References, hypotheses: Mapping[str, str], metrics: Collection[str]
) -> None:
    for metric, reason in measure(references, hypotheses, metrics).unavailable.items():
        raise UserError(f"{metric} cannot be timed: {reason}")


def time_ours(
    references: References, hypotheses: Mapping[str, str], metrics: Collection[str]
) -> dict[str, float]:
    seconds: dict[str, float] = {}
    # New captions throughout, so that only work on the references can be reused.
    second_system = {name: f"{text.rstrip('.')} nearby" for name, text in hypotheses.items()}
    with empty_cache():
        with timed(seconds, "first system"):
            measure_all(references, hypotheses, metrics)
        with timed(seconds, "second system"):
            measure_all(references, second_system, metrics)
    return seconds


def time_peer(
    references: References, hypotheses: Mapping[str, str], with_spice: bool
) -> dict[str, float]:
    seconds: dict[str, float] = {}
    with timed(seconds, "tokenizer"):
        truth = PTBTokenizer().tokenize(
            {name: [{"caption": text} for text in group] for name, group in references.items()}
        )
        output = PTBTokenizer().tokenize({name: [{"caption": hypotheses[name]}] for name in truth})
    with timed(seconds, "BLEU"):
        Bleu().compute_score(truth, output, verbose=0)
    for name, scorer in (("METEOR", Meteor), ("ROUGE-L", Rouge), ("CIDEr-D", Cider)):
        with timed(seconds, name):
            scorer().compute_score(truth, output)
    if with_spice:
        with empty_cache(), timed(seconds, "SPICE"):
            measure_all(references, hypotheses, ["spice"])
    return seconds


def rows(options: Options) -> Iterator[Row]:
    if not options.captions:
        note("The caption scores are timed only with --captions")
        return
    references, outputs = map(read_captions, options.captions)
    hypotheses = {name: " ".join(cells) for name, cells in outputs.items()}
    metrics = [metric for metric in METRICS if options.spice or metric not in ("spice", "spider")]
    if options.spice:
        os.environ["DCASEKIT_CORENLP"] = str(fetch_spice_jars())
    first, second = (1000 * each for each in time_ours(references, hypotheses, metrics).values())
    peer = {k: 1000 * v for k, v in time_peer(references, hypotheses, options.spice).items()}
    work, slowest = f"Scoring {len(references)} captions", max(peer, key=peer.__getitem__)
    yield versus(work, first, "pycocoevalcap's scorers in turn", sum(peer.values()))
    yield versus(work, first, f"its {slowest} alone", peer[slowest])
    yield versus(f"{work} on references seen before", second, f"its {slowest} alone", peer[slowest])
