"""The rows of a saved report that are not data: empty rows, repeated headers, units and totals.

A row is skipped, with a note, only where nothing suggests that it is data. Otherwise the user
decides. Each function works on the table `cells`.
"""

import re
from collections.abc import Callable, Iterable

from headwater.common.wording import counted
from headwater.warehouses.csv_text import TOTAL_LABEL
from headwater.warehouses.duckdb.loading.layout import Row, kind_of, typed_columns
from headwater.warehouses.duckdb.loading.scratch import FileError, Scratch
from headwater.warehouses.duckdb.translate.types import quote_text

_MENTIONS_TOTAL = rf"\s*({TOTAL_LABEL}|(?i:.+ (sub)?total:?|(sub)?total:? .+))\s*"
_CURRENCIES = " \u00a0\u202f$€£¥"


def _shown(cells: list[str]) -> str:
    return repr(", ".join(filter(None, map(str.strip, cells)))[:60])


def _refuse(rows: list[Row], what: str) -> FileError:
    lines = ",".join(str(row.line) for row in rows)
    return FileError(
        f"line {rows[0].line}, {_shown(rows[0].cells)}, {what}. Either skip such lines "
        f"(--skip-lines {lines}) or keep every row (--keep-rows)."
    )


def _delete(work: Scratch, condition: str, what: str) -> None:
    if count := work.rows(f"DELETE FROM cells WHERE {condition}")[0][0]:
        work.notes.append(f"Skipped {counted(count, 'row')} {what}.")


def drop_empty_rows(work: Scratch, cells: list[str]) -> None:
    """A row with "" in each cell is not empty: that is how a row of NULLs is written."""
    is_null_row = " AND ".join(f"{cell} IS NOT DISTINCT FROM ''" for cell in cells)
    is_empty = f"regexp_full_match(concat({', '.join(cells)}), '\\s*') AND NOT ({is_null_row})"
    if len(cells) == 1:
        # In one column, an empty line above other rows is how many programs write NULL.
        is_empty = f"rowid > (SELECT coalesce(max(rowid), -1) FROM cells WHERE NOT ({is_empty}))"
    _delete(work, is_empty, "without values")
    if len(cells) == 1 and work.rows("FROM cells WHERE c0 IS NULL LIMIT 1"):
        work.notes.append("Read the empty lines between rows as NULL.")


def drop_repeated_headers(work: Scratch, header: list[str], is_text: Callable[[str], bool]) -> None:
    """Files that were joined end to end, and paged reports, have them."""
    same = [f"c{i} = {quote_text(name)}" for i, name in enumerate(header) if name.strip()]
    if (
        same[1:]
        and work.rows(f"FROM cells WHERE {' AND '.join(same)} LIMIT 1")
        and not is_text(header[0])
    ):
        _delete(work, " AND ".join(same), "equal to the header")


def check_first_row(body: list[Row], text_columns: set[int]) -> None:
    typed = typed_columns(body[1:]).keys() - text_columns
    kinds = [{kind_of(c) for i, c in enumerate(row.cells) if i in typed} for row in body]
    only_words = len(typed) > 1 and kinds[0] - {"missing"} == {"text"}
    if only_words and not any("text" in below for below in kinds[1:]):
        raise _refuse(body[:1], "has words above numbers, so it may be units or a second header")


def _has_only_amounts(cells: Iterable[str]) -> bool:
    kinds = {kind_of(cell.strip(_CURRENCIES + "%−")) for cell in cells} - {"missing"}
    return bool(kinds) and kinds <= {"number", "year"}


def drop_total(
    work: Scratch, cells: list[str], rows: Iterable[Row], is_text: Callable[[str], bool]
) -> None:
    """Skips the one row that has only a label such as Total and amounts that sum the others."""
    mentions = f"regexp_full_match(coalesce({', '.join(cells)}), {quote_text(_MENTIONS_TOTAL)})"
    is_unlabelled = "c0 IS NULL AND rowid = (SELECT max(rowid) FROM cells)"
    select = f"SELECT rowid, {', '.join(cells)} FROM cells WHERE"
    totals, possible_totals = {}, []
    for position, *values in work.rows(f"{select} {mentions} OR {is_unlabelled} LIMIT 200"):
        row = [value or "" for value in values]
        label, *others = list(filter(None, row)) or [""]
        if re.fullmatch(TOTAL_LABEL, label.strip()) and _has_only_amounts(others):
            totals[position] = row
        elif _has_only_amounts(others or [label]) and (row[0] or any(_sums(work, position, row))):
            possible_totals.append(row)
    if possible_totals:
        work.notes.append(
            f"Kept {_shown(possible_totals[0])}. If it is a total, skip it (--skip-lines)."
        )
    for position, row in list(totals.items())[:1]:
        if is_text(next(filter(None, row))):
            return
        lines = (each for each in rows if each.cells[: len(cells)] in totals.values())
        if len(totals) > 1 or not all(_sums(work, position, row)):
            raise _refuse(list(lines), "looks like a total, but is no sum of all the other rows")
        if work.rows(f"FROM cells SELECT 1 HAVING {position} NOT IN (min(rowid), max(rowid))"):
            raise _refuse(list(lines), "sums the other rows, but stands among them")
        _delete(work, f"rowid = {position}", f"that sums the others, {_shown(row)}")


def _sums(work: Scratch, position: int, row: list[str]) -> tuple[bool, ...]:
    """For each of its amounts, whether it is the sum of the rest of its column."""
    # A report rounds each amount that it shows, and sums them unrounded.
    slack = "0.00501 * least(count(*) - 1, 10)"

    def is_sum(index: int, marks: str) -> str:
        number = f"TRY_CAST(translate(c{index}, '{marks}{_CURRENCIES}', '.-') AS DOUBLE)"
        return f"abs(sum(if(rowid = {position}, -1, 1) * {number})) <= {slack}"

    tests = (
        f"count(*) > 2 AND ({is_sum(index, '.−,')} OR {is_sum(index, ',−.')})"
        for index, cell in enumerate(row)
        if _has_only_amounts([cell])
    )
    return tuple(map(bool, work.rows(f"SELECT {', '.join(tests)} FROM cells")[0]))
