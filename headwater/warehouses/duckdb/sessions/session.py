"""One attempt at a script: its connection, its view of the catalogue, and its transactions.

A plain script commits each statement. A build runs *whole*, in one transaction. DuckDB has no
savepoints, so a build that turns out to need one starts again *staged*: it writes to temporary
copies, which replace the tables at its end. A script's own transaction is staged in the same way.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Literal, NamedTuple, TypeVar

import duckdb
from msgspec import structs

from headwater.compiler.model import Target
from headwater.warehouses.duckdb.client import LOADED, PRODUCTION, as_loaded
from headwater.warehouses.duckdb.job import Job
from headwater.warehouses.duckdb.sessions.attempts import (
    Conflict,
    NeedsStaging,
    Trace,
    retry_on_conflict,
)
from headwater.warehouses.duckdb.sessions.errors import is_conflict
from headwater.warehouses.duckdb.sessions.linked import LinkedWarehouses
from headwater.warehouses.duckdb.storage import contents, journal, versions
from headwater.warehouses.duckdb.storage.catalog import (
    SESSION,
    Changes,
    Dataset,
    Entry,
    Items,
    Key,
    Stored,
    applied,
    dataset_of,
    digest,
    key_of,
)
from headwater.warehouses.duckdb.storage.store import Store
from headwater.warehouses.interface import Script, WarehouseError

Mode = Literal["plain", "whole", "staged"]
T = TypeVar("T")
_ABORTED = "Transaction is aborted due to concurrent update against one of its tables"


class _Savepoint(NamedTuple):
    mode: Mode
    changes: Changes
    temporary: Changes


class Session:
    def __init__(
        self, store: Store, linked: LinkedWarehouses, job: Job, script: Script, mode: Mode
    ) -> None:
        self.store, self.linked, self.job = store, linked, job
        self.script, self.mode = script, mode
        self.trace = Trace()
        self.token = os.urandom(8).hex()
        # Released when the session closes.
        self.resources = ExitStack()
        self.connection = job.cursor = store.cursor()
        self.snapshot: Items = store.items
        self.changes: Changes = {}
        self.temporary: Changes = {}
        self.notes: dict[str, None] = {}
        # The temporary views that alias our views in DuckDB's own SQL.
        self.alias_views: dict[str, Target] = {}
        # The script has said BEGIN TRANSACTION.
        self.in_transaction = False
        # The connection holds something that the next script must not see.
        self.connection_dirty = False
        # It loads a source, which nothing else may change for other environments.
        self.is_loading = False
        self._looked_up: set[Key] = set()
        self._edits: dict[Key, versions.Edits] = {}
        self._savepoint: _Savepoint | None = None
        self._open = self._clock_overridden = False
        self._began_at = 0.0
        self._functions_at_begin = store.registered
        self._at_begin: tuple[Items, Changes, Changes] = ({}, {}, {})

    def run(self, sql: str) -> duckdb.DuckDBPyConnection:
        self.job.check()
        try:
            return self.connection.execute(sql)
        except duckdb.Error as error:
            self._raise_if_conflict(error)
            raise

    def _raise_if_conflict(self, error: duckdb.Error) -> None:
        # A table that we had just looked up may have been replaced under us.
        unbound = isinstance(error, duckdb.CatalogException | duckdb.BinderException)
        with self.store.lock:
            if is_conflict(error) or (
                unbound and any(map(self.changed_since_snapshot, self._looked_up))
            ):
                raise Conflict from error

    def step(self, work: Callable[[], T]) -> T:
        """Do one statement's work. On its own, it sees what others committed and can be retried."""
        if (self._savepoint or self).mode != "plain":
            return work()
        if self.in_transaction:
            for _ in range(2 if self._savepoint else 1):
                with suppress(Conflict):
                    return work()
            raise WarehouseError(_ABORTED)

        def attempt() -> T:
            self.snapshot = self.store.items
            return work()

        return retry_on_conflict(self.job, attempt)

    def value(self, sql: str) -> Any:
        return self.run(sql).fetchall()[0][0]

    def note(self, text: str) -> None:
        self.notes[text] = None

    def note_ignored(self, what: str) -> None:
        self.note(f"{what} has no local meaning and was passed over")

    def ensure_functions(self, load: Callable[[duckdb.DuckDBPyConnection], None]) -> None:
        self.store.register(load)
        if self._open and load not in self._functions_at_begin:
            # As with a schema, a transaction cannot see functions created after it began.
            raise Conflict

    def set_clock(self, is_read: bool) -> None:
        """BigQuery's clock stands still in a script's own transaction, and DuckDB's in any."""
        differs = is_read and (self._open or self.in_transaction)
        if self.script.dialect != "duckdb" and (differs or self._clock_overridden):
            self._clock_overridden = self.connection_dirty = True
            now = self._began_at if self.in_transaction else time.time()
            self.run(f"CREATE OR REPLACE TEMP MACRO get_current_timestamp() AS to_timestamp({now})")

    def get(self, key: Key) -> Any:
        if key[1].schema == SESSION:
            return self.temporary.get(key)
        if key in self.changes:
            return self.changes[key]
        if key not in self.snapshot and self.store.claim(dataset_of(key[1])):
            raise Conflict
        self._looked_up.add(key)
        return self.snapshot.get(key)

    def all_items(self) -> Items:
        return applied(self.snapshot, self.changes)

    def put(self, item: Stored) -> None:
        self._set(key_of(item), item)

    def drop(self, item: Stored) -> None:
        self._set(key_of(item), None)
        if isinstance(item, Entry):
            self.discard(item)

    def _set(self, key: Key, item: Stored | None) -> None:
        self.check_writable(key[1])
        (self.temporary if key[1].schema == SESSION else self.changes)[key] = item

    def check_writable(self, target: Target) -> None:
        if target.schema == SESSION:
            return
        if target.database.startswith(PRODUCTION):
            raise WarehouseError("Production's tables can only be read from here")
        if target.database.startswith(LOADED):
            raise WarehouseError("Only loading a file can change a source")
        if self.script.read_only:
            name = str(target).rstrip(".")
            raise WarehouseError(f"This script may only read, but it would change {name}")
        self.trace.written[target] = None

    def changed_since_snapshot(self, key: Key) -> bool:
        """Whether another script has committed a change to it since our snapshot."""
        then, now = self.snapshot.get(key), self.store.items.get(key)
        return (then and then.revision) != (now and now.revision)

    def place(self, target: Target) -> tuple[str, ...]:
        """DuckDB's name for a new table."""
        self.check_writable(target)
        if target.schema == SESSION:
            return self.temporary_place(target.name)
        schema = self.store.schema(dataset_of(target))
        if self.mode == "staged":
            return self.temporary_place(target.name)
        if self._open and key_of(schema) not in self._at_begin[0]:
            # Our transaction is older than the schema, and cannot see it.
            raise Conflict
        return self.store.place(schema, target.name)

    def temporary_place(self, name: str) -> tuple[str, ...]:
        self.connection_dirty = True
        # DuckDB's own SQL knows its temporary tables by their bare names.
        suffix = "" if self.script.dialect == "duckdb" else f"~{os.urandom(4).hex()}"
        return "temp", "main", name + suffix

    def ensure_dataset(self, target: Target) -> None:
        dataset = dataset_of(target)
        if dataset.schema != SESSION and not self.get(("dataset", dataset)):
            self.changes["dataset", dataset] = Dataset(dataset)

    def create(self, entry: Entry) -> Entry:
        """Record a table or view that has just been created, and its dataset if that is new."""
        self.ensure_dataset(entry.target)
        now = time.time()
        entry = structs.replace(entry, created_at=now, modified_at=now)
        self.put(entry)
        return entry

    def touch(self, entry: Entry, **fields: Any) -> Entry:
        """Record a change to a table's rows or columns."""
        entry = structs.replace(entry, version="", rows=None, modified_at=time.time(), **fields)
        self.put(entry)
        return entry

    def edited(self, entry: Entry, rows: int, updates: bool) -> None:
        """Record DML. `updates` says whether it may have changed rows where they stand."""
        key, touched = key_of(entry), self.touch(entry)
        earlier = self._edits.pop(key, None)
        if entry is self.snapshot.get(key):
            self._edits[key] = versions.Edits(touched, rows, updates)
        elif earlier and entry is earlier.entry:
            self._edits[key] = versions.Edits(
                touched, earlier.rows + rows, earlier.updates or updates
            )

    def with_version(self, entry: Entry, compare: bool = True) -> Entry:
        """A table that we have written, with its old version if its rows are as they were."""
        new, old = versions.with_version(self.connection, entry), self.snapshot.get(key_of(entry))
        if not (compare and isinstance(old, Entry) and versions.may_be_same(old, new)):
            return new
        edits = self._edits.get(key_of(entry))
        few = edits if edits and edits.entry is entry and edits.are_few(old) else None
        if few and few.updates:
            return new
        # If another script replaces the table meanwhile, our commit is a conflict.
        gone = suppress(duckdb.CatalogException, duckdb.BinderException)
        with self.store.separate_cursor() as before, gone:
            where = versions.around_edits(before, self.connection, few) if few else "TRUE"
            if versions.same_rows(before, old, self.connection, new, where):
                return structs.replace(new, version=old.version)
        return new

    def discard(self, entry: Entry) -> None:
        """Drop what DuckDB holds of a table or view."""
        if entry.place and not self.must_keep(entry):
            self.run(_drop(entry))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Runs the block atomically."""
        own = not self._open and self.mode != "whole"
        self._begin()
        try:
            yield
            if own:
                self._commit()
        except BaseException:
            if own:
                self._roll_back()
            raise

    def begin(self) -> None:
        if self.in_transaction:
            raise WarehouseError("A transaction is already in progress")
        self.in_transaction, self._began_at = True, time.time()
        if self.mode == "plain":
            self.snapshot = self.store.items
        if self.mode == "whole" or self.script.dialect == "duckdb":
            self._begin()
            return
        # BigQuery's transaction goes on after a statement fails, and DuckDB's does not.
        self._savepoint = _Savepoint(self.mode, self.changes.copy(), self.temporary.copy())
        self.mode = "staged"

    def end(self, commit: bool) -> None:
        if not self.in_transaction:
            raise WarehouseError("There is no transaction in progress")
        self.in_transaction = False
        if self.mode == "whole":
            if not commit:
                raise NeedsStaging
            return
        saved, self._savepoint = self._savepoint, None
        self.mode = saved.mode if saved else self.mode
        try:
            if commit and saved and self.mode == "plain":
                self.publish()
            if commit and self._open:
                self._commit()
            saved = None if commit else saved
        except Conflict:
            raise WarehouseError(_ABORTED) from None
        finally:
            self._roll_back()
            if saved:
                _, self.changes, self.temporary = saved

    def must_keep(self, entry: Entry) -> bool:
        """Whether we may have to go back to this table, so that only a copy may be changed."""
        if self.mode != "staged":
            return False
        saved = self._savepoint
        kept = saved and (saved.changes | saved.temporary).get(key_of(entry))
        return entry.in_file or (isinstance(kept, Entry) and kept.place == entry.place)

    def recover(self) -> None:
        """Prepare to continue after an error that the script handles."""
        if self.mode == "whole" and self._open:
            raise NeedsStaging

    def _begin(self) -> None:
        if not self._open:
            self._functions_at_begin = self.store.registered
            self._at_begin = (self.store.items, self.changes.copy(), self.temporary.copy())
            self.run("BEGIN TRANSACTION READ ONLY" if self.script.read_only else "BEGIN")
            self._open = True

    def _commit(self) -> None:
        if self.changes and self.mode == "plain":
            with self.store.lock:
                self.commit_changes("")
        else:
            # A transaction that has failed must say so. A bare COMMIT would roll back in silence.
            self.run("SELECT 1; COMMIT")
            self._open = False

    def _roll_back(self) -> None:
        if self._open:
            _, self.changes, self.temporary = self._at_begin
            self._open = False
            # A commit that fails has already rolled back.
            with suppress(duckdb.TransactionException):
                self.connection.execute("ROLLBACK")

    def commit_changes(self, receipt: str) -> None:
        """The caller holds the store's lock."""
        for key, item in list(self.changes.items()):
            if self.changed_since_snapshot(key):
                if item != Dataset(key[1]) or key not in self.store.items:
                    raise Conflict
                del self.changes[key]
        self._begin()
        self._protect_sources()
        self._keep_build_records()
        with self.job.committing():
            try:
                self.store.commit(self.connection, self.changes, receipt)
            except duckdb.Error as error:
                self._raise_if_conflict(error)
                raise
        self.changes, self._open = {}, False

    def _protect_sources(self) -> None:
        """Production may read this file's sources, so SQL changes only this environment's copy."""
        for key, item in list(self.changes.items()):
            old, kept_key = self.store.items.get(key), (key[0], as_loaded(key[1]))
            if self.is_loading and isinstance(kept := self.store.items.get(kept_key), Entry):
                self.run(_drop(kept))
                self.changes[kept_key] = None
            elif not self.is_loading:
                if isinstance(old, Entry) and old.origin == "source":
                    self._keep_as_loaded(old)
                if isinstance(item, Entry) and item.origin == "source":
                    self.changes[key] = structs.replace(item, origin="own")

    def _keep_build_records(self) -> None:
        """A table that other SQL replaces, say to tidy it, stays incremental or protected."""
        for key, new in list(self.changes.items()) if not self.is_loading else ():
            old = self.store.items.get(key)
            if not (isinstance(old, Entry) and isinstance(new, Entry)) or new.last_build:
                continue
            if old.last_build and old.kind == new.kind == "table":
                record = structs.replace(old.last_build, version=versions.random_version())
                self.changes[key] = structs.replace(new, last_build=record)

    def _keep_as_loaded(self, source: Entry) -> None:
        place = (journal.SCHEMA, f"source {digest(source.target)}")
        kept = structs.replace(source, target=as_loaded(source.target), place=place)
        # A separate cursor still sees the rows that our transaction has changed.
        with self.store.separate_cursor() as cursor:
            cursor.execute(f"BEGIN; {kept.creation} AS FROM {source.sql}")
            self.store.commit(cursor, {key_of(kept): kept})
        label = source.target.label
        self.note(f"Only this environment sees the change to the source table {label}")

    def publish(self) -> None:
        """Put a staged build's copies in place of the tables, in a transaction left open."""
        self._begin()
        for key, item in list(self.changes.items()):
            before = self.snapshot.get(key)
            after = item if isinstance(item, Entry) else None
            if isinstance(before, Entry) and before.in_file and not (after and after.in_file):
                self.run(_drop(before))
            if after and after.place and not after.in_file:
                schema = self.store.schema(dataset_of(after.target))
                table = structs.replace(after, place=self.store.place(schema, after.target.name))
                self.copy_table(after, table)
                self.changes[key] = table

    def copy_table(self, original: Entry, copy: Entry) -> None:
        for statement in contents.copy_table(self.connection, original, copy):
            self.run(statement)

    def close(self) -> None:
        self.job.cursor = None
        if self._open or self.connection_dirty or self.job.cancel.is_set():
            self.connection.close()
        else:
            self.store.reuse(self.connection)
        self.resources.close()


def _drop(entry: Entry) -> str:
    return f"DROP {'VIEW' if entry.view else 'TABLE'} IF EXISTS {entry.sql}"
