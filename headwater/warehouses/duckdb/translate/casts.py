"""CAST and SAFE_CAST."""

from collections.abc import Callable, Sequence

from headwater.sql.coercion import supertype
from headwater.sql.literals import (
    DATE_TEXT,
    DATETIME_TEXT,
    NUMBER_TEXT,
    OFFSET_TEXT,
    TIME_TEXT,
    TIMESTAMP_TEXT,
)
from headwater.sql.types import STRING, Type
from headwater.warehouses.duckdb.translate import literals
from headwater.warehouses.duckdb.translate.context import Value
from headwater.warehouses.duckdb.translate.errors import unsupported
from headwater.warehouses.duckdb.translate.sql import each, fail, fill, let, repack
from headwater.warehouses.duckdb.translate.types import RANGE_END, RANGE_START, SCALED, duckdb_type
from headwater.warehouses.duckdb.translate.zones import from_civil, to_civil
from headwater.warehouses.interface import WarehouseError


def _matching(pattern: str, sql: str) -> str:
    return f"CASE WHEN regexp_full_match($1, '{pattern}') THEN {sql} END"


def _civil_from_text(text: str, leap_fraction: str = "") -> str:
    """A leap second counts as the first of the next minute. Only a TIMESTAMP keeps its fraction."""
    earlier = rf"regexp_replace(upper($1), ':60(\.\d+)?$', ':59{leap_fraction}')"
    leap = f"TRY_CAST({earlier} AS TIMESTAMP) + INTERVAL 1 SECOND"
    return fill(f"coalesce(TRY_CAST(upper($1) AS TIMESTAMP), {leap})", text)


def _timestamp_from_text() -> str:
    whole = f"'^{TIMESTAMP_TEXT}$'"
    zone = f"regexp_replace(regexp_replace($1, {whole}, '\\2\\3'), '^[Zz]?$', 'UTC')"
    civil = _civil_from_text(f"regexp_extract($1, {whole}, 1)", r"\1")
    known = (
        f"CASE WHEN regexp_full_match(zone, '{OFFSET_TEXT}|UTC') "
        f"THEN TRUE ELSE headwater_is_zone(zone) END"
    )
    zoned = (
        f"invoke(lambda zone: CASE WHEN {known} "
        f"THEN {from_civil(civil, Value('zone', STRING))} END, {zone})"
    )
    in_utc = (
        r"[12]\d{3}-\d\d-\d\d([ T]([01]\d|2[0-3]):\d\d:[0-5]\d(\.\d{1,6})?(Z|\+00(:00)?| UTC)?)?"
    )
    return (
        f"CASE WHEN regexp_full_match($1, '{in_utc}') "
        f"THEN {from_civil('TRY_CAST($1 AS TIMESTAMP)')} "
        f"WHEN regexp_full_match($1, '{TIMESTAMP_TEXT}') AND $1 NOT LIKE '0000%' THEN {zoned} END"
    )


def _bignumeric(digits: str) -> str:
    return (
        f"invoke(lambda d: CASE WHEN d IS NOT NULL "
        f"THEN struct_pack({SCALED} := CAST(d AS BIGNUM)) END, {digits})"
    )


def without_exponent(number: str) -> str:
    """The same number's text, as far as a NUMERIC can tell. DuckDB drops digits before an `e`."""
    parts = (
        rf"regexp_extract({number}, '([+-]?)(\d*)\.?(\d*)[eE]([+-]?\d+)', "
        "['sign', 'whole', 'fraction', 'exponent'])"
    )
    digits = "ltrim(n['whole'] || n['fraction'], '0')"
    places = f"strlen({digits}) - strlen(n['fraction']) + CAST(n['exponent'] AS DOUBLE)"
    moved = (
        f"n['sign'] || '0' || rpad({digits}, greatest(point, 0), '0') || '.' "
        f"|| repeat('0', -point) || substr({digits}, greatest(point, 0) + 1)"
    )
    point = f"CAST(least(greatest({places}, -10), 30) AS INT)"
    return (
        f"CASE WHEN contains({number}, 'e') OR contains({number}, 'E') "
        f"THEN invoke(lambda n: invoke(lambda point: {moved}, {point}), {parts}) ELSE {number} END"
    )


