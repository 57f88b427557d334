import argparse
import dataclasses
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, help="a data directory with features")
    parser.add_argument("folder", type=Path, help="has the output of `infer`; gets output.csv")
    parser.add_argument("--untuned", action="store_true", help="ignore the tuned thresholds")
    parser.add_argument(
        "--format", default="challenge", help="challenge, or leaderboard for scenes"
    )


def run(args: argparse.Namespace) -> None:
    from dcasekit.data.datadir import DataDir
    from dcasekit.data.keys import from_word
    from dcasekit.files import write_text
    from dcasekit.tasks import formatter, task_module
    from dcasekit.training.card import Card
    from dcasekit.training.outputs import Outputs

    card, data = Card.read(args.model), DataDir.read(args.data)
    if args.untuned:
        card = dataclasses.replace(card, tuned={})
    decode, seconds = task_module(card.system.task, "decoding").decode, data.numbers("utt2dur")
    outputs = Outputs(args.model, data, args.folder)
    results = {from_word(key): decode(card, output, seconds[key]) for key, output in outputs}
    text = formatter(card.system.task, args.format)(dict(sorted(results.items())))
    write_text(args.folder / "output.csv", text)
