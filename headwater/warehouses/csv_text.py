"""How text is written in our CSV files, so that it loads again as it was.

CSV has no types. Quotes mark text that a loader would take for something else, and an apostrophe
marks text that a spreadsheet would run.
"""

import re
from collections.abc import Iterable
from itertools import islice

# In a column of numbers or dates, these stand for a missing value.
MISSING = ("", "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "\\N", "None", "-")
TOTAL_LABEL = (
    r"(?i:((grand |sub ?-?)?totals?|sum|overall|(zwischen|gesamt)?summe|gesamt(ergebnis)?"
    r"|totale|totaal|total g[eé]n[eé]ral|suma|somme|summa|razem|итого|合計|合计|总计)"
    r"( ?\(.*\))? ?:?)"
)
# Apostrophes count too, so that taking one away gives back the text. Python and DuckDB both use it.
FORMULA_START = r"'* *[=+\-@\t\r\n＝＋－＠]"
_FORMULA_OR_APOSTROPHES = re.compile(rf"{FORMULA_START}|'+\s*\Z")
_SIGNED_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPECIAL = re.compile(r'[,;|\t"\r\n]')
# A number, a date or a truth value, with separators in it or white space around it.
_MAY_BE_A_VALUE = re.compile(r"(?is)\s*([-+−.]*\d.*|[a-z]+\.? \d.*|(true|false)\s*)")
_LOOKS_TYPED = re.compile(
    rf"[-−.0-9'\s].*|(?i:true|false|inf|infinity|nan)\s*|{TOTAL_LABEL}|"
    + "|".join(map(re.escape, MISSING))
)


def without_formula(text: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it."""
    is_formula = _FORMULA_OR_APOSTROPHES.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def has_special_character(text: str) -> bool:
    return bool(_SPECIAL.search(text))


def needs_quotes(text: str, column_name: str) -> bool:
    return bool(_SPECIAL.search(text) or _LOOKS_TYPED.fullmatch(text)) or text == column_name


def quotes_tell_nothing(texts: Iterable[str]) -> bool:
    """Whether a column starts with a text such as `1,234`, which is in quotes as a number too.

    Quotes around the column's name then mark it as text. The second text counts too, because a
    word above such texts would pass for their unit.
    """
    return any(has_special_character(t) and _MAY_BE_A_VALUE.fullmatch(t) for t in islice(texts, 2))


def in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
