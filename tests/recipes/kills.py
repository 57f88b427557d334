"""Kills recipes at random moments, and checks that rerunning them loses nothing.

. ./path.sh && PYTHONPATH=tests python -m recipes.kills --kills 50
"""

import argparse
import itertools
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from recipes.quick import command, results

from dcasekit.corpora.synthetic.miniature import synthesise


def attempt(words, log, seconds=None):
    """Run, and `kill -9` after that many seconds of work. The stage that was hit, if any."""
    with log.open("w") as file:
        process = subprocess.Popen(words, stdout=file, stderr=file, start_new_session=True)
    while process.poll() is None and "== Stage" not in log.read_text():
        time.sleep(0.02)
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return re.findall(r"^== Stage (\d)", log.read_text(), re.MULTILINE)[-1]
    assert process.returncode == 0, log.read_text()
    return None


def kill_and_compare(names, corpora, folder, kills, seed):
    """How many kills fell in each stage."""
    chance, hit, expected, durations = random.Random(seed), Counter(), {}, {}
    log = folder / "run.log"
    for number, name in enumerate(itertools.cycle(names)):
        if hit.total() >= kills:
            return hit
        if name not in expected:
            started = time.monotonic()
            attempt(command(name, corpora, folder / name), log)
            durations[name], expected[name] = (
                time.monotonic() - started,
                results(folder / name / "exp/small"),
            )
        words = command(name, corpora, folder / f"killed{number}")
        while stage := attempt(
            words, log, durations[name] * chance.random() ** 2 / 2 if hit.total() < kills else None
        ):
            hit[stage] += 1
        assert results(folder / f"killed{number}/exp/small") == expected[name], f"{name} differs"
        assert not list(folder.glob(f"killed{number}/exp/**/.*.tmp")), "drafts are left"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for corpus in "task4", "task1a", "clotho":
            synthesise(corpus, Path(scratch, "corpora"))
        stages = kill_and_compare(
            ["task4", "task1", "task6"],
            Path(scratch, "corpora"),
            Path(scratch),
            args.kills,
            args.seed,
        )
    print(f"Nothing was lost in {stages.total()} kills. By stage: {dict(sorted(stages.items()))}")
