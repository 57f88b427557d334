"""The options of run.sh, and the shell variables that follow from them."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from dcasekit.cli import at_least
from dcasekit.errors import UserError, suggestion
from dcasekit.files import digest
from dcasekit.recipe.stages import Run, remembered_options
from dcasekit.settings import flat
from dcasekit.system import RelabelledSystem, System, build_system, system_givens

STAGES = "0 download, 1 data, 2 fbank, 3 train, 4 relabel, 5 decode, 6 score, 7 pack"
_MOST_DEFAULT_CORES = 8


class Help(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> NoReturn:
        raise Help(self.format_help())


def shell_settings(
    recipe: Path, name: str, system: str, own: Sequence[str], words: Sequence[str]
) -> str:
    """Assignments for recipe.sh to evaluate, with every value quoted.

    `own` declares the recipe's options, each as "name=VALUES help". VALUES is a list of choices
    with the default first, as in a|b; or FILE, DIR or TEXT; or empty for a switch. `name`, which
    names the work directory, and the default `system` may refer to them, as in task1{subtask}.
    """
    try:
        args = _parser(recipe, system, own).parse_args(words)
    except Help as text:
        return f"printf %s {shlex.quote(str(text))}; exit 0"
    given = vars(args)
    options = {each: given[each] for each in map(_variable, own)}
    choices = {
        _variable(each): each.split()[0].partition("=")[2].split("|")[0]
        for each in own
        if "|" in each.split()[0]
    }
    options |= {each: options[each] or default for each, default in choices.items()}
    name = re.sub(r"\W", "_", name.format(**options))
    work = (args.work_dir or recipe / f"work_{name}").resolve()
    corpus = args.corpus or _site_corpus(name, recipe)
    if not corpus:  # `./run.sh --stage 3` goes on with what stage 1 was given
        before = remembered_options(work)
        options |= {each: before.get(each) for each, value in options.items() if value is None}
        corpus = before.get("corpus") and work / before["corpus"]
    elif not corpus.is_dir():
        raise UserError(f"the corpus {corpus} is not a folder")
    corpus = Path(corpus or work / "downloads").resolve()
    downloads = corpus == work / "downloads" and not args.corpus
    if corpus == work or corpus in work.parents:
        raise UserError(f"the work directory {work} lies in the corpus, which is only ever read")
    stop = args.stop_stage if args.stop_stage is not None else max(6, args.stage)
    if args.stage > stop:
        raise UserError(f"--stage {args.stage} comes after --stop-stage {stop}")
    if stop == 7 and not args.submission:
        raise UserError("stage 7 needs --submission FILE, which names the authors and the PDF")

    system = args.system or system.format(**options)
    settings, experiment, features = _choose_system(recipe, system, args)
    if options.get("task", settings.task) != settings.task:
        raise UserError(f"the system '{system}' is for --task {settings.task}")
    options = {each: str(value or "") for each, value in options.items()}
    options["corpus"] = "downloads" if downloads else str(corpus)
    options["official"] = "true" if args.official or downloads else ""
    command = shlex.join([str(Path(recipe.name, "run.sh")), *words])
    run = Run(args.stage, args.force, f"exp/{experiment}", settings.as_dict(), options, command)
    variables = options | _resources(args, recipe)
    variables |= {
        "work": work,
        "exp": run.exp,
        "fbank": f"fbank/{features}",
        "system": system,
        "rounds": settings.relabel.rounds if isinstance(settings, RelabelledSystem) else 0,
        "submission": args.submission or "",
        "_stop_stage": stop,
        "_downloads": downloads,
        "_where": args.where,
        "_run": run.as_text(),
    }
    return "\n".join(f"{each}={_quoted(value)}" for each, value in variables.items())


def _variable(declaration: str) -> str:
    return declaration.partition("=")[0].replace("-", "_")


def _quoted(value: object) -> str:
    if isinstance(value, list):
        return f"({shlex.join(value)})"
    return shlex.quote(str(value).lower() if isinstance(value, bool) else str(value))


def _existing(text: str) -> Path:
    if not text or not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text!r} does not exist")
    return Path(text).absolute()


def _cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(limit) if limit.isdecimal() else min(cores or 1, _MOST_DEFAULT_CORES)


def _parser(recipe: Path, system: str, own: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="run.sh",
        description=f"The {recipe.name} recipe. Stages: {STAGES}.",
        epilog="cmd.sh can set the corpus, train_cmd, decode_cmd, nj, ngpu and num_threads.",
        allow_abbrev=False,
    )
    add, site = parser.add_argument, os.environ.get
    for declaration in own:
        flag, _, rest = declaration.partition("=")
        values, _, summary = rest.partition(" ")
        if not values:
            add(f"--{flag}", action="store_const", const="true", help=summary)
        elif "|" in values:
            choices = values.split("|")
            add(
                f"--{flag}",
                type=str.lower,
                choices=choices,
                help=f"{summary} (default: {choices[0]})",
            )
        else:
            add(
                f"--{flag}",
                type=str if values == "TEXT" else _existing,
                metavar=values,
                help=summary,
            )
    stage: dict[str, Any] = {"type": int, "choices": range(8), "metavar": "N"}
    count: dict[str, Any] = {"type": at_least(1), "metavar": "N"}
    add("--stage", **stage, default=0, help="the first stage to run (default: %(default)s)")
    add("--stop-stage", **stage, help="the last (default: 6)")
    add("--corpus", type=Path, metavar="DIR", help="as distributed; only read; skips stage 0")
    add("--official", action="store_true", help="--corpus is the real one: show published scores")
    add("--work-dir", type=Path, metavar="DIR", help="(default: in the recipe's folder)")
    add(
        "--system",
        metavar="NAME",
        help=f"conf/NAME.yaml: {', '.join(_systems(recipe))} (default: {system})",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting; repeatable",
    )
    add("--seed", type=at_least(0), metavar="N", help="(default: the system's)")
    add(
        "--tag", metavar="NAME", help="use exp/SYSTEM_NAME (default: what --set and --seed changed)"
    )
    add("--force", action="store_true", help="redo current stages, and replace a finished model")
    add("--cmd", help="the launcher of every job, such as slurm.py (default: run.py)")
    add(
        "--nj", **count, default=site("nj") or _cores(), help="parallel jobs (default: %(default)s)"
    )
    add(
        "--ngpu",
        type=at_least(0),
        metavar="N",
        default=site("ngpu") or None,
        help="GPUs on each node (default: 1 if run.py finds one, else 0)",
    )
    add("--nodes", **count, default=1, help="nodes that train together (default: %(default)s)")
    add(
        "--num-threads",
        **count,
        default=site("num_threads") or _cores(),
        help="for training (default: %(default)s)",
    )
    add("--submission", type=_existing, metavar="FILE", help="the authors and the PDF, for stage 7")
    add("--where", action="store_true", help="print the experiment's folder, and run nothing")
    return parser


def _systems(recipe: Path) -> list[str]:
    return sorted(p.stem for p in recipe.glob("conf/*.yaml") if not p.stem.startswith("fbank"))


def _site_corpus(name: str, recipe: Path) -> Path | None:
    text = os.environ.get(f"{name}_corpus") or os.environ.get("corpus")  # noqa: SIM112
    return recipe / text if text else None


def _choose_system(recipe: Path, name: str, args: argparse.Namespace) -> tuple[System, str, str]:
    """The system's settings, and the names of its experiment and of its features."""
    if name not in _systems(recipe):
        raise UserError(
            f"--system: there is no conf/{name}.yaml; {suggestion(name, _systems(recipe))}"
        )
    path = recipe / "conf" / f"{name}.yaml"
    overrides = [*args.set, *([] if args.seed is None else [f"seed={args.seed}"])]
    givens = system_givens(path, overrides)
    system = build_system(givens, path)
    before = flat(build_system(system_givens(path), path).as_dict())
    changes = {k: v for k, v in flat(system.as_dict()).items() if k not in before or before[k] != v}
    if system.train.init:  # the recipe runs in the work directory
        absolute = f"train.init={Path(system.train.init).absolute().as_posix()!r}"
        system = build_system(system_givens(path, [*overrides, absolute]), path)

    features = Path(str(givens["features"].value)).stem if "features" in givens else "fbank"
    own = {k: v for k, v in changes.items() if k.startswith("features.")}
    if "features" not in givens:  # they stand in the system's own file, and are no other's
        features = f"fbank_{system.features.digest}"
    else:
        own = {
            k[9:]: v for k, v in own.items() if k in givens and givens[k].origin.startswith("--")
        }
        features = "_".join(filter(None, [features, _tag(own)]))
    tag = _tag(changes) if args.tag is None else args.tag
    for word in name, tag, features:
        if not re.fullmatch(r"[\w.+-]*", word) or "JOB" in word:
            raise UserError(
                f"{word!r} names a folder, so it may hold letters, digits and ._+- alone"
            )
    return system, "_".join(filter(None, [name, tag])), features


def _tag(changes: dict[str, Any]) -> str:
    """Readable where that is unambiguous, and with a fingerprint where it is not."""
    tag = "_".join(
        f"{k}{'' if k == 'seed' else '-'}{v}".lower() for k, v in sorted(changes.items())
    )
    plain = re.sub(r"[^\w.+-]+", "-", tag).strip("-")
    has_capitals = any(isinstance(v, str) and v != v.lower() for v in changes.values())
    if plain == tag and len(tag) <= 80 and not has_capitals:
        return tag
    return f"{plain[:60]}_{digest(changes)[:6]}"


def _resources(args: argparse.Namespace, recipe: Path) -> dict[str, Any]:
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
