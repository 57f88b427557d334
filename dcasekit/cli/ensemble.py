import argparse
from pathlib import Path

from dcasekit.errors import note


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("new", type=Path, help="the folder to make, such as exp/both")
    parser.add_argument("first", type=Path, metavar="EXP", help="gives the `decode` settings")
    parser.add_argument("others", type=Path, nargs="+", metavar="EXP")


def run(args: argparse.Namespace) -> None:
    from dcasekit.ensemble import make_ensemble
    from dcasekit.report.experiment import Experiment

    report = make_ensemble(args.new, [Experiment(each) for each in (args.first, *args.others)])
    note(f"The report is {report.absolute()}")
