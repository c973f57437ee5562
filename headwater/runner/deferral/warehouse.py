"""A warehouse in which production's tables stand in for those that are not built."""

import json
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from headwater.compiler.model import Dialect, Target
from headwater.compiler.names import quote
from headwater.runner.deferral.names import Mention, renamed
from headwater.runner.provenance import Origin, recorded_origin
from headwater.warehouses.interface import (
    Audit,
    BuildRecord,
    Cancel,
    Cancelled,
    Disconnected,
    Result,
    Script,
    Table,
    Unreadable,
    Warehouse,
    WarehouseError,
)
from headwater.warehouses.remote import effects

if TYPE_CHECKING:
    import pyarrow

    from headwater.runner.deferral.guard import ProductionGuard
    from headwater.runner.deferral.production import Production

# In a build's fingerprint, it comes before the list of tables that were read from production.
_DEFERRED = " deferred "
_CLONES: dict[Dialect, str] = {
    "bigquery": "create table {} clone {}",
    # A transient table's clone must be transient, and any table's clone may be.
    "snowflake": "create transient table {} clone {}",
    "duckdb": "create table {} as select * from {}",
}


def clone_statement(target: Target, original: Target, dialect: Dialect) -> str:
    return _CLONES[dialect].format(quote(target, dialect), quote(original, dialect))


class DeferredTable(Table, frozen=True, kw_only=True):
    """Production's table, under the name that it would have in this environment."""

    place: Target

    def clone_statement(self, target: Target, dialect: Dialect) -> str:
        return clone_statement(target, self.place, dialect)