# Each gives NULL for text that BigQuery rejects; DuckDB's own casts take much more.
_FROM_TEXT = {
    "INT64": (
        "invoke(lambda n: CASE WHEN CAST(n AS VARCHAR) = $1 THEN n "
        r"WHEN regexp_full_match($1, '\s*([+-]?\d+|0[xX][0-9a-fA-F]+)\s*') THEN n "
        r"WHEN regexp_full_match($1, '\s*[+-]0[xX][0-9a-fA-F]+\s*') THEN TRY_CAST("
        "CAST(TRY_CAST(trim($1, ' +-') AS UBIGINT) AS HUGEINT) * if(contains($1, '-'), -1, 1) "
        "AS BIGINT) END, TRY_CAST($1 AS BIGINT))"
    ),
    "FLOAT64": "CASE WHEN NOT contains($1, '_') THEN TRY_CAST($1 AS DOUBLE) END",
    "NUMERIC": _matching(NUMBER_TEXT, f"TRY_CAST({without_exponent('$1')} AS DECIMAL(38,9))"),
    "BIGNUMERIC": _bignumeric("TRY(headwater_scaled($1))"),
    "BOOL": "CASE lower($1) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END",
    "DATE": (
        f"CASE WHEN ($1 LIKE '2___-__-__' OR regexp_full_match($1, '{DATE_TEXT}') "
        "AND $1 NOT LIKE '0000%') THEN TRY_CAST($1 AS DATE) END"
    ),
    "TIME": _matching(TIME_TEXT, "CAST(" + _civil_from_text("('1970-01-01 ' || $1)") + " AS TIME)"),
    "DATETIME": _matching(DATETIME_TEXT, _civil_from_text("$1")),
    "TIMESTAMP": _timestamp_from_text(),
    "INTERVAL": "CAST(TRY(headwater_interval($1, '')) AS INTERVAL)",
}

_FRACTION = (
    "CASE WHEN microsecond($1) % 1000000 = 0 THEN '' WHEN microsecond($1) % 1000 = 0 "
    "THEN strftime($1, '.%g') ELSE strftime($1, '.%f') END"
)
_DATETIME_TEXT = f"(strftime($1, '%Y-%m-%d %H:%M:%S') || {_FRACTION})"
MONTHS, MICROSECONDS = (
    "(year($1) * 12 + month($1))",
    "((hour($1) * 60 + minute($1)) * 60000000 + microsecond($1))",
)
INTERVAL_PARTS = f"{MONTHS}, day($1), {MICROSECONDS}"
_BIG_DIGITS = f"CAST(struct_extract($1, '{SCALED}') AS VARCHAR)"
_FLOAT_TEXT = (
    "invoke(lambda short: CASE WHEN isnan($1) THEN 'nan' WHEN $1 = 0 THEN '0' "
    "WHEN CAST(short AS DOUBLE) = $1 THEN short "
    "ELSE printf('%.17g', $1) END, printf('%.15g', $1))"
)
# to_json is several times as fast as printf. It writes the fewest digits that read back, so its
# length tells whether 15 are enough.
_PLAIN_FLOAT_TEXT = (
    "CASE WHEN abs($1) < 1e15 AND $1 = trunc($1) THEN CAST(CAST($1 AS BIGINT) AS VARCHAR) "
    "WHEN abs($1) BETWEEN 1e-4 AND 1e15 AND $1 <> trunc($1) THEN invoke(lambda shortest: "
    "CASE WHEN strlen(shortest) <= 16 THEN shortest "
    "WHEN strlen(shortest) >= if($1 < 0, 19, 18) AND abs($1) >= 0.1 THEN printf('%.17g', $1) END, "
    "CAST(to_json($1) AS VARCHAR)) END"
)
_TO_TEXT = {
    "INT64": "CAST($1 AS VARCHAR)",
    "BOOL": "CAST($1 AS VARCHAR)",
    "DATE": "CAST($1 AS VARCHAR)",
    "FLOAT64": f"coalesce({_PLAIN_FLOAT_TEXT}, {_FLOAT_TEXT})",
    "NUMERIC": "rtrim(rtrim(CAST($1 AS VARCHAR), '0'), '.')",
    "BIGNUMERIC": (
        r"regexp_replace(regexp_replace(regexp_replace("
        + _BIG_DIGITS
        + rf", '^(-?)', '\1{'0' * 39}'), "
        r"'^(-?)0*(\d+)(\d{38})$', '\1\2.\3'), '\.?0*$', '')"
    ),
    "BYTES": "decode($1)",
    "DATETIME": _DATETIME_TEXT,
    "INTERVAL": f"headwater_interval_text({INTERVAL_PARTS})",
}

_BETWEEN = {
    ("INT64", "BOOL"): "($1 <> 0)",
    ("INT64", "BIGNUMERIC"): _bignumeric(f"$1 || '{'0' * 38}'"),
    ("NUMERIC", "BIGNUMERIC"): _bignumeric(
        f"replace(CAST($1 AS VARCHAR), '.', '') || '{'0' * 29}'"
    ),
    ("FLOAT64", "INT64"): "CAST(round($1) AS BIGINT)",
    # Above a million, scaling a double by 1e9 loses digits.
    ("FLOAT64", "NUMERIC"): (
        "(CASE WHEN abs($1) < 1000000 THEN CAST($1 AS DECIMAL(38,9)) "
        "ELSE CAST(printf('%.9f', $1) AS DECIMAL(38,9)) END)"
    ),
    ("FLOAT64", "BIGNUMERIC"): _bignumeric("headwater_scaled(printf('%.60f', $1))"),
    ("STRING", "BYTES"): "encode($1)",
    ("DATE", "TIMESTAMP"): from_civil("$1"),
    ("DATETIME", "TIMESTAMP"): from_civil("$1"),
    ("TIMESTAMP", "DATETIME"): to_civil("$1"),
    ("TIMESTAMP", "DATE"): f"CAST({to_civil('$1')} AS DATE)",
    ("TIMESTAMP", "TIME"): f"CAST({to_civil('$1')} AS TIME)",
}
_AS_IN_DUCKDB = {
    *(("INT64", kind) for kind in ("FLOAT64", "NUMERIC")),
    *(("NUMERIC", kind) for kind in ("INT64", "FLOAT64")),
    *(("DATETIME", kind) for kind in ("DATE", "TIME")),
    ("BOOL", "INT64"),
    ("DATE", "DATETIME"),
}


