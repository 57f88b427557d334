"""The kinds of list that corpora and users bring: scenes, tags, timed events and captions."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dcasekit.data.labels import Event
from dcasekit.data.pairs import Spellings, group_rows
from dcasekit.data.tables import FILE, Column, Row, read_table

SCENE = Column("label", r"scene(label|class)?|label|class(name)?|category|prediction")
TAGS = Column("labels", r"(event|weak)?(labels?|tags?|class(es)?)|events?|category", many=True)
ONSET = Column("onset", r"(event)?(onset|start|begin)(time)?(s|secs?|seconds)?")
OFFSET = Column("offset", r"(event)?(offset|end|stop)(time)?(s|secs?|seconds)?")
EVENT = dataclasses.replace(TAGS, name="label", many=False)
CAPTIONS = Column("caption", r"(captions?|descriptions?|text)(\d*|predicted)", many=True)


def scenes_in(rows: Iterable[Row]) -> dict[str, str]:
    spellings, scenes = Spellings(), {}
    for name, own in group_rows(rows).items():
        scenes[name] = spellings.consistent(own[0], own[0].filled(SCENE))
        for row in own[1:]:
            if row[SCENE] != scenes[name]:
                raise row.error(f"{name!r} has another label on line {own[0].line}")
    return scenes


def tags_in(rows: Iterable[Row]) -> dict[str, list[str]]:
    """Labels may be joined by commas or semicolons, or stand on several rows."""
    spellings = Spellings()

    def labels(row: Row) -> list[str]:
        parts = (part.strip() for cell in row.every(TAGS) for part in re.split("[,;]", cell))
        return [spellings.consistent(row, part) for part in parts if part]

    groups = group_rows(rows).items()
    return {name: sorted({each for row in own for each in labels(row)}) for name, own in groups}


def events_in(rows: Iterable[Row]) -> dict[str, list[Event]]:
    spellings = Spellings()
    return {name: clip_events(own, spellings) for name, own in group_rows(rows).items()}


def clip_events(rows: Iterable[Row], spellings: Spellings | None = None) -> list[Event]:
    """A row with a name alone stands for a clip without events."""
    events = []
    for row in rows:
        if row[ONSET] or row[OFFSET] or row[EVENT]:
            event = Event(row.seconds(ONSET), row.seconds(OFFSET), row.filled(EVENT))
            if event.offset < event.onset:
                raise row.error(f"the offset {row[OFFSET]} lies before the onset {row[ONSET]}")
            if spellings:
                spellings.consistent(row, event.label)
            events.append(event)
    return events


def captions_in(rows: Iterable[Row]) -> dict[str, list[str]]:
    """Captions may stand in several columns, or on several rows."""
    captions = {}
    for name, own in group_rows(rows, exact=True).items():
        captions[name] = [caption for row in own for caption in row.every(CAPTIONS)]
        if not captions[name]:
            raise own[0].error(f"{name!r} has no caption")
    return captions


def read_event_rows(path: Path, more: Sequence[Column] = ()) -> list[Row]:
    return read_table(path, [FILE, ONSET, OFFSET, EVENT, *more])


def read_names(path: Path, errors: str = "strict") -> list[str]:
    rest = Column("rest", r"(?!)", required=False, many=True)
    return list(group_rows(read_table(path, [FILE, rest], errors), exact=True))
