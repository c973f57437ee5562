"""Reading text as a type that a schema or a user named."""

from headwater.sql.types import STRING, Type
from headwater.warehouses.duckdb.loading.formats import ISO_DATES, NANOSECONDS, YEAR
from headwater.warehouses.duckdb.loading.scratch import FileError
from headwater.warehouses.duckdb.results.scalars import scalar_sql
from headwater.warehouses.duckdb.translate.casts import without_exponent
from headwater.warehouses.duckdb.translate.types import duckdb_type, quote_text


def _if_matches(pattern: str, conversion: str) -> str:
    return f"CASE WHEN regexp_full_match($, '{pattern}') THEN {conversion} END"


_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# The places after the point that a number needs.
_PLACES = (
    r"strlen(rtrim(regexp_extract($, '\.(\d*)', 1), '0')) "
    r"- coalesce(TRY_CAST(regexp_extract($, '[eE](.*)', 1) AS DOUBLE), 0)"
)
_ANY_DAY = rf"{YEAR}[/-]\d\d?[/-]\d\d?"
# Seconds since 1970. Not a day such as 20240131, nor milliseconds, which would pass the year 9999.
_FROM_SECONDS = (
    r"CASE WHEN NOT regexp_full_match($, '(19|20)\d{6}') "
    "AND $::DOUBLE BETWEEN -62135596800 AND 253402300799 THEN to_timestamp($::DOUBLE) END"
)
# DuckDB would round away digits, drop the time of a date, and put 01/02/03 in the year 1.
_CONVERSIONS = {
    "INT64": _if_matches(r"[+-]?\d+(\.0+)?", "TRY_CAST(split_part($, '.', 1) AS BIGINT)"),
    "FLOAT64": _if_matches(rf"{_DECIMAL}|[+-]?(?i:inf(inity)?|nan)", "TRY_CAST($ AS DOUBLE)"),
    "NUMERIC": _if_matches(
        _DECIMAL,
        f"CASE WHEN strlen($) < 11 AND NOT contains(lower($), 'e') OR {_PLACES} <= 9 "
        f"THEN TRY_CAST({without_exponent('$')} AS DECIMAL(38,9)) END",
    ),
    "DATE": _if_matches(rf"{YEAR}-\d\d?-\d\d?", "TRY_CAST($ AS DATE)"),
    "TIME": _if_matches(r"([01]?\d|2[0-3]):[\d:.]+", "TRY_CAST($ AS TIME)"),
    "DATETIME": _if_matches(rf"{_ANY_DAY}([T ][\d:.]+)?", "TRY_CAST($ AS TIMESTAMP)"),
    "TIMESTAMP": f"coalesce({_if_matches(_DECIMAL, f'TRY({_FROM_SECONDS})')}, "
    f"{_if_matches(_ANY_DAY + '.*', ISO_DATES[2].conversion)})",
    "BYTES": "TRY(from_base64($))",
}


def convert(name: str, text: str, wanted: Type, exact: bool = False) -> str:
    """SQL that reads text as a type that the user named, and fails on a value that does not fit.

    A scale rounds, as in BigQuery's LOAD DATA, unless `exact`.
    """
    if wanted.kind in ("ARRAY", "STRUCT"):
        raise FileError(f"text cannot fill {name}, which is of type {wanted}")
    if exact and (wanted.kind == "BIGNUMERIC" or (wanted.kind == "NUMERIC" and wanted.parameters)):
        scale = (*wanted.parameters, 0)[1] if wanted.parameters else 38
        fitting = f"if({_PLACES} <= {scale}, $, NULL)".replace("$", text)
        text = or_error(name, text, fitting, str(wanted))
    if wanted.parameters:
        return scalar_sql("value", convert(name, text, wanted.plain), wanted.plain, wanted)
    if wanted.kind == "STRING":
        return text
    if wanted.kind in ("BIGNUMERIC", "INTERVAL", "RANGE"):
        return scalar_sql(f"CAST(value AS {wanted.plain})", f"nullif(trim({text}), '')", STRING)
    conversion = _CONVERSIONS.get(wanted.kind, f"TRY_CAST($ AS {duckdb_type(wanted)})")
    return or_error(name, text, conversion.replace("$", f"trim({text})"), str(wanted))


def or_error(name: str, text: str, value: str, wanted: str) -> str:
    if "TIME" in wanted:
        value = f"CASE WHEN NOT regexp_matches({text}, '{NANOSECONDS}') THEN {value} END"
    cause = quote_text(f"column {name} is {wanted}, but has the value ")
    message = f"{cause} || left({text}, 60) || '. Correct it, or give the column another type.'"
    return f"CASE WHEN trim({text}) <> '' THEN coalesce({value}, error({message})) END"
