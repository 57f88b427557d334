import argparse
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dcasekit.tasks import TASKS

# For each corpus, its options: with their choices, the default first, or with their help.
Options = Mapping[str, Any]
OPTIONS: Options = {
    "task1": {"--subtask": ("a", "b")},
    "task4": {"--march-list": "the test list of 29 March 2018"},
    "clotho": {"--version": ("v1", "v2.1")},
    "esc50": {},
    "custom": {
        "--task": TASKS,
        "--labels": "the table",
        "--unlabelled": "a folder of audio without labels",
        "--group": "a column whose values stay on one side of the splits",
        "--start": "where a Kaldi directory's relative paths are looked for first",
    },
}


def add_corpus_commands(
    parser: argparse.ArgumentParser, options: Options
) -> list[argparse.ArgumentParser]:
    corpora, commands = parser.add_subparsers(dest="corpus", required=True), []
    for corpus, own in options.items():
        commands.append(corpora.add_parser(corpus))
        for flag, about in own.items():
            if isinstance(about, str):
                commands[-1].add_argument(flag, default="", help=about)
            else:
                commands[-1].add_argument(flag, default=about[0], choices=about)
    return commands


def corpus_call(args: argparse.Namespace, options: Options, function: str, folder: Path) -> Any:
    names = [flag[2:].replace("-", "_") for flag in options[args.corpus]]
    module = importlib.import_module(f"dcasekit.corpora.{args.corpus}")
    return getattr(module, function)(folder, **{name: getattr(args, name) for name in names})


def configure(parser: argparse.ArgumentParser) -> None:
    for command in add_corpus_commands(parser, OPTIONS):
        command.add_argument("folder", type=Path, help="the corpus as distributed")
        command.add_argument("data", type=Path, help="gets a data directory for each set")


def run(args: argparse.Namespace) -> None:
    from dcasekit.corpora.clips import write_sets

    write_sets(corpus_call(args, OPTIONS, "prepare", args.folder), args.data)
