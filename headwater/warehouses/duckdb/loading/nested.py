"""JSON and Parquet, whose values can hold others."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from duckdb.sqltypes import DuckDBPyType
from msgspec import json

from headwater.sql import types
from headwater.sql.types import Field, Type
from headwater.warehouses.duckdb.loading import formats
from headwater.warehouses.duckdb.loading.conversions import convert
from headwater.warehouses.duckdb.loading.inference import TypeOverride, first_value, typed
from headwater.warehouses.duckdb.loading.limits import MAX_ROW_BYTES, MAX_STRUCT_KEYS
from headwater.warehouses.duckdb.loading.scratch import (
    FILE,
    FileError,
    Loaded,
    Scratch,
    check_width,
    column_names,
    open_bytes,
    path_list,
    reader_options,
)
from headwater.warehouses.duckdb.translate.limits import MAX_STRUCT_DEPTH
from headwater.warehouses.duckdb.translate.types import duckdb_type, from_duckdb, quote, quote_text

_BOM = b"\xef\xbb\xbf"
# Numbers that FLOAT64 may not hold: those with many digits, and those with a large exponent.
_LONG, _EXTREME = r"[\d.]{16}[\d.eE+-]*", r"\d[eE][+-]?\d{3,}\s*[,}\]]"
# DuckDB parses every JSON number as a double. To keep their digits, numbers are made strings that
# start with this character, which Unicode reserves for a program's own use.
_NUMBER_MARK = "\ufdd0"
_JSON_TYPES = {
    **dict.fromkeys(("BIGINT", "UBIGINT", "HUGEINT"), types.INT64),
    "DOUBLE": types.FLOAT64,
    "BOOLEAN": types.BOOL,
    "JSON": types.JSON,
}


def _struct(sql: str, wanted: Type, values: Sequence[str]) -> str:
    members = (f"{quote(name)} := {v}" for name, v in zip(wanted.field_names, values, strict=True))
    return f"CASE WHEN {sql} IS NOT NULL THEN struct_pack({', '.join(members)}) END"


def _array(sql: str, item: str, value: str, name: str) -> str:
    cause = f"{name} has an array with a null in it, which BigQuery's tables cannot hold. "
    fix = f"Give the column {name.partition('.')[0]} the type JSON."
    checked = f"CASE WHEN {item} IS NULL THEN error({quote_text(cause + fix)}) ELSE {value} END"
    return f"coalesce(list_transform({sql}, lambda {item}: {checked}), [])"


def empty_value(wanted: Type) -> str:
    return f"{'[]' if wanted.kind == 'ARRAY' else 'NULL'}::{duckdb_type(wanted)}"


def _absent(fields: list[Field], keys: list[str]) -> frozenset[str]:
    present = {name.lower() for name in (*keys, *column_names(keys, []))}
    return frozenset(field.name.lower() for field in fields) - present


def _without_bom(work: Scratch, number: int, path: Path) -> Path:
    with open_bytes(path) as file:
        start = file.read(len(_BOM))
        if b"\0" in start or start[:2] in (b"\xff\xfe", b"\xfe\xff"):
            raise FileError("it is not UTF-8 text")
        if start != _BOM:
            return path
        with (work.folder / f"{number}.json").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        return Path(copy.name)


def _json_type(shape: Any, notes: list[str], depth: int = 1) -> Type:
    """The type for a shape that `json_group_structure` found."""
    if isinstance(shape, list):
        is_nested = isinstance(shape[0], list)
        return types.JSON if is_nested else types.array_of(_json_type(shape[0], notes, depth))
    if not isinstance(shape, dict):
        return _JSON_TYPES.get(shape, types.STRING)
    if not 0 < len(shape) <= MAX_STRUCT_KEYS or depth > MAX_STRUCT_DEPTH:
        return types.JSON
    return types.struct_of(*_json_fields(shape, notes, depth + 1))


def _json_fields(shape: dict[str, Any], notes: list[str], depth: int = 1) -> list[Field]:
    names = column_names(list(shape), notes)
    return list(map(Field, names, (_json_type(inner, notes, depth) for inner in shape.values())))


def _keys(shape: dict[str, Any], wanted: Type) -> list[str | None]:
    """For each of a struct's fields, the key in the files that fills it."""
    named = dict(zip(map(str.lower, column_names(list(shape), [])), shape, strict=True))
    return [named.get(f.name.lower(), f.name if f.name in shape else None) for f in wanted.fields]


