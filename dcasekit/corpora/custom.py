"""A user's own audio: with one table, in a folder per class, or as a Kaldi data directory."""

import os
import re
import shlex
from functools import partial
from pathlib import Path

from dcasekit.corpora.clips import Clip, Sets, data_dir, with_audio
from dcasekit.corpora.splits import split, split_called, split_named
from dcasekit.data import lists
from dcasekit.data.datadir import DataDir
from dcasekit.data.keys import NameIndex, to_word
from dcasekit.data.pairs import group_rows
from dcasekit.data.sources import Source, files_named, is_file, scp_entry, sources_of
from dcasekit.data.tables import AUDIO_SUFFIX, FILE, Column, Row, has_header, read_table
from dcasekit.errors import UserError, note, some_of

_SPLIT = Column("split", "split|set|subset|partition", required=False, positional=False)


def prepare(
    corpus: Path,
    task: str,
    labels: str = "",
    unlabelled: str = "",
    group: str = "",
    start: str = "",
) -> Sets:
    extra = Path(unlabelled).absolute() if unlabelled else None
    if (corpus / "wav.scp").exists():
        data = _from_kaldi(corpus, task, group, start)
    else:
        files = {n: p for n, p in _audio_files(corpus).items() if extra not in p.absolute().parents}
        table = Path(labels) if labels else _only_table(corpus)
        data = data_dir(
            _listed(table, files, corpus, task, group) if table else _foldered(files, task, group)
        )
    sets = split(with_audio("all", data), task)
    sets["unlabelled"] = None
    if extra:
        if task != "events":
            raise UserError("--unlabelled audio is used for --task events alone")
        # The prefix keeps these keys apart from the labelled clips' when relabelling joins them.
        clips = (Clip(f"unlabelled/{name}", path) for name, path in _audio_files(extra).items())
        sets["unlabelled"] = with_audio("unlabelled", data_dir(clips))
    return sets


def _audio_files(folder: Path) -> dict[str, Path]:
    """By their path within the folder. Hidden files, such as macOS leaves, are passed over."""
    files, visited = {}, set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            f for f in folders if f[0] != "." and Path(parent, f).resolve() not in visited
        ]
        for name in names:
            if name[0] != "." and re.search(f"{AUDIO_SUFFIX}$", name, re.IGNORECASE):
                files[Path(parent, name).relative_to(folder).as_posix()] = Path(parent, name)
    if not files:
        raise UserError(f"{folder}: there are no audio files")
    return dict(sorted(files.items()))


def _only_table(corpus: Path) -> Path | None:
    tables = sorted(p for p in corpus.glob("[!.]*") if p.suffix.lower() in (".csv", ".tsv"))
    if len(tables) > 1:
        raise UserError(f"{corpus} holds {some_of(t.name for t in tables)}; name one with --labels")
    return tables[0] if tables else None


def _listed(table: Path, files: dict[str, Path], corpus: Path, task: str, group: str) -> list[Clip]:
    extra = [_SPLIT, *([Column.titled(group)] if group else [])]
    field, rows, labels = _read_labels(table, task, extra)
    index, clips, lines = NameIndex(files), [], dict[str, int]()
    for written, own in group_rows(rows, exact=task == "captions").items():
        path = Path(os.path.normpath(corpus / written))
        is_elsewhere = is_file(corpus / written) and not path.is_relative_to(corpus)
        found = [] if is_elsewhere else index.candidates(written)
        if len(found) > 1:
            raise own[0].error(f"{written!r} could be any of {some_of(found)}")
        name = found[0] if found else written
        if lines.setdefault(name, own[0].line) != own[0].line:
            raise own[0].error(f"{written!r} is the file of line {lines[name]}, spelt another way")
        columns = {"group": _one_value(own, extra[1])} if group else {}
        if _SPLIT.name in own[0].cells:
            columns["split"] = split_named(_one_value(own, _SPLIT), own[0].error)
        clips.append(Clip(name, corpus / name, columns=columns, **{field: labels[written]}))  # type: ignore[arg-type]
    if unlisted := sorted(files.keys() - lines.keys()):
        note(f"{table} does not list {some_of(unlisted)}, which are left out")
    return clips


