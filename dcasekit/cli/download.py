import argparse
from pathlib import Path

from dcasekit.cli.prepare import add_corpus_commands, corpus_call

OPTIONS = {
    "task1": {
        "--subtask": ("a", "b"),
        "--unlabelled": "if not empty, the evaluation and leaderboard sets too",
    },
    "task4": {},
    "clotho": {"--version": ("v1", "v2.1")},
    "esc50": {},
}


def configure(parser: argparse.ArgumentParser) -> None:
    for command in add_corpus_commands(parser, OPTIONS):
        command.add_argument("folder", type=Path)


def run(args: argparse.Namespace) -> None:
    corpus_call(args, OPTIONS, "download", args.folder)
