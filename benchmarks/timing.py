"""What the groups of benchmarks share."""

import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

EGS = Path(__file__).resolve().parent.parent / "egs"
VERSUS = ["Work", "Peer", "Ours, ms", "Peer, ms", "Ratio"]

Row = list[str]


class Options(NamedTuple):
    folder: Path  # an empty one
    gpu: bool
    captions: list[Path] | None
    spice: bool


def milliseconds(work: Callable[[], object], items: int = 1, repeats: int = 3) -> float:
    """The best of some runs, for each item."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * min(times) / items


def versus(work: str, ours: float, peer: str, theirs: float) -> Row:
    return [work, peer, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"]


def alone(function: Callable[..., Any], *arguments: object) -> Any:
    """In a fresh process, because dcasekit retunes the allocator, which a peer must not inherit."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def call(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