def _read_labels(
    table: Path, task: str, extra: list[Column]
) -> tuple[str, list[Row], dict[str, object]]:
    """Which of a clip's fields the table fills, its rows, and each clip's value."""
    if task == "scenes":
        rows = read_table(table, [FILE, lists.SCENE, *extra])
        return "tags", rows, {name: [scene] for name, scene in lists.scenes_in(rows).items()}
    if task == "captions":
        rows = read_table(table, [FILE, lists.CAPTIONS, *extra])
        return "captions", rows, {**lists.captions_in(rows)}
    if not has_header(table, [FILE, lists.ONSET]):
        rows = read_table(table, [FILE, lists.TAGS, *extra])
        if not any(
            re.fullmatch(r"[\d.,]+", row[lists.TAGS]) and len(row.every(lists.TAGS)) == 3
            for row in rows
        ):
            return "tags", rows, {**lists.tags_in(rows)}
    rows = lists.read_event_rows(table, extra)
    return "events", rows, {**lists.events_in(rows)}


def _one_value(rows: list[Row], column: Column) -> str:
    for row in rows:
        if row.filled(column) != rows[0][column]:
            raise row.error(f"this clip has another {column.name} on line {rows[0].line}")
    return rows[0][column]


def _foldered(files: dict[str, Path], task: str, group: str) -> list[Clip]:
    """CLASS/clip.wav, or SPLIT/CLASS/clip.wav."""
    if task == "captions" or group:
        raise UserError(f"{'--group' if group else '--task captions'} needs a table: see --labels")
    paths = {name: name.split("/")[:-1] for name in files}
    while len({tuple(parts[:1]) for parts in paths.values()}) == 1 and all(paths.values()):
        paths = {name: parts[1:] for name, parts in paths.items()}  # such as audio/
    has_splits = all(len(parts) > 1 and split_called(parts[0]) for parts in paths.values())
    clips = []
    for name, parts in paths.items():
        if not parts:
            raise UserError(
                f"{files[name]}: not in a class's folder, and there is no --labels table"
            )
        columns = {"split": split_called(parts[0])} if has_splits else {}
        clips.append(Clip(name, files[name], [parts[has_splits]], columns=columns))
    return clips


def _from_kaldi(corpus: Path, task: str, group: str, start: str) -> DataDir:
    """Speakers stay on one side of the splits, unless another table is named."""
    data = DataDir.read(corpus)
    data.tables.setdefault("utt2spk", {key: key for key in data.keys})
    texts = data.complete("text")
    if task == "scenes":
        data.tables["text"] = {
            key: to_word(text) if " " in text else text for key, text in texts.items()
        }
    data.tables["utt2group"] = data.complete(f"utt2{group.removeprefix('utt2') or 'spk'}")
    for key, word in (data.complete("utt2split") if "utt2split" in data.tables else {}).items():
        data.tables["utt2split"][key] = split_named(word, partial(data.error, "utt2split", key))
    # Kaldi's relative paths start at the recipe's folder, which lies above the data directory.
    bases = [Path(start or "."), corpus, *corpus.absolute().parents]
    entries = {data.recording_of(key): source for key, source in sources_of(data).items()}
    data.tables["wav.scp"] |= {key: _anchored(source, bases) for key, source in entries.items()}
    for name in "feats.scp", "utt2num_frames", "utt2digest", "cmvn.scp":
        data.tables.pop(name, None)
    return data


def _anchored(source: Source, bases: list[Path]) -> str:
    """A wav.scp value that works from any directory."""
    names = [name for name in files_named(source) if not Path(name).is_absolute()]
    base = next((base for base in bases for name in names if is_file(base / name)), None)
    if not source.is_command:
        return scp_entry((base or bases[1]) / source.location)
    prefix = f"cd {shlex.quote(str(base.absolute()))} && " if base else ""
    return f"{prefix}{source.location}|"
