import argparse
import dataclasses
from pathlib import Path

from dcasekit.cli import at_least
from dcasekit.errors import UserError, note


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("data", type=Path, help="a data directory with features")
    add("folder", type=Path, help="gets an ark of outputs")
    add("--job", type=at_least(1), default=1, metavar="N")
    add("--nj", type=at_least(1), default=1, metavar="N", help="how many jobs share the work")
    add("--ngpu", type=at_least(0), default=0, metavar="N", help="0 for the CPU")
    add("--batch-frames", type=at_least(1), default=0, metavar="N", help="fewer take less memory")
    add("--tags", action="store_true", help="keep a detector's clip probabilities alone")


def run(args: argparse.Namespace) -> None:
    from dcasekit.data.ark import writing_ark
    from dcasekit.data.datadir import DataDir
    from dcasekit.events.timeline import tag_scores
    from dcasekit.training.outputs import Outputs

    if args.job > args.nj:
        raise UserError(f"--job {args.job} is not one of --nj {args.nj}")
    data = DataDir.read(args.data)
    ark = Outputs(args.model, data, args.folder, args.tags).ark(args.job, args.nj)
    if ark.exists():
        note(f"{ark} is already written")
        return

    from dcasekit.training.batches import FeatureStore
    from dcasekit.training.devices import job_device
    from dcasekit.training.inference import Runner

    runner = Runner.load(args.model, job_device(args.ngpu > 0, args.job))
    runner = dataclasses.replace(runner, batch_frames=args.batch_frames)
    store = FeatureStore(data, runner.learner.system.features)
    with writing_ark(ark) as writer:
        for key, output in runner.run(store, args.job, args.nj):
            writer.add(key, tag_scores(output)[None] if args.tags else output)
    note(f"Wrote {ark}")