class DeferringWarehouse:
    """It replaces the names that a script reads, and never one that the script writes.

    It remembers which tables are built, so it serves one run or one request.
    """

    # In place of the code digest of a view that reads production's copy of a table built since.
    READS_PRODUCTION = "reads production"

    def __init__(
        self, inner: Warehouse, production: "Production", guard: "ProductionGuard | None" = None
    ) -> None:
        self._inner, self.production, self.guard = inner, production, guard
        # For each table that was looked up, production's if that stands in for it.
        self._deferred: dict[Target, DeferredTable | None] = {}
        self._built: set[Target] = set()
        self._lock = threading.RLock()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def tables(self, targets: Collection[Target] | None = None) -> dict[Target, Table]:
        if targets is None:
            return self._inner.tables()
        with self._lock:
            try:
                found, errors = self._inner.tables(targets), {}
            except Unreadable as error:
                found, errors = error.found, error.errors
            targets = [target for target in targets if target not in errors]
            own = {t: name for t in targets if (name := self.production.own_names.find(t))}
            missing = {name for target, name in own.items() if target not in found}
            self._note(missing, own.values())
            self._look_up({target for table in found.values() for target in _deferred_in(table)})
            tables = {target: self._as_recorded(table) for target, table in found.items()}
            for target, name in own.items():
                if deferred := self._deferred[name]:
                    tables[target] = replace(deferred, target=target)
            if errors:
                raise Unreadable(tables, errors)
            return tables

    def _note(self, missing: Collection[Target], asked: Collection[Target]) -> None:
        """Remembers which of the tables that were asked about are built, and looks up the rest."""
        places, theirs = self.production.tables, dict[Target, Table]()
        try:
            if missing:
                theirs = self._inner.tables([self._located(places[target]) for target in missing])
        except Unreadable as error:
            theirs = error.found
        except WarehouseError as error:
            # Credentials that cannot read production leave the environment to build everything.
            if error.transient or isinstance(error, Cancelled | Disconnected):
                raise
        self._built = self._built.union(asked).difference(missing)
        self._deferred |= dict.fromkeys(asked)
        for target in missing:
            if table := theirs.get(self._located(places[target])):
                self._deferred[target] = self._standing_in(target, table)

    def _look_up(self, targets: Collection[Target]) -> None:
        with self._lock:
            names = self.production.tables
            if unknown := [t for t in targets if t in names and t not in self._deferred]:
                built = self._inner.tables(list(map(self._located, unknown)))
                missing = [target for target in unknown if self._located(target) not in built]
                self._note(missing, unknown)

    def _located(self, target: Target) -> Target:
        return replace(target, database=target.database or self.production.database)

    def _standing_in(self, target: Target, table: Table) -> DeferredTable:
        """Without a record, production's table may or may not be what our code gives."""
        here, there = self.production.digests(target)
        record = table.last_build or BuildRecord("", False, "")
        if (origin := recorded_origin(table)).code in ("", there):
            ours = Origin(here, partly_unknown=origin.partly_unknown or not origin.code)
            record = replace(record, code=ours.stored[0])
        table = replace(table, target=target, origin="production", last_build=record)
        return DeferredTable(**asdict(table), place=self.production.tables[target])

    def _as_recorded(self, table: Table) -> Table:
        """An own table, whose record says what it read under this environment's names."""
        if self.production.names.find(table.target) and not self._is_own(table.target):
            return replace(table, origin="production")
        if not (record := table.last_build) or not (read := _deferred_in(table)):
            return table
        names, places = self.production.names, self.production.tables
        own = {places[target]: self._located(target) for target in read if target in places}
        inputs = tuple((own.get(names.find(t) or t, t), version) for t, version in record.inputs)
        record = replace(record, inputs=inputs)
        if self._built.isdisjoint(read):
            record = replace(record, fingerprint=record.fingerprint.partition(_DEFERRED)[0])
        elif table.kind != "table":
            # The view goes on reading production's table, though there is one here now.
            record = replace(record, code=self.READS_PRODUCTION)
        return replace(table, last_build=record)

    def _is_own(self, target: Target) -> bool:
        return self.production.names.find(target) in self.production.places

    def as_sent(self, sql: str, coming: Collection[Target]) -> str:
        """The SQL with production's names, as it would go once `coming` were built."""
        script = Script(sql, self.production.dialect, self.production.database)
        return self._renamed(script, self._reads(script, self._statements(script), coming)).sql

    def _statements(self, script: Script) -> list[effects.Statement]:
        return effects.statements(script.sql, script.dialect, script.default_database)

    def _written(self, statements: Sequence[effects.Statement]) -> dict[Target, str]:
        """Each table of the project that they write, with the first verb that does."""
        find, found = self.production.own_names.find, dict[Target, str]()
        for statement in statements:
            for target in filter(None, map(find, statement.writes)):
                found.setdefault(target, statement.verb)
        return found

    def _reads(
        self, script: Script, statements: Sequence[effects.Statement], coming: Collection[Target]
    ) -> list[Mention]:
        names = self.production.own_names
        kept = {*self._written(statements), script.build and names.find(script.build.target)}
        # Any name in a statement that we cannot read may be one that it writes.
        unread = [range(s.start, s.end) for s in statements if s.effect == "dynamic"]
        mentions = [
            each
            for each in names.mentions(script.sql)
            if each.target not in kept and each.target not in coming
            if not any(each.start in span for span in unread)
        ]
        with self._lock:
            self._look_up({each.target for each in mentions})
            return [each for each in mentions if self._deferred[each.target]]

    def _renamed(self, script: Script, reads: Sequence[Mention]) -> Script:
        sql = renamed(script.sql, reads, self.production.tables, script.dialect)
        if (build := script.build) and build.fingerprint and reads:
            read = json.dumps(sorted({tuple(asdict(each.target).values()) for each in reads}))
            build = replace(build, fingerprint=f"{build.fingerprint}{_DEFERRED}{read}")
        return replace(script, sql=sql, build=build)

    def _deferring(self, audit: Audit, build: Script) -> Audit:
        reads = self._reads(replace(build, sql=audit.query), (), ())
        query = renamed(audit.query, reads, self.production.tables, build.dialect)
        return replace(audit, query=query)

    @contextmanager
    def _sending(self, script: Script, cancel: Cancel | None) -> Iterator[tuple[Script, list[str]]]:
        """The script to send, and notes on what production stands in for."""
        statements = self._statements(script)
        reads = self._reads(script, statements, ())
        sent = self._renamed(script, reads)
        sent = replace(sent, audits=tuple(self._deferring(each, script) for each in script.audits))
        if self.guard:
            self.guard.check(sent, self._statements(sent) if reads else statements)
        labels = sorted({self.production.tables[each.target].label for each in reads})
        notes = [f"Read from production: {', '.join(labels)}"] if labels else []
        if script.read_only or script.rehearsal:
            yield sent, [] if script.columns_only else notes
            return
        written = self._written(statements)
        built = script.build and self.production.own_names.find(script.build.target)
        changed = [
            t for t, verb in written.items() if t != built and verb not in ("CREATE", "DROP")
        ]
        notes += self._clone(changed, script, cancel)
        is_built = False
        try:
            yield sent, notes
            is_built = bool(script.build and script.build.fingerprint)
        finally:
            with self._lock:
                is_dynamic = any(statement.effect == "dynamic" for statement in statements)
                for target in list(self._deferred) if is_dynamic else [*written, built]:
                    self._deferred.pop(target, None)  # type: ignore[arg-type]
                if built and is_built:
                    self._deferred[built] = None

    def _clone(self, targets: list[Target], script: Script, cancel: Cancel | None) -> list[str]:
        """A script that changes a deferred table changes a clone of it."""
        notes = []
        with self._lock:
            self._look_up(targets)
            for target in targets:
                if (table := self._deferred[target]) and table.kind == "table":
                    place = self._located(target)
                    self._inner.create_datasets([(place.database, place.schema)], script.location)
                    sql = table.clone_statement(target, script.dialect)
                    self._inner.execute(
                        Script(
                            sql, script.dialect, script.default_database, location=script.location
                        ),
                        cancel,
                    )
                    del self._deferred[target]
                    notes.append(f"{target.label} starts as a clone of {table.place.label}")
        return notes

    def execute(self, script: Script, cancel: Cancel | None = None) -> Result:
        with self._sending(script, cancel) as (sent, notes):
            result = self._inner.execute(sent, cancel)
        return replace(result, notes=(*notes, *result.notes))

    def pages(self, script: Script, cancel: Cancel | None = None) -> Iterator[Result]:
        with self._sending(script, cancel) as (sent, _):
            yield from self._inner.pages(sent, cancel)

    def stream(
        self, script: Script, cancel: Cancel | None = None
    ) -> "AbstractContextManager[pyarrow.RecordBatchReader]":
        with self._sending(script, cancel) as (sent, _):
            return self._inner.stream(sent, cancel)

    def dry_run(self, script: Script) -> Any:
        sent = self._renamed(script, self._reads(script, self._statements(script), ()))
        return self.__getattr__("dry_run")(sent)


def as_sent(
    warehouse: Warehouse, sql: Iterable[str], coming: Collection[Target]
) -> tuple[str, ...]:
    """An action's statements as a plan or a log shows them."""
    if isinstance(warehouse, DeferringWarehouse):
        return tuple(warehouse.as_sent(text, coming) for text in sql)
    return tuple(sql)


def _deferred_in(table: Table) -> list[Target]:
    """The tables that its last build read from production."""
    fingerprint = table.last_build.fingerprint if table.last_build else ""
    with suppress(ValueError):
        return [Target(*parts) for parts in json.loads(fingerprint.partition(_DEFERRED)[2])]
    return []
