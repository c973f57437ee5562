"""Finds the format that a column of text is written in, and so its type."""

import re
from collections.abc import Sequence

from msgspec import Struct

from headwater.sql.types import STRING, Type
from headwater.warehouses.duckdb.loading.conversions import convert, or_error
from headwater.warehouses.duckdb.loading.expected import FOR
from headwater.warehouses.duckdb.loading.formats import (
    NANOSECONDS,
    SERIAL_DATES,
    ValueFormat,
    trimmed,
)
from headwater.warehouses.duckdb.loading.scratch import FileError, Scratch
from headwater.warehouses.duckdb.translate.types import duckdb_type, parse_type, quote_text

_SAMPLE_ROWS = 1000
_TIMES = ("DATE", "DATETIME", "TIMESTAMP", "TIME")
_NUMBERS = ("INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC")
_CHOOSE_ORDER = "Choose the order of day and month (--date-order)."
_CHOOSE_MARK = "Choose the decimal mark (--decimal-mark)."
# Values that people take for dates or numbers, and why we do not.
_LOOKALIKES = {
    rf".*:\d\d{NANOSECONDS}.*": "has nanoseconds, and times hold only microseconds.",
    r"-?[\d.]{16,}([eE][-+]?\d+)?": "has too many digits for a number.",
    r"\d\d?[/.-]\d\d?[/.-]\d\d([T ].*)?|\d\d?[ -][A-Za-z]{3}[ -]\d\d": (
        f"has a short year. {_CHOOSE_ORDER}"
    ),
    r"[-+(]?[$€£¥]? ?-?\d[\d.,]* ?[%$€£¥)-]|[-(]?[$€£¥] ?-?\d[\d.,]*|\+\d+[.,]\d+": (
        "has a unit, a sign or brackets. Convert it in SQL."
    ),
    r"-?[\d.]+(,\d+)+(\.\d+)?": f"may be a list, or have a decimal comma. {_CHOOSE_MARK}",
    r"\d+[/.-]\d\d?[/.-]\d+([T ].*)?|\d[\d.,]* ?[^\W\d]{1,3}": "is in no format that is known.",
}
_DATE_NAME = re.compile(r"date|datum|fecha|day|time|born|_(at|on|dt)$", re.IGNORECASE)


class TypeOverride(Struct, frozen=True):
    """The type to give a column: `DATE`, or `DATE:%d/%m/%Y` with its format."""

    type: Type
    format: str = ""
    # Why the column stays text, where no user asked for that.
    reason: str = ""

    @classmethod
    def parse(cls, text: str) -> "TypeOverride":
        if text.startswith(f"STRING{FOR}"):
            return cls(STRING, reason=f"{text.partition(FOR)[2]} reads it as text")
        name, _, pattern = text.partition(":")
        override = cls(parse_type(name), pattern)
        if pattern and override.type.kind not in _TIMES:
            raise FileError(f"only dates and times take a format, and {name} does not")
        return override


class _NoFormat(Exception):
    """No one format reads all the values. Says why, where they look as if one should."""


def first_value(work: Scratch, text: str, condition: str, source: str = "cells") -> str | None:
    """The start of a column's first value that meets the condition, which calls it `cell`."""
    test = f"invoke(lambda cell: cell IS NOT NULL AND {condition}, {text})"
    found = work.rows(f"SELECT {text} FROM {source} WHERE {test} LIMIT 1")
    return found[0][0][:40] if found else None


def _mismatch(work: Scratch, text: str, form: ValueFormat) -> str | None:
    return first_value(work, text, f"NOT {form.fits('cell')}")


def _sample(work: Scratch, text: str) -> list[str]:
    sample = f"SELECT {text} AS sampled FROM cells WHERE {text} IS NOT NULL LIMIT {_SAMPLE_ROWS}"
    return [value for (value,) in work.rows(sample)]


def _most(values: list[str], pattern: str) -> str | None:
    """One of the values that match, if at least half do."""
    matching = list(filter(re.compile(pattern).fullmatch, values))
    return matching[0][:40] if matching and 2 * len(matching) >= len(values) else None


def _lookalike(values: list[str]) -> str:
    alike = ((_most(values, pattern), why) for pattern, why in _LOOKALIKES.items())
    return next((f"{value!r} {why}" for value, why in alike if value), "")


