"""Finds a delimited file's separator and header from its first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from headwater.warehouses.csv_text import MISSING
from headwater.warehouses.duckdb.loading.limits import MAX_ROW_BYTES
from headwater.warehouses.duckdb.loading.scratch import TOO_LONG, FileError, open_bytes

SAMPLE_ROWS = 200
# For a file of one column: the unit separator, which text does not hold.
NO_SEPARATOR = "\x1f"
CHOOSE_LAYOUT = "Choose the separator (--separator) or the header's line (--header-line)."
_SEPARATORS = ",;\t|"
# Excel reads its separator from a first line such as sep=;
_SEPARATOR_HINT = re.compile(r"sep=(.)\s*")
_NOT_UTF8 = "it is not UTF-8 text. Save it as CSV UTF-8."
_KINDS = re.compile(
    r"(?P<year>(19|20)\d\d)|(?P<number>-?\d[\d., ]*(e[+-]\d+)?|(?-i:-?Infinity|NaN))"
    r"|(?P<moment>\d[\d.,:/ TZ+-]*( ?UTC)?)|(?P<truth>true|false)",
    re.IGNORECASE | re.ASCII,
)
csv.field_size_limit(MAX_ROW_BYTES)


class Dialect(Struct, frozen=True):
    # Empty until it has been detected.
    separator: str = ""
    quote: str = '"'
    encoding: str = "utf-8"
    # The number of rows above the data. None until it has been detected.
    skipped_rows: int | None = None
    # Rows that start on these lines are left out.
    skipped_lines: tuple[range, ...] = ()
    null: str = ""
    allow_short_rows: bool = False
    allow_long_rows: bool = False
    # Whether "" is an empty string and not NULL.
    quoted_empty: bool = False
    space_after_separator: bool = False


class Row(NamedTuple):
    # Both count from 1. They differ below a value that holds a line break.
    number: int
    line: int
    cells: list[str]
    text: str

    def quoted(self, dialect: Dialect) -> Iterator[bool]:
        """Whether each cell stands in quotes, which Python's reader does not tell."""
        position = 0
        for cell in self.cells:
            while dialect.space_after_separator and self.text.startswith(" ", position):
                position += 1
            yield (is_quoted := self.text[position : position + 1] == dialect.quote != "")
            position += len(cell) + 1 + is_quoted * (2 + cell.count(dialect.quote))


def rows(path: Path, dialect: Dialect, strict: bool = False) -> Iterator[Row]:
    lines: list[str] = []
    encoding = "utf-8-sig" if dialect.encoding == "utf-8" else dialect.encoding
    with io.TextIOWrapper(open_bytes(path), encoding, newline="") as file:
        reader = csv.reader(
            (lines.append(text) or text for text in file),  # type: ignore[func-returns-value]
            delimiter=dialect.separator,
            quotechar=dialect.quote or None,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            strict=strict,
            skipinitialspace=dialect.space_after_separator,
        )
        line = 1
        try:
            for number, cells in enumerate(reader, 1):
                if not (dialect.skipped_lines and any(line in r for r in dialect.skipped_lines)):
                    yield Row(number, line, cells, "".join(lines))
                line = reader.line_num + 1
                lines.clear()
        except csv.Error as error:
            cause = "has a quote out of place or unclosed"
            cause = f"is {TOO_LONG}, or {cause}" if "field limit" in str(error) else cause
            raise FileError(f"the row on line {line} {cause}. Correct that row.") from None
        except UnicodeError:
            raise FileError(_NOT_UTF8) from None


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def kind_of(cell: str) -> str:
    if cell.strip() in MISSING:
        return "missing"
    match = _KINDS.fullmatch(cell.strip())
    return str(match.lastgroup) if match else "text"


def typed_columns(body: Sequence[Row]) -> dict[int, str]:
    """The columns that mostly hold something other than text, and what that is."""
    typed = {}
    for index in range(len(body[0].cells) if body else 0):
        kinds = Counter(kind_of(row.cells[index]) for row in body[:20] if index < len(row.cells))
        del kinds["missing"]
        if kinds.pop("text", 0) < kinds.total():
            typed[index] = kinds.most_common(1)[0][0]
    return typed


