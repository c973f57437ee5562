"""A table's version. A write keeps it only where the rows are proved to be the same.

A small table's version is a cryptographic digest of its rows. For a large table that would double
the cost of a build, so each write gets a random version, which `same_rows` can undo.
A few edits to a very large table must not cost a read of it, so only rows like them are compared.
"""

import os
import re
from types import SimpleNamespace
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType
from msgspec import structs

from headwater.warehouses.duckdb.storage.catalog import Entry, StoredColumn, digest
from headwater.warehouses.duckdb.storage.contents import reading
from headwater.warehouses.duckdb.translate.types import quote, quote_text

_SMALL_ROWS, _SMALL_BYTES = 4096, 8 << 20
# Above this many rows, edits to less than a tenth of them do not pay for a read of all.
LARGE_ROWS, _FEW_EDITS = 100_000, 0.1
_RANDOM = "write-"
# A user's macro may have the name of a built-in function.
_BUILT_IN = "system.main"
# Two values of these types are the same exactly when their sort keys are.
_EXACT = re.compile(
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BLOB|BOOLEAN|DATE|TIME|TIMESTAMP[\w ]*|UUID"
    r"|DECIMAL\(\d+,\d+\)"
)
# These also need their text, since 0.0 sorts as -0.0 does, and 'a' may sort as 'A' does.
_EXACT_WITH_TEXT = re.compile(
    rf"{_EXACT.pattern}|VARCHAR|JSON|DOUBLE|FLOAT|INTERVAL|BIT|BIGNUM|TIME[\w ]*|ENUM\(.*\)"
)


class Edits(NamedTuple):
    """All that a script has done to a table, where that is DML alone."""

    # The table after the last of them.
    entry: Entry
    rows: int
    # Whether one changed rows where they stand. The others only delete and append.
    updates: bool

    def are_few(self, old: Entry) -> bool:
        return (old.rows or 0) > max(LARGE_ROWS, self.rows / _FEW_EDITS)


def with_version(connection: DuckDBPyConnection, entry: Entry) -> Entry:
    """The entry with a version and a row count, for the rows that the connection sees."""
    rows = entry.rows
    if rows is None:
        ((rows,),) = connection.execute(f"SELECT {_BUILT_IN}.count(*) FROM {entry.sql}").fetchall()
    key = _row_key(connection, entry) if rows <= _SMALL_ROWS else ""
    keys = _keys_if_small(connection, f"SELECT {key} FROM {entry.sql}") if key else None
    if keys and not _order_counts(entry):
        keys.sort()
    version = random_version() if keys is None else digest(_shape(entry), keys)
    return structs.replace(entry, version=version, rows=rows)


def random_version() -> str:
    return _RANDOM + os.urandom(12).hex()


def may_be_same(old: Entry, new: Entry) -> bool:
    """Whether only `same_rows` can tell if a write changed the table."""
    comparable = bool(old.version) and old.in_file and new.version.startswith(_RANDOM)
    return comparable and (old.rows, _shape(old)) == (new.rows, _shape(new))


def _order_counts(entry: Entry) -> bool:
    """DuckDB's own SQL keeps the order of rows, for LIMIT, `OVER ()`, `first` and the like."""
    return entry.origin == "source" or any(column.native for column in entry.columns)


def around_edits(before: DuckDBPyConnection, after: DuckDBPyConnection, edits: Edits) -> str:
    """A condition that every appended row meets.

    The rows that fail it can only have become fewer. So where the count is as it was, the table
    is the same if the rows that meet it are.
    """
    entry = edits.entry
    columns = [c for c in entry.columns if _EXACT.fullmatch(c.storage)]
    if not columns or any(c.name.lower() == "rowid" for c in entry.columns):
        return "TRUE"
    if _order_counts(entry):
        tail = f"SELECT rowid FROM {entry.sql} ORDER BY rowid DESC LIMIT 1 OFFSET {edits.rows}"
        return f"rowid > {before.execute(tail).fetchall()[0][0]}"
    ((last,),) = before.execute(f"SELECT {_BUILT_IN}.max(rowid) FROM {entry.sql}").fetchall()
    bounds = ", ".join(
        f"CASE WHEN {_BUILT_IN}.count({name}) = {_BUILT_IN}.count(*) "
        f"THEN [{_BUILT_IN}.min({name}), {_BUILT_IN}.max({name})]::VARCHAR[] END"
        for name in (quote(column.name) for column in columns)
    )
    (found,) = after.execute(f"SELECT {bounds} FROM {entry.sql} WHERE rowid > {last}").fetchall()
    tests = [
        f"{quote(column.name)} BETWEEN {quote_text(ends[0])} AND {quote_text(ends[1])}"
        for column, ends in zip(columns, found, strict=True)
        if ends and None not in ends
    ]
    return " AND ".join(tests) or "TRUE"