def _format(
    work: Scratch, name: str, text: str, known: Sequence[ValueFormat]
) -> tuple[ValueFormat, str]:
    """The format of a column of `cells`, and the SQL that gives the text to read in it."""
    clean = trimmed(text)
    sample = _sample(work, clean)
    candidates = [form for form in known if _most(sample, form.pattern)]
    if not candidates:
        raise _NoFormat(_lookalike(sample))
    # Most columns need no trimming, which costs more than all the rest.
    if not candidates[0].name and _mismatch(work, text, candidates[0]) is None:
        return candidates[0], text
    fitting = (form for form in candidates if _mismatch(work, clean, form) is None)
    if not (chosen := next(fitting, None)):
        odd = str(_mismatch(work, clean, candidates[0]))
        raise _NoFormat(_lookalike([odd]) or f"{odd!r} is no {candidates[0].type} as others are.")
    if chosen.name:
        rivals = (form for form in candidates if form.name not in ("", chosen.name))
        other = next((form for form in rivals if _mismatch(work, clean, form) is None), None)
        differs = other and f"{chosen.standard} <> {other.standard}".replace("$", "cell")
        if other and (value := first_value(work, clean, str(differs))):
            advice = _CHOOSE_ORDER if chosen.type.kind in _TIMES else _CHOOSE_MARK
            raise _NoFormat(
                f"{value!r} is ambiguous between {chosen.name} and {other.name}. {advice}"
            )
        if first_value(work, clean, f"{chosen.standard.replace('$', 'cell')} <> cell"):
            work.notes.append(f"Read {name} as {chosen.name}.")
    if marker := first_value(work, text, f"{trimmed('cell')} IS NULL AND trim(cell) <> ''"):
        work.notes.append(f"Read {marker!r} in {name} as NULL.")
    return chosen, clean


def typed(
    work: Scratch,
    name: str,
    text: str,
    known: Sequence[ValueFormat],
    override: TypeOverride | None = None,
) -> tuple[Type, str]:
    """The type of a column of `cells`, and the SQL that gives its values."""
    if override and override.reason:
        sample = _sample(work, trimmed(text))
        if any(_most(sample, form.pattern) for form in known):
            work.notes.append(f"Kept {name} as text, because {override.reason}.")
        return STRING, text
    if override:
        return override.type, _converted(work, name, text, known, override)
    try:
        form, text = _format(work, name, text, known)
    except _NoFormat as why:
        if str(why):
            # LOAD DATA has no options for formats.
            cause = str(why) if work.is_source else str(why).partition(" Choose the ")[0]
            work.notes.append(f"Kept {name} as text: {cause}")
        return STRING, text
    may_be_dates = work.is_source and form.type.kind in _NUMBERS and _DATE_NAME.search(name)
    if may_be_dates and (value := _most(_sample(work, text), SERIAL_DATES[-1].pattern)):
        work.notes.append(
            f"Kept {name} as numbers. If {value} is a spreadsheet's day number, give the "
            f"column the type DATE or TIMESTAMP (--type {name}:DATE)."
        )
    return form.type, form.value(text)


def _converted(
    work: Scratch, name: str, text: str, known: Sequence[ValueFormat], override: TypeOverride
) -> str:
    """SQL that reads a column of `cells` as the user's type, in whichever format it has."""
    wanted, clean = override.type, trimmed(text)
    if override.format:
        value = f"try_strptime({clean}, {quote_text(override.format)})::{duckdb_type(wanted)}"
        return or_error(name, clean, value, f"{wanted} in the format {override.format}")
    if wanted.kind not in (*_TIMES, *_NUMBERS, "BOOL"):
        return convert(name, text, wanted)
    if wanted.kind in _NUMBERS:
        known = [form for form in known if form.type.kind in _NUMBERS]
    elif wanted.kind in _TIMES and _mismatch(work, clean, SERIAL_DATES[-1]) is None:
        known = SERIAL_DATES
    try:
        form, clean = _format(work, name, text, known)
    except _NoFormat as why:
        # Codes such as 007 can still be converted, unless a point in them may part thousands.
        has_point = wanted.kind in _NUMBERS and known[1].name
        is_unclear = r"regexp_full_match(cell, '[+-]?\d{1,3}\.\d{3}')"
        if str(why).endswith((_CHOOSE_ORDER, _CHOOSE_MARK)):
            raise FileError(f"in column {name}, {why}") from None
        if has_point and (odd := first_value(work, clean, is_unclear)):
            raise FileError(f"in column {name}, {odd!r} is ambiguous. {_CHOOSE_MARK}") from None
        return convert(name, clean, wanted, work.is_source)
    if wanted.kind == "FLOAT64" and form.type.kind in ("NUMERIC", "BIGNUMERIC"):
        work.notes.append(f"FLOAT64 rounds some values of {name}. {form.type} would keep them.")
    return convert(name, form.standard.replace("$", clean), wanted, work.is_source)
