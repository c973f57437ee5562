"""Google's analyser, from the `zetasql` package, and our verdicts compared with its own."""

import hashlib
import re
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from headwater.sql.catalogue import Catalogue, NotFound, Table, Variable
from headwater.sql.resolver import Resolver
from headwater.sql.types import Field
from tests.headwater.warehouses.remote.emulators import CACHE, python_with

WORKER = Path(__file__).with_name("worker.py")
REQUIREMENTS = ["zetasql==0.1.5"]
# What the analyser lets through and BigQuery does not. The SQL before a problem's place, «, and
# our message are searched.
_BIGQUERY_REJECTS = re.compile(
    "|".join(
        (
            "Expected keyword DISTINCT but got keyword ALL",
            "NULLS (FIRST|LAST) not supported with",
            "must have the form <base> UNION ALL",
            "ARRAY_CONCAT_AGG does not support",
            # These fail when the query runs.
            r"CAST\W*«Could not cast literal",
            r"the date part \w+ for (INTERVAL|TIME)$",
            r"(ISOWEEK|ISOYEAR|DAYOFWEEK|DAYOFYEAR) is not supported in an INTERVAL$",
            r"«The offset of (LAG|LEAD) must be at least 0$",
            # The analyser sees this only where the DATE is not a string or NULL literal.
            r"«DATE_\w+ does not support the date part (HOUR|MINUTE|\w*SECOND) for DATE$",
        )
    )
)


class Query(msgspec.Struct, frozen=True):
    sql: str
    # Each table's name as it is written, split only at the dots outside backticks, and its columns.
    tables: tuple[tuple[tuple[str, ...], tuple[Field, ...]], ...] = ()
    parameters: tuple[Field, ...] = ()


class Verdict(msgspec.Struct):
    error: str
    types: list[str]


@contextmanager
def analyser():
    """Yields a function from a query to Google's verdict. Verdicts are kept between runs."""
    version = WORKER.read_bytes() + REQUIREMENTS[0].encode()
    command, pipe = [python_with("zetasql", REQUIREMENTS), WORKER], subprocess.PIPE
    with (
        closing(sqlite3.connect(CACHE / "zetasql-verdicts.sqlite", timeout=600)) as kept,
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as worker,
    ):
        kept.execute("CREATE TABLE IF NOT EXISTS verdicts (key BLOB PRIMARY KEY, verdict BLOB)")
        verdicts, new = dict(kept.execute("SELECT * FROM verdicts")), []

        def verdict(query):
            request = msgspec.json.encode(query)
            if (key := hashlib.sha256(version + request).digest()) not in verdicts:
                worker.stdin.write(request + b"\n")
                worker.stdin.flush()
                verdicts[key] = worker.stdout.readline()
                assert verdicts[key], f"Google's analyser stopped at: {query.sql}"
                new.append((key, verdicts[key]))
            return msgspec.json.decode(verdicts[key], type=Verdict)

        try:
            yield verdict
        finally:
            with kept:
                kept.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", new)


class OnlyItsOwn(Catalogue):
    """What Google's analyser is told for a query, and nothing else."""

    is_complete = True

    def __init__(self, query):
        self.tables = {".".join(path).lower(): columns for path, columns in query.tables}
        self.parameters = {f"@{field.name}": field.type for field in query.parameters}

    def table(self, name):
        if not (columns := self.tables.get(".".join(name).lower())):
            raise NotFound(f"Table not found: {'.'.join(name)}")
        return Table(name, columns, pseudo_columns=())

    def variable(self, name):
        kind = self.parameters.get(name)
        return kind and Variable(name, kind, literal=True)


def spelled(kind):
    """As the worker spells it."""
    inside = [kind.inner] if kind.inner else [field.type for field in kind.fields]
    is_plain = not inside and kind.kind != "STRUCT"
    return kind.kind if is_plain else f"{kind.kind}<{', '.join(map(spelled, inside))}>"


class Comparison:
    def __init__(self, verdict):
        self.verdict = verdict
        self.counts = Counter()
        # Each has a query, and what one side or both said of it.
        self.missed, self.false_errors, self.other_types, self.echoes = [], [], [], []

    def add(self, query):
        theirs, ours = self.verdict(query), Resolver(OnlyItsOwn(query)).script(query.sql)
        self.counts["rejected" if theirs.error else "accepted"] += 1
        messages = [problem.message for problem in ours.problems]
        if theirs.error and not messages:
            self.missed.append((query, theirs.error))
        elif theirs.error and len(messages) > 1:
            self.echoes.append((query, " | ".join(messages)))
        elif messages and not theirs.error:
            placed = (f"{query.sql[: each.start].upper()}«{each.message}" for each in ours.problems)
            if all(map(_BIGQUERY_REJECTS.search, placed)):
                self.counts["rejected by BigQuery alone"] += 1
            else:
                self.false_errors.append((query, " | ".join(messages)))
        elif not theirs.error:
            types = [spelled(column.type) for column in ours.columns or ()]
            # BigQuery gives the fields of SELECT AS STRUCT as columns.
            if theirs.types not in (types, [f"STRUCT<{', '.join(types)}>"]):
                self.other_types.append((query, f"{types}, where Google has {theirs.types}"))

    @property
    def caught(self):
        """The share of what Google rejects that we reject too."""
        return 1 - len(self.missed) / self.counts["rejected"]
