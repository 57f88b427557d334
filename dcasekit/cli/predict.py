import argparse
import sys
from pathlib import Path

from dcasekit.errors import UserError, note


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR")
    parser.add_argument("audio", nargs="+", metavar="AUDIO")
    parser.add_argument("--format", default="challenge", help="challenge, or audacity for events")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--float32", action="store_true", help="even where bfloat16 is faster")


def run(args: argparse.Namespace) -> int:
    from dcasekit.features.audio import BadAudio
    from dcasekit.memory import reuse_freed_memory
    from dcasekit.prediction import Predictor
    from dcasekit.tasks import formatter

    reuse_freed_memory()
    predictor = Predictor(args.model, args.gpu, args.float32)
    write, results = formatter(predictor.task, args.format), {}
    if args.format == "audacity" and len(args.audio) > 1:
        raise UserError("an Audacity label track is for one recording; name one at a time")
    for name in dict.fromkeys(args.audio):
        try:
            results[name] = predictor.predict(name)
        except BadAudio as error:  # the others' results are still worth having
            note(f"error: {error}")
    sys.stdout.write(write(results))
    return len(results) < len(set(args.audio))
