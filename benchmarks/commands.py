"""The start-up of commands that do next to nothing."""

from collections.abc import Iterator
from functools import partial

from benchmarks.timing import EGS, Options, Row, call, milliseconds

HEADER, TEXT_COLUMNS = ["Command", "Seconds"], 1


def rows(options: Options) -> Iterator[Row]:
    folder = options.folder
    call("dcasekit", "synthesise", folder, "task4")
    recipe = EGS / "dcase2018_task4/run.sh", "--system", "small", "--work-dir", folder / "work"
    rerun = *recipe, "--corpus", folder / "dcase2018_task4", "--set", "train.epochs=1"
    call(*rerun)
    model, clip = next(folder.glob("work/exp/*/model")), min(folder.glob("*/audio/eval/*.wav"))
    for title, words in {
        "dcasekit --help": ("dcasekit", "--help"),
        "run.sh --help": (*recipe, "--help"),
        "run.py with an empty job": ("run.py", folder / "log", "true"),
        "Task 4's run.sh with nothing to do": rerun,
        "dcasekit predict on one clip": ("dcasekit", "predict", model, clip),
    }.items():
        yield [title, f"{milliseconds(partial(call, *words)) / 1000:.2f}"]
