"""The launchers, jobs and devices of a run."""

import argparse
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

from dcasekit.errors import UserError


def resources(args: argparse.Namespace, recipe: Path) -> dict[str, Any]:
    train, decode = (
        _launcher(args.cmd or os.environ.get(n), recipe) for n in ("train_cmd", "decode_cmd")
    )
    gpus = args.ngpu
    if gpus is None:
        gpus = int(Path(train[0]).name == "run.py" and _has_gpu())
    return {
        "_train_cmd": train,
        "_decode_cmd": decode,
        "feature_cmd": shlex.join(decode),
        "nj": args.nj,
        "decode_nj": gpus or args.nj,
        "ngpu": gpus,
        "nodes": args.nodes,
        "num_threads": args.num_threads,
    }


def _launcher(text: str | None, recipe: Path) -> list[str]:
    """Its words, with absolute paths, because the recipe runs in the work directory."""
    try:
        words = shlex.split(text or "") or ["run.py"]
    except ValueError as error:
        raise UserError(f"the launcher {text!r}: {error}") from None

    def located(word: str) -> str:
        paths = (base / word for base in (Path.cwd(), recipe, recipe.parent.parent))
        return next((str(path) for path in paths if path.is_file()), word)

    words[0] = located(words[0]) if "/" in words[0] else words[0]
    if not shutil.which(words[0]):
        raise UserError(
            f"the launcher {words[0]!r} is not an executable, such as run.py or slurm.py"
        )
    words = [located(w) if i and words[i - 1] == "--config" else w for i, w in enumerate(words)]
    config = located("conf/slurm.conf")
    if Path(words[0]).name == "slurm.py" and "--config" not in words and Path(config).is_absolute():
        words += ["--config", config]
    return words


def _has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout
