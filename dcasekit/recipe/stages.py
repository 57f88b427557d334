"""The rules for reruns: a stage is skipped, resumed or redone by what it read last time.

Everything here runs in the work directory.
"""

import dataclasses
import fcntl
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dcasekit.errors import UserError, note, some_of
from dcasekit.files import lock, read_json, read_text, remove, write_json, write_text
from dcasekit.recipe.inputs import files_under, identity

FORMAT_VERSION = 1
FIRST_OF_EXPERIMENT, LAST_OF_EXPERIMENT = 3, 6

# recipe.sh keeps these open, so a lock taken here lasts until the run ends, however it ends.
_EXPERIMENT_LOCK, _DATA_LOCK, _FEATURES_LOCK = 7, 8, 9


@dataclass(frozen=True)
class Run:
    first_stage: int
    force: bool
    exp: str
    system: dict[str, Any]
    options: dict[str, str]
    command: str

    def as_text(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_text(cls, text: str) -> "Run":
        return cls(**json.loads(text))


@dataclass
class Record:
    """Names in the experiment's folder start with $exp, so that the folder can be renamed."""

    settings: dict[str, Any]
    inputs: dict[str, str | None]
    location: str
    outputs: list[str]
    files: list[str] = field(default_factory=list)
    finished: bool = False
    format: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        if not path.exists():
            return None
        try:
            return cls(**read_json(path))
        except TypeError:
            raise UserError(
                f"{path.absolute()}: not a stage record that this dcasekit reads"
            ) from None

    def write(self, path: Path) -> None:
        write_json(path, dataclasses.asdict(self))


def remembered_options(work: Path) -> dict[str, Any]:
    record = Record.read(work / "data/.stage1.json")
    return {k[2:].replace("-", "_"): v for k, v in record.settings.items()} if record else {}


@dataclass(frozen=True)
class Stage:
    run: Run
    number: int
    title: str
    reads: Sequence[str]  # sections of the system, and options
    inputs: Sequence[Path]
    outputs: Sequence[Path]

    def begin(self) -> bool:
        """Whether the stage has to run. If so, nothing of other settings or inputs is left."""
        self._take_locks()
        if not self.outputs:
            note(f"== {self._heading}")
            return True
        before, now = Record.read(self._record_path()), self._describe()
        if before and before.location != now.location:
            self._follow_move(before, now.location)
        changes = self._changes(before, now) if before else []
        lacking = self._lacking(before) if before and before.finished else []
        is_current = bool(before and before.finished and not changes and not lacking)
        if self.number < self.run.first_stage:
            if not is_current:
                raise UserError(self._why_not_ready(before, changes, lacking))
            return False
        if is_current and not self.run.force:
            note(f"{self._heading} is current; skipping it")
            return False

        afresh = not before or bool(changes) or (self.run.force and before.finished)
        if afresh and not self.run.force and self._has_finished_model(before):
            raise UserError(
                f"{Path(self.run.exp).absolute()} holds a finished model, and {self._name} is "
                f"stale: {'; '.join(changes) or 'it has no record'}.\n"
                "Use --force to replace the model, or --tag NAME to keep both"
            )
        why = f": {'; '.join(changes)}" if changes else "" if afresh else ": resuming"
        note(f"== {self._heading}{why}")
        if self.number == 2:
            lock(_FEATURES_LOCK, "these features")
        if afresh:
            self._clear()
        self._sweep()
        self._write_settings()
        now.finished = bool(before and before.finished and not afresh and self.number in (3, 4))
        now.files = before.files if before and now.finished else []
        now.outputs = sorted({*now.outputs, *(before.outputs if before and not afresh else [])})
        now.write(self._record_path())
        return True

    def finish(self) -> None:
        record = Record.read(self._record_path())
        assert record, "begin() comes first"
        # Stage 0 keeps its own account of its files, and users may edit the tables of stage 1.
        files = [file for path in self.outputs for file in files_under(path)] if self.number else []
        record.files = [
            self._portable(file) for file in files if self.number > 1 or file.name == "wav.scp"
        ]
        record.finished = True
        record.write(self._record_path())

    @property
    def _name(self) -> str:
        return f"stage {self.number} ({self.title})"

    @property
    def _heading(self) -> str:
        return f"S{self._name[1:]}"

    def _record_path(self, number: int | None = None) -> Path:
        folder = Path(self.run.exp) if self.number >= FIRST_OF_EXPERIMENT else self.outputs[0]
        return folder / f".stage{number or self.number}.json"

    def _portable(self, path: Path) -> str:
        is_ours = path.is_relative_to(self.run.exp)
        return str("$exp" / path.relative_to(self.run.exp) if is_ours else path)

    def _actual(self, name: str) -> Path:
        return Path(name.replace("$exp", self.run.exp, 1))

    def _take_locks(self) -> None:
        """One run at a time prepares data. Then any number may read the same features."""
        lock(_EXPERIMENT_LOCK, Path(self.run.exp).absolute())
        if self.number < FIRST_OF_EXPERIMENT:
            lock(_DATA_LOCK, Path("data").absolute())
        else:
            lock(_FEATURES_LOCK, "these features", shared=True)
            fcntl.flock(_DATA_LOCK, fcntl.LOCK_UN)

    def _describe(self) -> Record:
        settings: dict[str, Any] = {}
        inputs = {self._portable(path): identity(path) for path in self.inputs}
        for name in self.reads:
            if name in self.run.options:
                settings[f"--{name.replace('_', '-')}"] = self.run.options[name]
            elif isinstance(value := self.run.system.get(name), dict):
                settings |= {f"{name}.{key}": inner for key, inner in value.items()}
            else:
                settings[name] = value
        if init := settings.pop("train.init", None):
            inputs["train.init"] = identity(Path(init, "weights.safetensors"))
        return Record(settings, inputs, str(Path.cwd()), [*map(self._portable, self.outputs)])

    def _changes(self, before: Record, now: Record) -> list[str]:
        changes = []
        for key in sorted(before.settings.keys() | now.settings.keys()):
            old, new = (json.dumps(record.settings.get(key)) for record in (before, now))
            if old != new:
                changes.append(f"{key} was {old} and is {new}")
        for name in sorted(before.inputs.keys() | now.inputs.keys()):
            # Once its features are made, a corpus may be unmounted or deleted.
            is_let_go = self.number < self.run.first_stage and self._is_corpus_gone()
            if before.inputs.get(name) != now.inputs.get(name) and not is_let_go:
                changes.append(f"{self._actual(name)} has changed")
        return changes

    def _is_corpus_gone(self) -> bool:
        return self.number < FIRST_OF_EXPERIMENT and not Path(self.run.options["corpus"]).exists()

    def _lacking(self, before: Record) -> list[str]:
        expected = [*self.outputs, *map(self._actual, before.files)]
        return [str(path) for path in dict.fromkeys(expected) if not path.exists()]

    def _why_not_ready(self, before: Record | None, changes: list[str], lacking: list[str]) -> str:
        if changes:
            fault = f"is stale: {'; '.join(changes)}"
        elif lacking:
            fault = f"has lost {some_of(lacking)}"
        else:
            fault = (
                "was interrupted"
                if before
                else f"has not been run for {self.outputs[0].absolute()}"
            )
        advice = f"Run from --stage {self.number}"
        if self.number == 0:
            advice += ", or name your copy with --corpus"
        elif self.number == FIRST_OF_EXPERIMENT and not before:
            advice += ", or name a trained experiment with --tag ('' for the one without a tag)"
        return f"{self._name} {fault}.\n{advice}"

    def _has_finished_model(self, before: Record | None) -> bool:
        if self.number not in (3, 4) or (before and not before.finished):
            return False
        folders = [*self.outputs, *([Path(self.run.exp, "model")] if self.number == 3 else [])]
        return any(file.name == "model.json" for folder in folders for file in files_under(folder))

    def _clear(self) -> None:
        """Remove what the stage wrote, and with it the results of the experiment's later stages.

        Downloads and data/ are left, for users keep their own things there.
        """
        if self.number >= FIRST_OF_EXPERIMENT:
            for number in range(LAST_OF_EXPERIMENT, self.number - 1, -1):
                if record := Record.read(self._record_path(number)):
                    for name in record.outputs:
                        remove(self._actual(name))
                    remove(self._record_path(number))
        if self.number >= 2:
            for path in self.outputs:
                remove(path)

    def _sweep(self) -> None:
        """Remove the drafts that a killed run left."""
        folder = Path(self.run.exp) if self.number >= FIRST_OF_EXPERIMENT else self.outputs[0]
        for draft in list(folder.rglob(".*.tmp")) if self.number else []:
            remove(draft)

    def _follow_move(self, record: Record, location: str) -> None:
        """scp files hold absolute paths, which follow a moved or copied work directory."""
        for output in record.outputs if self.number else []:
            for path in self._actual(output).rglob("*.scp"):
                text = read_text(path, "surrogateescape")
                for folder in "fbank", "downloads":
                    text = text.replace(f" {record.location}/{folder}/", f" {location}/{folder}/")
                write_text(path, text)
        record.location = location
        record.write(self._record_path())

    def _write_settings(self) -> None:
        """Jobs read these copies, so editing conf/ cannot change a job that is still queued."""
        import yaml

        exp = Path(self.run.exp)
        if self.number == 2:
            write_text(self.outputs[0] / "fbank.yaml", yaml.safe_dump(self.run.system["features"]))
        elif self.number >= FIRST_OF_EXPERIMENT:
            text = yaml.safe_dump(self.run.system, sort_keys=False, default_flow_style=None)
            write_text(exp / "system.yaml", text)
            log = exp / "commands.txt"
            commands = read_text(log).splitlines() if log.exists() else []
            if commands[-1:] != [self.run.command]:
                write_text(log, "\n".join([*commands, self.run.command]) + "\n")
