"""The one reader and writer of delimited tables: label lists, references and system outputs."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dcasekit.errors import UserError, some_of
from dcasekit.files import read_text

SEPARATORS = "\t,;|"
HEADER_WITHIN_ROWS = 20
MAX_SECONDS = 7 * 24 * 3600

AUDIO_SUFFIX = r"\.(?:wav|flac|ogg|oga|opus|mp3|aif[cf]?|au|caf|w64|rf64|sph)"
_AUDIO_NAME = re.compile(rf"{AUDIO_SUFFIX}\b", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """A column to read. Without a header, columns stand in the order that they are asked for."""

    name: str
    titles: str  # a pattern for its header, in lower case and without punctuation or spaces
    required: bool = True
    many: bool = False  # every matching column counts, and so do cells past the last one
    positional: bool = True  # false: it can be found by its header alone

    @classmethod
    def titled(cls, title: str) -> "Column":
        """A column that the user names."""
        return cls(title, re.escape(_plain(title)), positional=False)

    def matches(self, title: str) -> bool:
        return bool(re.fullmatch(self.titles, _plain(title)))


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def number_in(text: str) -> float:
    """With a decimal point or comma. NaN if the text is no number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


FILE = Column(
    "filename", r"(audio|wav|sound|clip)?(file|filename|fname|name|path|filepath)|audio|clip|wav"
)


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, list[str]]

    def __getitem__(self, column: Column) -> str:
        """The cell without surrounding space, or "" if the row has none."""
        return self.exact(column).strip()

    def exact(self, column: Column) -> str:
        cells = self.cells.get(column.name)
        return cells[0] if cells else ""

    def filled(self, column: Column) -> str:
        if not self[column]:
            raise self.error(f"the {column.name} is empty")
        return self[column]

    def every(self, column: Column) -> list[str]:
        return [cell.strip() for cell in self.cells.get(column.name, []) if cell.strip()]

    def seconds(self, column: Column) -> float:
        text = self.filled(column)
        value = number_in(text)
        if not 0 <= value <= MAX_SECONDS:
            raise self.error(f"the {column.name} {text!r} is not 0 to {MAX_SECONDS} seconds")
        return value

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.path}:{self.line}: {cause}")


def read_table(path: Path, columns: Sequence[Column], errors: str = "strict") -> list[Row]:
    """The rows of a table with any common separator, with or without a header."""
    text = _read(path, errors)
    separator, header_line, header = _find_header(text, columns)
    owners = _owners(path, header_line, header, columns)
    rows = []
    for line, cells in _records(path, text, separator):
        if line < header_line and _AUDIO_NAME.search(cells[0]):
            raise UserError(f"{path}:{line}: a clip stands above the header on line {header_line}")
        if line <= header_line or cells == header:
            continue
        row = Row(path, line, {})
        last = owners[-1] if owners[-1] and owners[-1].many else None
        for position, cell in enumerate(cells):
            owner = owners[position] if position < len(owners) else last
            if owner:
                row.cells.setdefault(owner.name, []).append(cell)
            elif position >= len(owners) and cell.strip():
                expected = ", ".join(header or [column.name for column in owners if column])
                raise row.error(
                    f"{cell!r} is one cell too many for the columns {expected}; "
                    f"quote any cell that holds {separator!r}"
                )
        rows.append(row)
    return rows


def has_header(path: Path, columns: Sequence[Column]) -> bool:
    header = _find_header(_read(path), columns)[2]
    return all(any(map(column.matches, header)) for column in columns)


def _read(path: Path, errors: str = "strict") -> str:
    text = read_text(path, errors)
    if "\0" in text:
        raise UserError(f"{path}:1: not UTF-8 text; save the table as CSV in UTF-8")
    return text


def format_table(rows: Iterable[Sequence[object]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is neither blank nor a Markdown fence, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and not cells[0].startswith("```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}:{line}: a quote is not closed properly ({error})") from None


def _find_header(text: str, columns: Sequence[Column]) -> tuple[str, int, list[str]]:
    """The separator, the header's line and its cells; line 0 and no cells if there is none."""
    numbered = enumerate(io.StringIO(text), 1)
    filled = ((number, line) for number, line in numbered if line.strip(SEPARATORS + ' "\n'))
    top = list(itertools.islice(filled, HEADER_WITHIN_ROWS))
    rows = [
        (separator, number, next(csv.reader([line[:10_000]], delimiter=separator)))
        for number, line in top
        for separator in sorted(SEPARATORS, key=line.count, reverse=True)
    ]
    # Failing a whole header, one that names the first column lets us say which others it lacks.
    needed = [column for column in columns if column.required and column.positional]
    for wanted in needed, needed[:1]:
        for separator, number, cells in rows:
            names_a_clip = any(map(_AUDIO_NAME.search, cells))
            if all(any(map(column.matches, cells)) for column in wanted) and not names_a_clip:
                return separator, number, cells
    return _separator_without_header(text), 0, []


def _separator_without_header(text: str) -> str:
    """What follows the clip's name, for both the name and the labels may hold other separators."""
    if "\t" in text:
        return "\t"
    after_names = (_AUDIO_NAME.split(line, maxsplit=1)[-1] for line in io.StringIO(text))
    found = filter(None, (re.search(f"[{SEPARATORS}]", rest) for rest in after_names))
    votes = Counter(match[0] for match in itertools.islice(found, HEADER_WITHIN_ROWS))
    return votes.most_common(1)[0][0] if votes else "\t"


def _owners(
    path: Path, line: int, header: list[str], columns: Sequence[Column]
) -> list[Column | None]:
    """For each place in a row, the column that it is."""
    if header:
        owners = [next((each for each in columns if each.matches(title)), None) for title in header]
    else:
        owners = [column for column in columns if column.positional]
    for column in columns:
        if column.required and column not in owners:
            found = f"among {some_of(header, 10)}" if header else "for there is no header"
            raise UserError(f"{path}:{line or 1}: no column is called '{column.name}', {found}")
        if owners.count(column) > 1 and not column.many:
            titles = " and ".join(repr(title) for title in header if column.matches(title))
            raise UserError(f"{path}:{line}: {titles} could each be the {column.name}; rename one")
    return owners