def _structure(shape: Any, wanted: Type, name: str, ignore_unknown: bool) -> Any:
    """What to ask DuckDB's JSON reader for. Each single value is read as text."""
    if wanted.kind == "JSON":
        return "JSON"
    if wanted.kind == "ARRAY" and isinstance(shape, list):
        return [_structure(shape[0], wanted.element, name, ignore_unknown)]
    if wanted.kind == "STRUCT" and isinstance(shape, dict):
        if len({key.lower() for key in shape}) < len(shape):
            raise FileError(f"some keys of {name or 'its rows'} differ only in letter case")
        keys, prefix = _keys(shape, wanted), f"{name}.".lstrip(".")
        if not ignore_unknown and (unknown := shape.keys() - set(keys)):
            raise FileError(f"it has the field {prefix}{min(unknown)}, which the schema lacks")
        return {
            key: _structure(shape[key], field.type, prefix + field.name, ignore_unknown)
            for field, key in zip(wanted.fields, keys, strict=True)
            if key is not None
        } or {"_": "VARCHAR"}
    if shape != "NULL" and (wanted.kind in ("ARRAY", "STRUCT") or not isinstance(shape, str)):
        raise FileError(f"the values of {name} are not all of type {wanted}")
    return "VARCHAR"


def _text(sql: str, marked: bool) -> str:
    return f"ltrim({sql}, '{_NUMBER_MARK}')" if marked else sql


def _value(sql: str, shape: Any, wanted: Type, name: str, marked: bool, exact: bool) -> str:
    """SQL that gives the type from what `_structure` asked for."""
    if wanted.kind == "JSON":
        unmarked = f"""regexp_replace({sql}, '"{_NUMBER_MARK}([^"]*)"', '\\1', 'g')::JSON"""
        return unmarked if marked else sql
    if shape == "NULL":
        return empty_value(wanted)
    if wanted.kind == "ARRAY":
        item = f"item{name.count('.')}"
        sql = f"[coalesce(j, 'null') FOR j IN {sql}]" if wanted.element.kind == "JSON" else sql
        return _array(sql, item, _value(item, shape[0], wanted.element, name, marked, exact), name)
    if wanted.kind == "STRUCT":
        return _struct(sql, wanted, _members(sql, shape, wanted, f"{name}.", marked, exact))
    return convert(name, _text(sql, marked), wanted, exact)


def _members(
    sql: str, shape: Any, wanted: Type, prefix: str, marked: bool, exact: bool
) -> list[str]:
    return [
        empty_value(field.type)
        if key is None
        else _value(_member(sql, key), shape[key], field.type, prefix + field.name, marked, exact)
        for field, key in zip(wanted.fields, _keys(shape, wanted), strict=True)
    ]


def _member(sql: str, key: str) -> str:
    return f"struct_extract({sql}, {quote_text(key)})"


def read_json(
    work: Scratch,
    paths: Sequence[Path],
    fields: list[Field],
    given: Mapping[str, TypeOverride],
    ignore_unknown: bool = False,
) -> Loaded:
    """One object on each line, or one array of objects."""
    paths = [_without_bom(work, number, path) for number, path in enumerate(paths)]
    options = f"format='auto', maximum_object_size={MAX_ROW_BYTES}, {reader_options(paths)}"
    work.rows(f"CREATE TABLE texts AS FROM read_json_objects({path_list(paths)}, {options})")
    ((described,),) = work.rows("SELECT json_group_structure(json) FROM texts")
    shape = json.decode(described) if described else "NULL"
    if shape == "NULL" and fields:
        shape = {}
    if not isinstance(shape, dict) or not (shape or fields):
        raise FileError("it is empty" if shape == "NULL" else "each of its rows must be an object")
    check_width(0 if fields else len(shape))
    found = fields or _json_fields(shape, work.notes)
    # The project's SQL only settles whether a string is a date.
    strings = {f.name.lower() for f in found if f.type == types.STRING}
    given = {
        name: override for name, override in given.items() if name in strings or not override.reason
    }
    for index, (field, inner) in enumerate(zip(found, shape.values(), strict=False)):
        if wanted := given.get(field.name.lower()):
            as_text = isinstance(inner, str) and wanted.type.kind != "JSON"
            found[index] = Field(field.name, types.STRING if as_text else wanted.type)
    asked = _structure(shape, types.struct_of(*found), "", ignore_unknown)
    structure = quote_text(json.encode(asked).decode())
    ((row_type,),) = work.rows(f"SELECT typeof(from_json('{{}}', {structure}))")
    # Unlike from_json, this reader refuses an object that has a key twice.
    row = f"records=false, columns={{row: {quote_text(row_type)}}}"
    work.rows(f"CREATE TABLE cells AS FROM read_json({path_list(paths)}, {row}, {options})")
    has_long_numbers, marked = _long_numbers(work)
    if marked:
        _read_with_marked_numbers(work, structure)
    work.rows("DROP TABLE texts")
    keys = [] if fields else list(shape)
    for index, key in enumerate(keys if has_long_numbers else ()):
        if (field := found[index]).name.lower() not in given or field.type == types.JSON:
            exact = _exact_type(
                work, "cells", _member("row", key), shape[key], field.type, field.name
            )
            found[index] = Field(field.name, exact)
    values = _members("row", shape, types.struct_of(*found), "", marked, work.is_source)
    dates = [*formats.ISO_DATES, *formats.local_dates(work.options.date_order) * work.is_source]
    for index, (field, key) in enumerate(zip(found, keys, strict=False)):
        wanted = given.get(field.name.lower())
        if field.type == types.STRING and (wanted or shape[key] == "VARCHAR"):
            text, known = _text(_member("row", key), marked), formats.NUMBERS * bool(wanted) + dates
            refined, values[index] = typed(work, field.name, text, known, wanted)
            found[index] = Field(field.name, refined)
        elif shape[key] == "JSON" and not wanted:
            work.notes.append(f"Kept {field.name} as JSON: its values are of different kinds.")
    return Loaded(found, values, "cells", _absent(fields, list(shape)))


