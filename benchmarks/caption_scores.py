"""Times the caption metrics beside pycocoevalcap's scorers run one after another.

pycocoevalcap's own SPICE wrapper downloads into site-packages and fails on Java 15 and later, so
its row is the same jar run alone, with an empty cache.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from dcasekit.captions.metrics import METRICS, fetch_spice_jars, measure
from dcasekit.captions.metrics.java import java_version
from dcasekit.captions.metrics.tokens import one_line
from dcasekit.data.lists import CAPTIONS
from dcasekit.data.tables import FILE, read_table
from dcasekit.errors import UserError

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
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DCASEKIT_CACHE"] = folder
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


def compare(reference: Path, hypothesis: Path, with_spice: bool) -> None:
    references = read_captions(reference)
    hypotheses = {name: " ".join(cells) for name, cells in read_captions(hypothesis).items()}
    metrics = [metric for metric in METRICS if with_spice or metric not in ("spice", "spider")]
    print(f"{len(references)} clips, Java {java_version()}, {os.cpu_count()} cores", flush=True)
    if with_spice:
        os.environ["DCASEKIT_CORENLP"] = str(fetch_spice_jars())
    ours = time_ours(references, hypotheses, metrics)
    peer = time_peer(references, hypotheses, with_spice)
    total, slowest = sum(peer.values()), max(peer.values())
    for name, seconds in {**peer, "one after another": total}.items():
        print(f"pycocoevalcap  {name:<18}{seconds:8.2f} s")
    for name, seconds in ours.items():
        print(f"dcasekit       {name:<18}{seconds:8.2f} s  {total / seconds:.1f}× faster")
    first, second = ours.values()
    print(f"first system / slowest scorer: {first / slowest:.2f} (target: at most 1.1)")
    print(f"first system / second system:  {first / second:.2f} (target: at least 2)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="CSV: file_name, caption_1, caption_2, ...")
    parser.add_argument("hypothesis", type=Path, help="CSV: file_name, caption_predicted")
    parser.add_argument("--no-spice", action="store_true", help="leave out SPICE, the slowest")
    arguments = parser.parse_args()
    try:
        compare(arguments.reference, arguments.hypothesis, not arguments.no_spice)
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