def _is_data(first: Row, *body: Row) -> bool:
    """Whether it has the kinds of values that stand below it. Years can head other numbers."""
    kinds = dict(enumerate(map(kind_of, first.cells)))
    fits = [
        kinds[index] == kind or (kinds[index], kind) == ("number", "year")
        for index, kind in typed_columns(body).items()
        if kinds.get(index, "missing") != "missing"
    ]
    return bool(fits) and all(fits)


def _named_columns(first: Row, *body: Row) -> int:
    """How many columns of numbers or dates have a word in the first row, if it has only words."""
    kinds = [kind_of(cell) for cell in first.cells]
    named = sum(kinds[index : index + 1] == ["text"] for index in typed_columns(body))
    return named if set(kinds) <= {"text", "missing"} else 0


class Layout(NamedTuple):
    """The top of a file, as one separator splits it."""

    dialect: Dialect
    # Without empty rows. The table starts at `start`, and what stands above that is a title.
    sample: list[Row]
    start: int
    width: int

    @property
    def table(self) -> list[Row]:
        return self.sample[self.start :]

    @property
    def even_rows(self) -> int:
        return sum(len(row.cells) == self.width for row in self.table)


def _layout(path: Path, dialect: Dialect, header_line: int | None) -> Layout:
    wanted = (
        row
        for row in rows(path, dialect)
        if not (row.line == 1 and _SEPARATOR_HINT.fullmatch(row.text))
        and row.number >= (dialect.skipped_rows or 0)
        and row.line >= (header_line or 0)
    )
    sample = list(islice((row for row in wanted if filled(row.cells)), SAMPLE_ROWS))
    if not sample:
        raise FileError(f"it has no row on line {header_line}" if header_line else "it is empty")
    if "\0" in sample[0].text:
        raise FileError(_NOT_UTF8)
    if dialect.skipped_rows is not None or header_line is not None:
        return Layout(dialect, sample, 0, len(sample[0].cells))
    widths = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    start = 0
    while start + 1 < len(sample) and _is_title(sample[start:], width):
        start += 1
    if start and filled(sample[0].cells) == width:
        # This is how we write a row of NULLs. It is no gap between a title and the header.
        null_row = dialect.separator.join(['""'] * width)
        if any(row.text.strip() == null_row for row in islice(rows(path, dialect), 1, 2)):
            start = 0
    return Layout(dialect, sample, start, width)


def _is_title(sample: list[Row], width: int) -> bool:
    """Whether the first row stands above the table. A row that may be data never does."""
    row, following = sample[:2]
    if row.text.startswith("# ") and len(row.cells) == 1:
        return True
    used = max(index for index, cell in enumerate(row.cells, 1) if cell.strip())
    if len(row.cells) != width and (used != width or len(row.cells) == 1):
        # Some programs end each row of data with a separator, but not the header.
        return used > width or len(row.cells) == 1 or filled(following.cells[used:]) > 0
    is_set_apart = following.number > row.number + 1
    if filled(row.cells) >= filled(following.cells) and not is_set_apart:
        return False
    is_padded = used == 1 and width > (1 if is_set_apart else 2)
    is_above_header = _named_columns(*sample[1:]) >= min(2, used)
    return (is_padded or is_above_header) and not _is_data(*sample)


def _is_certain(layout: Layout) -> bool:
    """Whether the rows above the table cannot be the header and first rows of the file."""
    if not layout.start:
        return True
    first, last, header = layout.sample[0], layout.sample[layout.start - 1], layout.table[0]
    if _is_data(*layout.table) or not (layout.table[1:] or header.number > last.number + 1):
        return False
    if header.number > last.number + 1 or len(last.cells) == layout.width or first.text[0] == "#":
        return True
    may_be_a_name = len(first.cells) == 1 and layout.width == 2 and " " not in first.cells[0]
    return _named_columns(*layout.table) > 0 and not may_be_a_name