def _long_numbers(work: Scratch) -> tuple[bool, bool]:
    """Whether a double would change some number, and whether DuckDB's reader would."""
    if work.rows(f"FROM texts WHERE regexp_matches(json, '{_EXTREME}') LIMIT 1"):
        return True, True
    rows = f"FROM texts WHERE regexp_matches(json, '{_LONG}')"
    numbers = f"regexp_extract_all(json, '{_LONG}')"
    ((count, has_fraction),) = work.rows(
        f"SELECT count(*), bool_or(regexp_matches(n, '[.eE]')) FROM (SELECT unnest({numbers}) AS n "
        f"{rows}) WHERE TRY_CAST(n AS DOUBLE)::VARCHAR IS DISTINCT FROM n"
    )
    return bool(count), bool(has_fraction)


def _read_with_marked_numbers(work: Scratch, structure: str) -> None:
    # The 0 at the end lets the last match pass over the strings after the last number.
    next_number = r"""((?:"(?:[^"\\]|\\.)*"|[^"\d-])*)(-?(?:\d[\d.eE+-]*|Infinity))"""
    marked = f"""regexp_replace(json || ' 0', '{next_number}', '\\1"{_NUMBER_MARK}\\2"', 'g')"""
    row = f"from_json({marked}[:-6], {structure})"
    work.rows(f"CREATE OR REPLACE TABLE cells AS SELECT {row} AS row, {quote(FILE)} FROM texts")


def _exact_type(work: Scratch, source: str, sql: str, shape: Any, found: Type, name: str) -> Type:
    """The type, with each number in it of the first type that keeps all its digits."""
    if found.kind == "ARRAY":
        elements = f"(SELECT unnest({sql}) AS item FROM {source})"
        return types.array_of(_exact_type(work, elements, "item", shape[0], found.element, name))
    if found.kind == "STRUCT":
        members = (
            _exact_type(work, source, _member(sql, key), shape[key], f.type, f"{name}.{f.name}")
            for key, f in zip(shape, found.fields, strict=True)
        )
        return types.struct_of(*map(Field, found.field_names, members))
    if found == types.JSON:
        numbers = f"""regexp_extract_all({sql}, '"{_NUMBER_MARK}([^"]*)"', 1)"""
        fits = " OR ".join(form.fits("cell") for form in formats.NUMBERS[:2])
        if odd := first_value(
            work, "n", f"NOT ({fits})", f"(SELECT unnest({numbers}) n FROM {source})"
        ):
            work.notes.append(f"{name} is JSON, in which queries round {odd} to a FLOAT64.")
    if found not in (types.INT64, types.FLOAT64):
        return found
    for form in formats.NUMBERS:
        if not (odd := first_value(work, _text(sql, True), f"NOT {form.fits('cell')}", source)):
            return form.type
    work.notes.append(f"Kept {name} as text: {odd} has too many digits.")
    return types.STRING


