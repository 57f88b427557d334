"""An experiment that averages finished ones, whatever their networks and features."""

import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path

from dcasekit.data.ark import Matrix, writing_ark
from dcasekit.data.datadir import DataDir
from dcasekit.errors import UserError, some_of
from dcasekit.files import replacing
from dcasekit.report.experiment import MAIN_SETS, Experiment, save_scores
from dcasekit.report.page import write_report
from dcasekit.tasks import task_module
from dcasekit.training.card import PARTS, Card
from dcasekit.training.outputs import Outputs, average_outputs, write_results

_TUNING_SETS = ("validation", "test")  # a detector is tuned on the first that it has decoded


def make_ensemble(folder: Path, experiments: Sequence[Experiment]) -> Path:
    """Tune, decode and score the mean of their stored outputs. Returns the report."""
    first = experiments[0]
    _check(folder, experiments)
    names = [
        name
        for name in dict.fromkeys([*_TUNING_SETS, *MAIN_SETS, "leaderboard"])
        if all(each.output(name).exists() for each in experiments)
    ]
    if not (scored := [name for name in MAIN_SETS if name in names and first.has_scores(name)]):
        raise UserError(f"{first.folder} and the others have no scored set in common; run stage 6")
    tuned_on = names[0] if first.task == "events" else ""
    with replacing(folder) as draft:
        _write_model(draft / "model", experiments)
        data = {name: _decode(Experiment(draft), experiments, name, tuned_on) for name in names}
        for name in scored:
            _score(Experiment(draft), name, data[name])
    return write_report(Experiment(folder), [data[name] for name in scored], tuned_on)


def _check(folder: Path, experiments: Sequence[Experiment]) -> None:
    if folder.exists():
        raise UserError(f"{folder} exists; the first argument names the new experiment")
    first = experiments[0]
    if first.task == "captions":
        raise UserError("captions cannot be averaged; `dcasekit select --all` joins captioners")
    for each in experiments:
        if (each.task, each.card.facts.labels) != (first.task, first.card.facts.labels):
            raise UserError(f"{each.folder} has another task or other classes than {first.folder}")


def _write_model(folder: Path, experiments: Sequence[Experiment]) -> None:
    """It has the frame rate and the `decode` settings of the first."""
    for number, each in enumerate(experiments, 1):
        shutil.copytree(each.folder / "model", folder / PARTS / str(number))
    all_facts = [each.card.facts for each in experiments]
    facts = dataclasses.replace(
        all_facts[0],
        parameters=sum(each.parameters * max(1, len(each.epochs)) for each in all_facts),
        epochs=(),
        validation_score=0.0,
        training_seconds=sum(each.training_seconds() for each in experiments),
        fingerprint="",
    )
    Card(experiments[0].card.system, facts).write(folder)


def _decode(new: Experiment, experiments: Sequence[Experiment], name: str, tuned_on: str) -> Path:
    paths, outputs = zip(*(_stored_outputs(each, name) for each in experiments), strict=True)
    for each, own in zip(experiments, outputs, strict=True):
        if differing := sorted(own.keys() ^ outputs[0].keys()):
            raise UserError(
                f"{each.folder} and {experiments[0].folder} differ in the clips of '{name}': "
                f"{some_of(differing)}"
            )
    model, folder = new.folder / "model", new.output(name).parent
    features = [each.card.system.features for each in experiments]
    with writing_ark(Outputs(model, DataDir.read(paths[0]), folder).ark(1, 1)) as writer:
        for key in sorted(outputs[0]):
            writer.add(key, average_outputs([own[key] for own in outputs], features))
    if name == tuned_on:
        task_module(new.task, "tuning").tune_model(model, paths[0], folder)
    form = name if name == "leaderboard" else "challenge"
    write_results(Card.read(model), model, paths[0], folder, form)
    if (experiments[0].output(name).parent / "frame_scores").is_dir():
        task_module(new.task, "frame_scores").write_frame_scores(model, paths[0], folder)
    return paths[0]


def _stored_outputs(experiment: Experiment, name: str) -> tuple[Path, dict[str, Matrix]]:
    """The data directory that was decoded, and each clip's output."""
    folder = experiment.output(name).parent
    if (folder / "folds").is_dir():  # each fold was decoded by a model of its own
        folds = {*DataDir.read(folder / "folds").complete("utt2fold").values()}
        found = (_stored_outputs(experiment, f"fold{fold}")[1] for fold in folds)
        return folder / "folds", {key: output for own in found for key, output in own.items()}
    model = experiment.folder / "train" / name / "model"
    model = model if model.exists() else experiment.folder / "model"
    for path in sorted(experiment.folder.resolve().parent.parent.glob(f"fbank/*/{name}/feats.scp")):
        if (outputs := Outputs(model, DataDir.read(path.parent), folder)).arks():
            return path.parent, dict(outputs)
    raise UserError(f"{folder}: its outputs or their features are gone or stale; run stage 5")


def _score(new: Experiment, name: str, data: Path) -> None:
    scoring, output = task_module(new.task, "scoring"), new.output(name)
    pairs, frames = scoring.pair(data, output), output.with_name("frame_scores")
    scores = scoring.score(pairs, frames) if frames.is_dir() else scoring.score(pairs)
    save_scores(new.task, pairs, scores, output.with_name("scores.json"))
