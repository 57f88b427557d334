import argparse
import dataclasses
from pathlib import Path

from dcasekit.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, help="a data directory with features")
    parser.add_argument("folder", type=Path, help="has the output of `infer`; gets output.csv")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--untuned", action="store_true", help="ignore the tuned thresholds")
    either.add_argument(
        "--frame-scores", action="store_true", help="write a detector's to FOLDER/frame_scores too"
    )
    parser.add_argument(
        "--format", default="challenge", help="challenge, or leaderboard for scenes"
    )


def run(args: argparse.Namespace) -> None:
    from dcasekit.events.frame_scores import write_frame_scores
    from dcasekit.training.card import Card
    from dcasekit.training.outputs import write_results

    card = Card.read(args.model)
    if args.frame_scores and card.system.task != "events":
        raise UserError("--frame-scores is for events")
    if args.untuned:
        card = dataclasses.replace(card, tuned={})
    write_results(card, args.model, args.data, args.folder, args.format)
    if args.frame_scores:
        write_frame_scores(args.model, args.data, args.folder)
