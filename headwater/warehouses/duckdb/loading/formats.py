"""The formats in which files write numbers, dates and times."""

import re
from collections.abc import Iterable

from msgspec import Struct

from headwater.sql import types
from headwater.sql.types import Type
from headwater.warehouses.csv_text import MISSING
from headwater.warehouses.duckdb.translate.types import SCALED, quote_text
from headwater.warehouses.interface import LoadOptions

# A fraction of a second with more digits than a time holds.
NANOSECONDS = r"\.\d{6}0*[1-9]"


class ValueFormat(Struct, frozen=True):
    type: Type
    pattern: str
    # Gives NULL where the text, which stands for `$`, is no such value.
    conversion: str
    # What to tell the user, where we did more than read the standard format.
    name: str = ""
    condition: str = "true"
    # The same value in the standard format.
    standard: str = "$"

    def value(self, text: str) -> str:
        return self.conversion.replace("$", text)

    def fits(self, text: str) -> str:
        matches = f"regexp_full_match({text}, {quote_text(self.pattern)})"
        condition = self.condition.replace("$", text)
        return f"({matches} AND {self.value(text)} IS NOT NULL AND {condition})"


def _dates(name: str, pattern: str, *formats: str) -> list[ValueFormat]:
    def parsed(*times: str) -> str:
        spelled = ", ".join(quote_text(day + time) for day in formats for time in times)
        return f"try_strptime($, [{spelled}])"

    clock = parsed(" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "")
    day = parsed("")
    with_clock = rf"{pattern}( \d\d?:\d\d(:\d\d(\.\d{{1,6}})?)?( (?i:[AP]M))?)?"
    return [
        ValueFormat(types.DATE, pattern, f"{day}::DATE", name, standard=f"{day}::DATE::VARCHAR"),
        ValueFormat(
            types.TIMESTAMP, with_clock, f"{clock}::TIMESTAMPTZ", name, standard=f"{clock}::VARCHAR"
        ),
    ]


def _numbers(name: str, group: str, point: str) -> list[ValueFormat]:
    digits = rf"[-−]?(0|[1-9]\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
    plain = f"translate($, '{point}−{group}', '.-')"
    return [
        ValueFormat(
            usual.type,
            digits if usual.type == types.INT64 else rf"{digits}([{point}]\d+)?",
            usual.value(plain),
            name,
            f"invoke(lambda plain: {usual.fits('plain')}, {plain})",
            plain,
        )
        for usual in NUMBERS
    ]


# Not 0000, which DuckDB would read as 1 BC.
YEAR = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_DAY = rf"{YEAR}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d(:\d\d(\.\d{1,6}0{0,3})?)?"
_SPACES = " \u00a0\u202f"


def _digits(number: str) -> str:
    """The significant ones."""
    return rf"trim(regexp_replace({number}, '[eE].*|\D', '', 'g'), '0')"


_WRITTEN, _DOUBLE = _digits("$"), "TRY_CAST($ AS DOUBLE)"
_SHORTEST = _digits(f"{_DOUBLE}::VARCHAR")
_AS_LONG = _digits(f"printf('%.' || least(strlen({_WRITTEN}) - 1, 99) || 'e', {_DOUBLE})")
# A double holds any 15 digits. Longer text must be a double that some program printed, in its
# shortest form or, where NUMERIC could not hold it either, to more digits than it needs.
_KEEPS_DIGITS = (
    "CASE WHEN strlen($) < 16 AND NOT contains($, 'e') AND NOT contains($, 'E') THEN true "
    f"WHEN {_DOUBLE}::VARCHAR = $ THEN true "
    f"WHEN isinf({_DOUBLE}) OR {_DOUBLE} = 0 THEN {_WRITTEN} = '' "
    f"WHEN strlen({_WRITTEN}) < 16 OR {_WRITTEN} = {_SHORTEST} THEN true "
    rf"WHEN regexp_matches($, '[eE]|\.\d{{10}}') THEN {_WRITTEN} = {_AS_LONG} ELSE false END"
)
_SCALED = "TRY_CAST(split_part($, '.', 1) || rpad(split_part($, '.', 2), 38, '0') AS BIGNUM)"
# A leading zero or plus sign marks a code. So do an integer that is too long, and 12E3.
NUMBERS = [
    ValueFormat(types.INT64, r"0|-?[1-9]\d*", "TRY_CAST($ AS BIGINT)"),
    ValueFormat(
        types.FLOAT64,
        r"-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]\d{1,3}|e\d\d?)?|-?\d\.\d+E\d\d?"
        r"|-?(?i:inf(inity)?)|NaN|nan",
        _DOUBLE,
        condition=_KEEPS_DIGITS,
    ),
    ValueFormat(
        types.NUMERIC,
        r"-?(0|[1-9]\d{0,17}|(0|[1-9]\d{0,28})\.\d{1,9})",
        "TRY_CAST($ AS DECIMAL(38,9))",
    ),
    ValueFormat(
        types.BIGNUMERIC,
        r"-?(0|[1-9]\d{0,17}|(0|[1-9]\d{0,37})\.\d{1,38})",
        f"CASE WHEN $ IS NOT NULL THEN struct_pack({SCALED} := {_SCALED}) END",
    ),
]
ISO_DATES = [
    ValueFormat(types.DATE, _DAY, "TRY_CAST($ AS DATE)"),
    # Without an offset there is no need for the calendar library, which is slow.
    ValueFormat(
        types.TIMESTAMP,
        rf"{_DAY}[T ]{_CLOCK}Z?",
        "make_timestamptz(epoch_us(TRY_CAST($ AS TIMESTAMP)))",
    ),
    ValueFormat(
        types.TIMESTAMP,
        rf"{_DAY}([T ]{_CLOCK} ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?",
        r"TRY_CAST(regexp_replace($, ' ([+-])', '\1') AS TIMESTAMPTZ)",
    ),
    ValueFormat(types.TIME, r"([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?", "TRY_CAST($ AS TIME)"),
]
DECIMAL_POINT = _numbers("numbers like 1,234.5", f",{_SPACES}", ".")
DECIMAL_COMMA = _numbers("numbers like 1.234,5", f".{_SPACES}", ",")
# Spreadsheets count days from here. Five digits reach from 1927 to 2119.
_SERIAL = (
    "(TIMESTAMP '1899-12-30' + to_seconds(round(TRY_CAST(replace($, ',', '.') AS DOUBLE) * 86400)))"
)
SERIAL_DATES = [
    ValueFormat(
        kind, pattern, f"TRY({sql})", "a spreadsheet's day numbers", standard=f"{sql}::VARCHAR"
    )
    for kind, pattern, sql in (
        (types.DATE, r"[1-7]\d{4}([.,]0+)?", f"{_SERIAL}::DATE"),
        (types.TIMESTAMP, r"[1-7]\d{4}([.,]\d+)?", _SERIAL),
    )
]
_BOOL = ValueFormat(types.BOOL, "(?i:true|false)", "TRY_CAST($ AS BOOLEAN)")
STANDARD = [_BOOL, *NUMBERS, *ISO_DATES]


def local_dates(order: str) -> list[ValueFormat]:
    """Without an order of day and month, both are tried, and a year needs four digits."""

    def numeric(name: str, fields: str, marks: str, year: str = "%Y") -> list[ValueFormat]:
        pattern = rf"\d\d?[{marks}]\d\d?[{marks}]\d{{{4 if year == '%Y' else 2}}}"
        return _dates(name, pattern, *(f"{fields}/{year}".replace("/", mark) for mark in marks))

    day_first, month_first = ("day/month/year", "%d/%m"), ("month/day/year", "%m/%d")
    if order:
        chosen = day_first if order == "DMY" else month_first
        found = [*numeric(*chosen, "/.-"), *numeric(*chosen, "/.-", "%y")]
        found += _dates("dates", r"\d\d?[ -][A-Za-z]{3}[ -]\d\d", "%d %b %y", "%d-%b-%y")
    else:
        found = numeric("day.month.year", "%d/%m", ".")
        found += [*numeric(*day_first, "/-"), *numeric(*month_first, "/-")]
    return [
        *_dates(
            "year/month/day", rf"{YEAR}[/.-]\d\d?[/.-]\d\d?", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"
        ),
        *found,
        *_dates("dates", r"\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
        *_dates("dates", r"[A-Za-z]{3,9} \d\d?, \d{4}", "%b %d, %Y", "%B %d, %Y"),
    ]


def known(options: LoadOptions, separator: str, rows: list[list[str]]) -> list[ValueFormat]:
    """The formats that a source with these first rows may have, with the likeliest first."""
    integer, *standard = NUMBERS
    comma, point = (_shows_decimal_mark(rows, mark) for mark in ",.")
    if options.decimal_mark == ",":
        numbers = DECIMAL_COMMA
    elif options.decimal_mark or separator == ",":
        numbers = standard + DECIMAL_POINT
    elif comma and not point:
        numbers = DECIMAL_COMMA + standard
    elif comma or (separator == ";" and not point):
        # Nothing says whether 1.250 is more than a thousand, so both readings are tried.
        numbers = DECIMAL_POINT + DECIMAL_COMMA + standard
    else:
        numbers = standard + DECIMAL_POINT + DECIMAL_COMMA
    return [integer, *numbers, _BOOL, *ISO_DATES, *local_dates(options.date_order)]


def _shows_decimal_mark(rows: list[list[str]], mark: str) -> bool:
    """Whether a column without words has it where it cannot part thousands, as in 4,50."""
    shows = re.compile(rf"[-−]?(\d+([.,{_SPACES}]\d{{3}})*[{mark}](\d\d?|\d{{4,}})|0[{mark}]\d+)")
    columns = ({cell.strip() for cell in cells} - {*MISSING} for cells in zip(*rows, strict=False))
    return any(
        any(map(shows.fullmatch, c)) and not any(map(str.isalpha, "".join(c))) for c in columns
    )


def trimmed(text: str) -> str:
    """SQL for the text without spaces around it, or NULL where it marks a missing value."""
    # Not IN: DuckDB makes a join of each, and a wide file's hundreds of joins take seconds.
    missing = quote_text("|".join(map(re.escape, MISSING)))
    return f"(CASE WHEN NOT regexp_full_match(trim({text}), {missing}) THEN trim({text}) END)"


def type_of_all(texts: Iterable[str]) -> Type:
    """The type of a few values, as BigQuery finds it for the names of folders."""
    texts = list(texts)
    for form in (ValueFormat(types.INT64, r"-?\d{1,18}", ""), *ISO_DATES[:3]):
        if all(re.fullmatch(form.pattern, text) for text in texts):
            return form.type
    return types.STRING
