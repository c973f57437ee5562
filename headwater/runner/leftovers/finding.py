"""Finds the tables that a project built and no longer defines, and says which must stay."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from headwater.common.errors import HeadwaterError
from headwater.common.wording import counted
from headwater.compiler.model import Compilation, Overrides, Settings, Target
from headwater.runner import cache
from headwater.runner.catalog import Catalog, own
from headwater.runner.plan import require_no_errors
from headwater.runner.sql_text import plain_sql
from headwater.warehouses.interface import ASIDE_PREFIX, BuildRecord, Script, Table, Warehouse

# Each set of variables that a leftover was built with costs one compilation.
_MOST_COMPILATIONS = 50
_NO_PROJECT = ("", Script("").default_database)


class Leftover(NamedTuple):
    table: Table
    record: BuildRecord
    # Why it is not dropped; empty if it may be.
    kept: str = ""

    @property
    def is_incremental(self) -> bool:
        return cache.is_incremental(self.record)

    @property
    def description(self) -> str:
        kind = "incremental table" if self.is_incremental else self.table.kind
        return kind if self.table.rows is None else f"{kind}, {counted(self.table.rows, 'row')}"

    @property
    def token(self) -> str:
        return state_token(self.table)


def state_token(*tables: Table | None) -> str:
    """Stands for the tables as the user saw them. A yes to one state is no yes to another."""
    facts = [t and (t.target, t.kind, t.version, t.modified_at, t.rows) for t in tables]
    return sha256(msgspec.json.encode(facts)).hexdigest()[:32]


@dataclass
class Definitions:
    """What a project defines today, and how to tell its builds from others'."""

    # The project, or each of its releases.
    compilations: Sequence[Compilation]
    # Whether a table's last build was this project's. None where the record does not tell.
    has_built: Callable[[Target, BuildRecord], bool | None]
    # The same code with a build's overrides, whose variables may define further tables.
    compile_as_built: Callable[[Overrides], Compilation | None] = lambda _: None
    _as_built: dict[bytes, Compilation | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for compilation in self.compilations:
            require_no_errors(compilation)

    def as_built(self, record: BuildRecord) -> Compilation | None:
        """None where there is no other compilation to ask."""
        if not (builder := record.history.builder):
            return None
        key = msgspec.json.encode(builder.overrides, order="sorted")
        if key not in self._as_built:
            if len(self._as_built) == _MOST_COMPILATIONS:
                raise HeadwaterError("too many sets of variables")
            self._as_built[key] = self.compile_as_built(builder.overrides)
        if compilation := self._as_built[key]:
            require_no_errors(compilation)
        return compilation


class _Names:
    """Disabled actions and declared sources count. Letter case does not, as on Snowflake."""

    def __init__(self, compilations: Iterable[Compilation]) -> None:
        targets = [action.target for each in compilations for action in each.actions]
        self.datasets = {target.schema for target in targets}
        self._keys = {
            ("" if t.database in _NO_PROJECT else t.database.lower(), t.label.lower())
            for t in targets
        }

    def __contains__(self, target: Target) -> bool:
        # Without a project, it is the connection that names one.
        return any((db, target.label.lower()) in self._keys for db in ("", target.database.lower()))


def find_leftovers(definitions: Definitions, warehouse: Warehouse) -> list[Leftover]:
    defined, records = _Names(definitions.compilations), warehouse.build_records()
    candidates = [
        target
        for target, record in sorted(records.items())
        if target not in defined and definitions.has_built(target, record) is not False
        # The next run removes what an audit left aside.
        if not target.name.startswith(ASIDE_PREFIX)
    ]
    tables, found = Catalog(warehouse, Settings()).tables(candidates), []
    readers = _Readers(definitions.compilations, records, defined) if candidates else None
    for target in candidates:
        if not (readers and (table := own(tables[target]))):
            continue
        record, kept = table.last_build or records[target], ""
        try:
            if (as_built := definitions.as_built(record)) and _is_of_other_variables(
                target, _Names([as_built]), defined
            ):
                continue
        except HeadwaterError:
            kept = "It was built with other variables, which may still define it"
        if definitions.has_built(target, record) is None:
            kept = "There is no record of which project built it"
        found.append(
            Leftover(table, record, _why_kept(table, record) or kept or readers.of(target))
        )
    return found


def _is_of_other_variables(target: Target, as_built: _Names, defined: _Names) -> bool:
    """The variables that it was built with still define it, or have a dataset of their own."""
    return target in as_built or target.schema in as_built.datasets - defined.datasets


def _why_kept(table: Table, record: BuildRecord) -> str:
    if table.unreadable:
        return f"It cannot be read: {table.unreadable}"
    if record.protected:
        return "It is protected"
    if record.history.is_adopted:
        return "Something else made it, and we only added rows"
    has_same_rows = bool(table.version) and table.version == record.version
    if has_same_rows or (record.modified_at and table.modified_at == record.modified_at):
        return ""
    if record.version or record.modified_at:
        return "Something else has changed or replaced it since our last build"
    return "The warehouse cannot tell whether it is still the table that we built"


class _Readers:
    """What would break without a table, although nothing defines it."""

    def __init__(
        self,
        compilations: Iterable[Compilation],
        records: dict[Target, BuildRecord],
        defined: _Names,
    ) -> None:
        actions = [action for each in compilations for action in each.actions]
        self._sql = {(action.target, plain_sql(action)) for action in actions}
        views = {action.target.label for action in actions if action.kind.is_view}
        self._views = {
            read: view
            for view, record in records.items()
            if view.label in views and view in defined
            for read, _ in record.inputs
        }

    def of(self, target: Target) -> str:
        label = target.label.lower()
        name = re.compile(rf"(?<!\w){re.escape(label)}(?!\w)")
        with suppress(ValueError):
            reader = min(each for each, sql in self._sql if label in sql and name.search(sql))
            return f"The SQL of {reader.label} names it"
        if view := self._views.get(target):
            return f"The view {view.label} reads it until that is built again"
        return ""


def project_definitions(
    name: str,
    overrides: Overrides,
    compilation: Compilation,
    compile_with: Callable[[Overrides], Compilation],
) -> Definitions:
    """Of one project with one set of overrides. `name` is the project's in its builds' records."""

    def has_built(target: Target, record: BuildRecord) -> bool | None:
        if not (builder := record.history.builder):
            return None if record.fingerprint else False
        return builder.project == name and names_of(builder.overrides) == names_of(overrides)

    def as_built(built: Overrides) -> Compilation | None:
        return None if built.vars == overrides.vars else compile_with(built)

    return Definitions([compilation], has_built, as_built)


def names_of(overrides: Overrides) -> Overrides:
    """Only the overrides that move tables."""
    return replace(
        overrides, vars={}, default_location=None, default_reservation=None, disable_assertions=None
    )