def same_rows(
    before: DuckDBPyConnection, old: Entry, after: DuckDBPyConnection, new: Entry, where: str
) -> bool:
    """Compares every value. `before` still sees the rows that `after` has replaced."""
    if not (key := _row_key(after, new)):
        return False
    old_rows, new_rows = (f"FROM {entry.sql} WHERE {where}" for entry in (old, new))
    old_keys, new_keys = (f"SELECT {key} AS key {rows}" for rows in (old_rows, new_rows))

    def finds_nothing(query: str) -> bool:
        stream = SimpleNamespace(__arrow_c_stream__=before.sql(old_keys).__arrow_c_stream__)
        with reading(after, stream) as name:
            tables = f"WITH old AS (FROM {name}), new AS ({new_keys})"
            return not after.execute(f"{tables} {query} LIMIT 1").fetchall()

    if finds_nothing("FROM old POSITIONAL JOIN new WHERE old.key IS DISTINCT FROM new.key"):
        return True
    if _order_counts(new):
        return False
    # The rows may be in another order. Unequal checksums rule that out cheaply.
    hashes = f"{_BUILT_IN}.hash({_BUILT_IN}.hash(*COLUMNS(*)))"
    sums = [
        side.execute(f"SELECT {_BUILT_IN}.count(*), {_BUILT_IN}.sum({hashes}) {rows}").fetchall()
        for side, rows in ((before, old_rows), (after, new_rows))
    ]
    return sums[0] == sums[1] and finds_nothing("FROM old EXCEPT ALL FROM new")


def _keys_if_small(connection: DuckDBPyConnection, query: str) -> list[bytes] | None:
    cursor = connection.execute(query)
    keys: list[bytes] = []
    while batch := cursor.fetchmany(1024):
        keys += [key for (key,) in batch]
        if sum(map(len, keys)) > _SMALL_BYTES:
            return None
    return keys


def _shape(entry: Entry) -> list[object]:
    collations = entry.native_columns if "COLLATE" in entry.native_columns else ""
    return [collations, *((column.name, column.type, column.native) for column in entry.columns)]


def _row_key(connection: DuckDBPyConnection, entry: Entry) -> str:
    """SQL for bytes that only equal rows share. Empty if a type has no such form, as VARIANT."""
    parts = [_key_parts(connection, column) for column in entry.columns]
    arguments = ", ".join(f"{part}, 'ASC NULLS LAST'" for column in parts for part in column)
    # Without the constant text, DuckDB would give a short key as a number.
    return f"{_BUILT_IN}.create_sort_key({arguments}, '', 'ASC NULLS LAST')" if all(parts) else ""


def _key_parts(connection: DuckDBPyConnection, column: StoredColumn) -> list[str]:
    name, storage = quote(column.name), column.storage
    text = f"{_BUILT_IN}.encode({name}::VARCHAR)"
    if _EXACT.fullmatch(storage):
        return [name]
    if storage in ("VARCHAR", "JSON"):
        return [text]
    if storage in ("DOUBLE", "FLOAT"):
        return [name, f"{_BUILT_IN}.signbit({name})"]
    try:
        return [name, text] if _is_comparable(connection.sqltype(storage)) else []
    except duckdb.Error:
        return []


def _is_comparable(found: DuckDBPyType) -> bool:
    if found.id in ("list", "array", "struct", "map", "union"):
        return all(_is_comparable(t) for _, t in found.children if isinstance(t, DuckDBPyType))
    return bool(_EXACT_WITH_TEXT.fullmatch(str(found)))
