import argparse
import os
import sys
from contextlib import nullcontext
from pathlib import Path

from dcasekit.cli import at_least
from dcasekit.errors import UserError, note
from dcasekit.files import locked


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("system", type=Path, help="its YAML file")
    add("folder", type=Path, help="gets checkpoints and model/")
    add("--train", type=Path, nargs="+", required=True, metavar="DIR", help="data with features")
    add("--valid", type=Path, metavar="DIR", help="without it, the last epochs make the model")
    add("--unlabelled", type=Path, metavar="DIR", help="clips for a mean teacher to label")
    add("--after", type=Path, metavar="MODEL", help="train the relabel round that follows it")
    add(
        "--hold-out",
        type=Path,
        nargs="+",
        metavar="DIR",
        help="leave the --job-th of these out of --train, and write to FOLDER/<its name>",
    )
    add("--job", type=at_least(1), default=1, metavar="N")
    add("--ngpu", type=at_least(0), default=0, metavar="N", help="GPUs on each node")
    add("--nodes", type=at_least(1), default=1, metavar="N", help="within a Slurm allocation")
    add(
        "--cache-gb",
        type=float,
        default=2.0,
        help="features kept in memory; the rest stream from their arks (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from dcasekit.system import load_system
    from dcasekit.training.plan import plan_training

    train, folder = args.train, args.folder
    if args.hold_out:
        if args.job > len(args.hold_out) or len(train) < 2 or not {*args.hold_out} <= {*train}:
            raise UserError(
                "--hold-out names some of several --train folders, and --job one of those"
            )
        held = args.hold_out[args.job - 1]
        train, folder = [each for each in train if each != held], folder / held.name
    plan = plan_training(load_system(args.system), train, args.valid, args.after, args.unlabelled)
    if plan.is_done_in(folder):
        note(f"{folder / 'model'} is already trained")
        return

    from dcasekit.training.devices import is_rank, joined_world, torchrun_command
    from dcasekit.training.trainer import build_trainer

    if (args.ngpu > 1 or args.nodes > 1) and not is_rank():
        command = torchrun_command(sys.argv[1:], args.ngpu, args.nodes)
        os.execvp(command[0], command)
    with (
        joined_world(args.ngpu > 0, folder) as world,
        locked(folder) if world.leads else nullcontext(),
    ):
        world.from_leader(None)  # the others wait with the leader for the lock
        build_trainer(plan, world, args.cache_gb * 2**30).run(folder)