def bignumeric_from_text(sql: str) -> str:
    return fill(_bignumeric("headwater_scaled($1)"), sql)


def explicit_cast(value: Value, wanted: Type, *, safe: bool) -> Value:
    if not safe or value.untyped:
        # What is not a literal fails only if it is evaluated.
        source = value if value.literal or value.type == wanted else Value(value.sql, value.type)
        result = cast(source, wanted)
        return Value(result.sql, wanted, result.constant)
    if value.type.kind == "STRING" and wanted.kind in _FROM_TEXT:
        return Value(fill(f"({_FROM_TEXT[wanted.kind]})", value), wanted)
    plain = Value(value.sql, value.type, value.constant)
    return Value(let([plain], lambda v: f"TRY({cast(Value(v.sql, v.type), wanted).sql})"), wanted)


def cast(value: Value, wanted: Type) -> Value:
    have = value.type
    if value.untyped and (have.kind != "ARRAY" or wanted.kind == "ARRAY"):
        return Value(f"{value.sql.rpartition(' AS ')[0]} AS {duckdb_type(wanted)})", wanted)
    if have == wanted:
        return value
    if value.constant is not None and (folded := _fold(value, wanted)):
        return folded
    return Value(_convert(value, wanted), wanted)


def unify(values: Sequence[Value]) -> list[Value]:
    """Values that are known to have a common type, as that type."""
    common = supertype(values)
    assert common is not None
    return [cast(value, common) for value in values]


def _fold(value: Value, wanted: Type) -> Value | None:
    kind = value.type.kind
    if kind == "INT64" and wanted.kind == "FLOAT64":
        return Value(f"CAST({value.constant} AS DOUBLE)", wanted, str(value.constant))
    is_number = kind == "INT64" or (kind == "FLOAT64" and value.literal)
    if kind != "STRING" and not (is_number and wanted.kind.endswith("NUMERIC")):
        return None
    try:
        return literals.parsed(str(value.constant), wanted)
    except ValueError as error:
        why = f": {error}" if str(error) else ""
        raise WarehouseError(
            f'Could not cast literal "{value.constant}" to type {wanted}{why}'
        ) from None


def _convert(value: Value, wanted: Type) -> str:
    have = value.type
    pair = (have.kind, wanted.kind)
    if pair in _AS_IN_DUCKDB:
        return f"CAST({value.sql} AS {duckdb_type(wanted)})"
    if pair in _BETWEEN:
        return fill(_BETWEEN[pair], value)
    if have.kind == "STRING" and wanted.kind in _FROM_TEXT:
        bad = fail(f"Bad {wanted} value: ", "$1")
        return fill(
            f"coalesce({_FROM_TEXT[wanted.kind]}, CASE WHEN $1 IS NOT NULL THEN {bad} END)", value
        )
    if wanted.kind == "STRING" and (text := _text(value)):
        return text
    if have.kind == "BIGNUMERIC" and wanted.kind in ("INT64", "NUMERIC", "FLOAT64"):
        return f"CAST({_text(value)} AS {duckdb_type(wanted)})"
    if pair == ("STRUCT", "STRUCT") and len(have.fields) == len(wanted.fields):
        names = [field.name for field in wanted.fields]
        return repack(value, names, lambda i, field: cast(field, wanted.fields[i].type))
    if pair == ("ARRAY", "ARRAY") and value.parts:
        return f"[{', '.join(cast(part, wanted.element).sql for part in value.parts)}]"
    if pair == ("ARRAY", "ARRAY") and have.element.kind == wanted.element.kind:
        return each(value, lambda element: cast(element, wanted.element).sql)
    raise unsupported(f"This cast from {have} to {wanted}")


def _text(value: Value) -> str:
    kind = value.type.kind
    if kind == "TIMESTAMP":
        return f"({fill(_DATETIME_TEXT, to_civil(value.sql))} || '+00')"
    if kind == "TIME":
        on_a_day = fill(_DATETIME_TEXT, f"(DATE '1970-01-01' + {value.sql})")
        return f"substr({on_a_day}, 12)"
    if kind == "RANGE":
        return let([value], lambda r: range_text(r, _text))
    return fill(_TO_TEXT[kind], value) if kind in _TO_TEXT else ""


def range_text(span: Value, spell: Callable[[Value], str]) -> str:
    bounds = (f"struct_extract({span.sql}, '{name}')" for name in (RANGE_START, RANGE_END))
    start, end = (
        f"CASE WHEN isinf({sql}) THEN 'UNBOUNDED' ELSE {spell(Value(sql, span.type.element))} END"
        for sql in bounds
    )
    return f"('[' || {start} || ', ' || {end} || ')')"
