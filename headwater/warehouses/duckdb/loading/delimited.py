"""Reads CSV and other delimited text into the table `cells`, and gives its columns types."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, takewhile
from pathlib import Path

import duckdb
from msgspec import structs

from headwater.common.wording import counted
from headwater.sql.types import STRING, Field
from headwater.warehouses.csv_text import (
    FORMULA_START,
    has_special_character,
    in_quotes,
    needs_quotes,
    quotes_tell_nothing,
)
from headwater.warehouses.duckdb.loading import formats, layout, report_rows
from headwater.warehouses.duckdb.loading.conversions import convert
from headwater.warehouses.duckdb.loading.inference import TypeOverride, first_value, typed
from headwater.warehouses.duckdb.loading.layout import Dialect, Row, filled
from headwater.warehouses.duckdb.loading.limits import MAX_ROW_BYTES
from headwater.warehouses.duckdb.loading.scratch import (
    FILE,
    FileError,
    Loaded,
    Scratch,
    check_width,
    column_names,
    has_text,
    path_list,
    reader_options,
)
from headwater.warehouses.duckdb.translate.types import quote, quote_text


def _read_csv(paths: Sequence[Path], dialect: Dialect, width: int) -> str:
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({path_list(paths)}, auto_detect=false, header=false, columns={{{columns}}}, "
        f"skip={dialect.skipped_rows}, delim={quote_text(dialect.separator)}, "
        f"quote={quote_text(dialect.quote)}, escape={quote_text(dialect.quote)}, "
        f"encoding='{dialect.encoding}', nullstr={quote_text(dialect.null)}, "
        f"allow_quoted_nulls={not dialect.quoted_empty}, null_padding={dialect.allow_short_rows}, "
        f"parallel={not dialect.allow_short_rows}, strict_mode={not dialect.allow_long_rows}, "
        f"max_line_size={MAX_ROW_BYTES}, buffer_size={MAX_ROW_BYTES}, {reader_options(paths)})"
    )


def _clean_lines(work: Scratch, path: Path, dialect: Dialect, width: int) -> Iterator[str]:
    """The rows of data as standard CSV of the right width, without line ends."""
    rows = layout.rows(path, dialect, strict=True)
    for row in dropwhile(lambda row: row.number <= (dialect.skipped_rows or 0), rows):
        count = len(row.cells)
        if count != width > 1 and not filled(row.cells):
            continue
        is_short = 0 < count < width and not dialect.allow_short_rows
        if is_short or (
            count > width and filled(row.cells[width:]) and not dialect.allow_long_rows
        ):
            fix = f", or skip that line (--skip-lines {row.line})" * work.is_source
            raise FileError(
                f"line {row.line} has {counted(count, 'value')} where {width} are expected: "
                f"{row.text.strip()[:40]!r}. Correct it{fix}."
            )
        cells = ["" if cell == dialect.null else in_quotes(cell) for cell in row.cells]
        if dialect.quoted_empty and in_quotes(dialect.null) in row.text:
            triples = zip(cells, row.cells, row.quoted(dialect), strict=True)
            cells = [in_quotes(cell) if quoted else text for text, cell, quoted in triples]
        yield ",".join(cells[:width] + [""] * (width - count))


def _read_cells(work: Scratch, paths: Sequence[Path], dialect: Dialect, width: int) -> None:
    """Makes the table `cells`, of text in columns c0, c1…

    DuckDB's reader is quick, but takes no mixed line ends or lines of spaces, and names no cause.
    What it refuses goes through Python's reader into a clean copy.
    """
    top = takewhile(
        lambda r: r.number <= (dialect.skipped_rows or 0), layout.rows(paths[0], dialect)
    )
    has_long_rows = any("\n" in cell or "\r" in cell for row in top for cell in row.cells)
    if not (has_long_rows or dialect.space_after_separator or dialect.skipped_lines):
        try:
            work.rows(f"CREATE TABLE cells AS FROM {_read_csv(paths, dialect, width)}")
            return
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            pass
    copy = work.folder / "clean.csv"
    with copy.open("w", encoding="utf-8", newline="") as file:
        # DuckDB goes by the first line end that it meets, even one in quotes.
        file.write("start\r\n")
        for number, path in enumerate(paths):
            try:
                lines = _clean_lines(work, path, dialect, width)
                file.writelines(f"{line},{number}\r\n" for line in lines)
            except FileError as error:
                raise FileError(f"in {path.name}, {error}" if paths[1:] else str(error)) from None
    clean = _read_csv([copy], Dialect(",", skipped_rows=1, quoted_empty=True), width + 1)
    source = f"[{', '.join(quote_text(str(path)) for path in paths)}][c{width}::INT + 1]"
    columns = f"* EXCLUDE (c{width}) REPLACE ({source} AS {quote(FILE)})"
    work.rows(f"CREATE TABLE cells AS SELECT {columns} FROM {clean}")


def read_typed(work: Scratch, paths: Sequence[Path], given: Dialect, fields: list[Field]) -> Loaded:
    """With the columns that a schema gives, by position."""
    dialect = structs.replace(
        given,
        separator=given.separator or ",",
        skipped_rows=given.skipped_rows or 0,
        quoted_empty=True,
    )
    _read_cells(work, paths, dialect, len(fields))
    values = [convert(field.name, f"c{i}", field.type) for i, field in enumerate(fields)]
    return Loaded(fields, values, "cells")


def read(
    work: Scratch, paths: Sequence[Path], given: Dialect, overrides: Mapping[str, TypeOverride]
) -> Loaded:
    """With the names in the header, and the types that are given or that all values fit."""
    dialect, header, table = layout.detect(paths[0], given, work.options.header_line, work.notes)
    check_width(len(header))
    body = table[1:] if any(header) else table
    if any(header):
        _check_same_header(paths, dialect, table[0])
    while any(header) and not header[-1].strip() and all(len(r.cells) < len(header) for r in body):
        header = header[:-1]
    text_columns = _quoted_columns(dialect, header, table)
    quotes_mark_text = work.is_source and dialect.separator == "," and text_columns is not None
    text_columns = text_columns if quotes_mark_text and text_columns else set()
    quoted_empty = quotes_mark_text or (work.is_source and len(header) == 1)
    _read_cells(work, paths, structs.replace(dialect, quoted_empty=quoted_empty), len(header))
    cells = [f"c{index}" for index in range(len(header))]

    def is_text(value: str) -> bool:
        return quotes_mark_text and has_text(paths[0], in_quotes(value))

    if work.is_source and not work.options.keep_rows:
        report_rows.check_first_row(body, text_columns)
        report_rows.drop_empty_rows(work, cells)
        report_rows.drop_repeated_headers(work, header, is_text)
        report_rows.drop_total(work, cells, layout.rows(paths[0], dialect), is_text)
    known = formats.STANDARD
    if work.is_source:
        known = formats.known(work.options, dialect.separator, [row.cells for row in body])
    if quoted_empty:
        # A row of NULLs is written with "" in each cell, or it would pass for an empty row.
        is_null_row = " AND ".join(f"{cell} = ''" for cell in cells)
        work.rows(f"UPDATE cells SET {', '.join(f'{c} = NULL' for c in cells)} WHERE {is_null_row}")
    (counts,) = work.rows(f"SELECT {', '.join(f'count({cell})' for cell in cells)} FROM cells")
    kept = [index for index, name in enumerate(header) if name.strip() or counts[index]]
    names = column_names([header[index] for index in kept], work.notes if any(header) else [])
    has_apostrophes = quotes_mark_text and has_text(paths[0], "\"'")
    loaded = Loaded([], [], "cells")
    for name, index in zip(names, kept, strict=True):
        as_text = TypeOverride(STRING, reason="it is in quotes") if index in text_columns else None
        found, value = typed(work, name, cells[index], known, overrides.get(name.lower(), as_text))
        if has_apostrophes and found == STRING:
            value = _without_apostrophes(work, paths[0], name, value)
        loaded.fields.append(Field(name, found))
        loaded.values.append(value)
    return loaded


def _check_same_header(paths: Sequence[Path], dialect: Dialect, header: Row) -> None:
    """Columns go by position, so another header would put values under the wrong names."""
    names = [cell.strip().lower() for cell in header.cells]
    for path in paths[1:]:
        row = next((row for row in layout.rows(path, dialect) if row.number == header.number), None)
        if row and row.cells and [cell.strip().lower() for cell in row.cells] != names:
            raise FileError(f"the header of {path.name} is not that of {paths[0].name}")


def _quoted_columns(dialect: Dialect, header: list[str], table: list[Row]) -> set[int] | None:
    """The columns that quotes mark as text. None if the file has quotes where ours would not."""
    marked, bare = set(), set()
    for row in table:
        is_header = row is table[0] and any(header)
        for index, (name, cell, quoted) in enumerate(
            zip(header, row.cells, row.quoted(dialect), strict=False)
        ):
            if quoted and not has_special_character(cell):
                below = (
                    other.cells[index] for other in table[1:] if any(other.cells[index : index + 1])
                )
                if not (quotes_tell_nothing(below) if is_header else needs_quotes(cell, name)):
                    return None
                marked |= {index} if cell else set()
            elif cell and not quoted and not is_header and needs_quotes(cell, name):
                bare.add(index)
    return marked - bare


def _without_apostrophes(work: Scratch, path: Path, name: str, text: str) -> str:
    """Takes away the apostrophes that our own CSV has before formulas."""
    # The white space is all that Python counts as such, which is more than \s is here.
    pattern = quote_text(rf"^'({FORMULA_START}|'*[\s\v\pZ\x1c-\x1f\x85]*$)")
    example = first_value(
        work, text, f"starts_with(cell, '''') AND regexp_matches(cell, {pattern})"
    )
    if example is None or not has_text(path, in_quotes(example)[:-1]):
        return text
    work.notes.append(f"Took away the apostrophe before values of {name} such as {example!r}.")
    return f"regexp_replace({text}, {pattern}, '\\1')"