def _splits_cleanly(layout: Layout, separators: list[str]) -> bool:
    """Whether no value in the last rows is text that holds one of the other separators."""
    cells = (cell for row in layout.table[1:][-5:] for cell in row.cells)
    return not any(kind_of(c) == "text" and any(mark in c for mark in separators) for c in cells)


def _best_layout(path: Path, dialect: Dialect, header_line: int | None) -> Layout:
    def split(separator: str) -> Layout:
        return _layout(path, structs.replace(dialect, separator=separator), header_line)

    if dialect.separator:
        layout = split(dialect.separator)
        return layout if _is_certain(layout) else layout._replace(start=0)
    comma = split(",")
    hint = _SEPARATOR_HINT.fullmatch(next(rows(path, comma.dialect)).text)
    if hint and hint[1] in _SEPARATORS:
        return _best_layout(path, structs.replace(dialect, separator=hint[1]), header_line)
    layouts = [each for each in (comma, *map(split, _SEPARATORS[1:])) if each.width > 1]
    tables = [each for each in layouts if _is_certain(each) and len(each.table[0].cells) > 1]
    marks = [each.dialect.separator for each in tables]
    tables = [each for each in tables if 2 * each.even_rows > len(each.table)] or tables
    tables = [each for each in tables if _splits_cleanly(each, marks)] or tables
    tables = [each for each in tables if each.even_rows == max(t.even_rows for t in tables)]
    if len(tables) > 1 and path.suffix.lower() == ".tsv":
        return split("\t")
    if len(tables) > 1:
        both = " and ".join(repr(each.dialect.separator) for each in tables)
        line = tables[0].table[0].line
        raise FileError(f"both {both} split the rows from line {line} on. {CHOOSE_LAYOUT}")
    if tables:
        return tables[0]
    for each in layouts:
        if each.even_rows == len(each.table) > 1 and not _is_data(*each.table):
            raise FileError(
                f"line {each.table[0].line} has {each.width} values, but line "
                f"{each.sample[0].line} has {len(each.sample[0].cells)}, so either may be the "
                f"header. {CHOOSE_LAYOUT}"
            )
    if len(comma.sample[0].cells) > 1:
        return comma._replace(start=0)
    has_bare_commas = any(len(row.cells) > 1 for row in comma.sample)
    return split(NO_SEPARATOR) if has_bare_commas else comma


def detect(
    path: Path, given: Dialect, header_line: int | None, notes: list[str]
) -> tuple[Dialect, list[str], list[Row]]:
    """The whole dialect, the header's cells, and the first rows from the header on."""
    layout = _best_layout(path, given, header_line)
    dialect, table, first = layout.dialect, layout.table, layout.table[0]
    if len(first.cells) > 1 and all(cell.startswith(" ") for cell in first.cells[1:]):
        dialect = structs.replace(dialect, space_after_separator=True)
        table = _layout(path, dialect, first.line).sample
        first = table[0]
    if layout.start:
        title = next(cell.strip() for cell in layout.sample[0].cells if cell.strip())
        notes.append(
            f"Took line {first.line} as the header, and skipped what is above it, from "
            f"{title[:40]!r} on."
        )
    unsplit = (row for row in table if row.text[0] != '"' and set(row.text) & set(_SEPARATORS))
    if len(first.cells) == 1 and not given.separator and (row := next(unsplit, None)):
        notes.append(f"Read one column, though line {row.line} may have more. {CHOOSE_LAYOUT}")
    if header_line and first.line != header_line:
        raise FileError(f"line {header_line} is empty or inside a row, so it is not the header")
    if given.skipped_rows is not None:
        # As in BigQuery, the last of the rows to skip may be the header, and no later one.
        has_header = first.number == given.skipped_rows and not _is_data(*table)
    else:
        has_header = not _is_data(*table) if header_line is None else header_line > 0
        dialect = structs.replace(dialect, skipped_rows=first.number - (not has_header))
        if not has_header and header_line is None:
            notes.append("The first row looks like data, so the columns are numbered.")
    return dialect, first.cells if has_header else [""] * len(first.cells), table