def _from_parquet(sql: str, stored: DuckDBPyType, name: str) -> tuple[Type, str]:
    children: list[Any] = stored.children if stored.id in ("list", "struct", "decimal") else []
    if stored.id in ("list", "map"):
        item = f"item{len(sql)}"
        if stored.id == "map":
            sql, pair = f"map_entries({sql})", dict(stored.children)
            children = [("", DuckDBPyType(f"STRUCT(key {pair['key']}, value {pair['value']})"))]
        element, value = _from_parquet(item, children[0][1], name)
        if element.kind == "ARRAY":
            raise FileError(f"{name} is an array of arrays, which BigQuery SQL cannot hold")
        return types.array_of(element), _array(sql, item, value, name)
    if stored.id == "struct":
        members = [
            _from_parquet(_member(sql, key), inner, f"{name}.{key}") for key, inner in children
        ]
        found = types.struct_of(
            *(Field(c[0], m[0]) for c, m in zip(children, members, strict=True))
        )
        return found, _struct(sql, found, [value for _, value in members])
    if stored.id == "decimal" and (children[1][1] > 9 or children[0][1] - children[1][1] > 29):
        return types.BIGNUMERIC, convert(name, f"{sql}::VARCHAR", types.BIGNUMERIC)
    if stored.id.endswith("_ns"):
        found = types.TIME if stored.id == "time_ns" else types.TIMESTAMP
        has_more = (
            f"regexp_matches({sql}::VARCHAR, '{formats.NANOSECONDS}')"
            if found == types.TIME
            else f"epoch_ns({sql}) % 1000 <> 0"
        )
        cause = f"{name} has nanoseconds, but times hold microseconds. Give it the type STRING."
        return found, f"if({has_more}, error({quote_text(cause)}), {sql}::{duckdb_type(found)})"
    found = from_duckdb(stored)
    # BigQuery takes Parquet's timestamps as UTC, whether or not they say so.
    found = types.TIMESTAMP if found == types.DATETIME else found
    value = f"{sql}::{duckdb_type(found)}"
    if found in (types.DATE, types.TIMESTAMP):
        cause = f"{name} has a date outside the years 1 to 9999. Give it the type STRING."
        is_outside = f"{value} < '0001-01-01' OR {value} >= '10000-01-01'"
        value = f"if({is_outside}, error({quote_text(cause)}), {value})"
    return found, value


def _recast(name: str, value: str, found: Type, wanted: Type, exact: bool) -> str:
    cast = f"({value})::{duckdb_type(wanted)}"
    cause = quote_text(f"{name} is {found} in the file, and {wanted} would change its values.")
    is_changed = f"TRY_CAST({cast} AS {duckdb_type(found)}) IS DISTINCT FROM ({value})"
    return f"if({is_changed}, error({cause}), {cast})" if exact else cast


def read_parquet(
    work: Scratch, paths: Sequence[Path], fields: list[Field], given: Mapping[str, TypeOverride]
) -> Loaded:
    options = f"hive_partitioning=false, union_by_name=true, filename={quote_text(FILE)}"
    source = f"read_parquet({path_list(paths)}, {options})"
    *described, _ = work.connection.execute(f"FROM {source} LIMIT 0").description
    names = column_names([column[0] for column in described], work.notes)
    columns = {name.lower(): column for name, column in zip(names, described, strict=True)}
    loaded = Loaded([], [], source, _absent(fields, names))
    if any(override.format for override in given.values()):
        raise FileError("the types of a Parquet file's columns take no format")
    chosen = {name: override.type for name, override in given.items()}
    chosen |= {field.name.lower(): field.type for field in fields}
    for name in [field.name for field in fields] or names:
        wanted = chosen.get(name.lower())
        if not (column := columns.get(name.lower())):
            assert wanted
            found, value = wanted, empty_value(wanted)
        else:
            found, value = _from_parquet(quote(column[0]), column[1], name)
        if wanted and (wanted.plain != found or wanted.parameters):
            nested = wanted.kind in ("ARRAY", "STRUCT")
            text = f"{quote(column[0]) if column else value}::VARCHAR"
            text = (
                f"to_json({quote(column[0])})::VARCHAR"
                if column and wanted.kind == "JSON" and found.kind in ("ARRAY", "STRUCT")
                else text
            )
            if nested:
                value = _recast(name, value, found, wanted, work.is_source)
            else:
                value = convert(name, text, wanted, work.is_source)
        loaded.fields.append(Field(name, wanted or found))
        loaded.values.append(value)
    return loaded
