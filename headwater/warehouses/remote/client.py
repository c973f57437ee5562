"""The `Warehouse` interface for BigQuery and Snowflake."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from headwater.compiler.model import Target
from headwater.warehouses.interface import (
    DETECT,
    Asides,
    BuildRecord,
    Cancel,
    Cancelled,
    LoadOptions,
    Result,
    Script,
    Table,
    Unreadable,
    WarehouseError,
)
from headwater.warehouses.remote import effects, jobs, limits, values
from headwater.warehouses.remote.asides import RemoteAsides
from headwater.warehouses.remote.builds import Builds
from headwater.warehouses.remote.driver import (
    Driver,
    DryRun,
    JobResult,
    Rows,
    ScriptPart,
    Session,
    TableInfo,
)
from headwater.warehouses.remote.guard import Guard, check, without_row_writes
from headwater.warehouses.remote.ledger import Ledger
from headwater.warehouses.remote.probes import with_empty_tables, without_reads

if TYPE_CHECKING:
    import pyarrow

_NO_PROJECT = ("", Script("").default_database)


class _Outcome(NamedTuple):
    rows: Rows
    rows_written: int | None = None
    built: TableInfo | None = None


class RemoteWarehouse:
    """With `keep_warm` the driver's connections outlast `close`."""

    def __init__(
        self, driver: Driver, ledger: Path, guard: Guard | None = None, *, keep_warm: bool = False
    ) -> None:
        self.dialects = frozenset({driver.dialect})
        self.driver, self.ledger = driver, Ledger(ledger)
        self._guard, self._keep_warm = guard, keep_warm
        self._builds = Builds(driver, self.ledger)
        self.asides: Asides | None = RemoteAsides(self)
        # Each table as it was last looked up, for the records of the builds that read it.
        self._seen: dict[Target, TableInfo] = {}

    def tables(self, targets: Collection[Target] | None = None) -> dict[Target, Table]:
        if targets is None:
            return self.all_tables(())
        places = {target: self.located(target) for target in targets}
        found = self.driver.describe(set(places.values()))
        for place in places.values():
            self._seen.pop(place, None)
        self._seen.update(found)
        records, tables, errors = self.ledger.records(found), {}, {}
        for target, place in places.items():
            if (info := found.get(place)) and info.table.unreadable:
                errors[target] = info.table.unreadable
            elif info:
                record = records.get(place)
                if info.protected:
                    record = replace(record or BuildRecord("", True, ""), protected=True)
                tables[target] = replace(info.table, target=target, last_build=record)
        if errors:
            raise Unreadable(tables, errors)
        return tables

    def all_tables(self, near: Collection[Target]) -> dict[Target, Table]:
        """Those of the connection's own project, and those in the datasets of `near`."""
        datasets = {(self._database(target.database), target.schema) for target in near}
        listed = {table.target: table for table in self.driver.names(datasets)}
        own = self._guard.owns if self._guard else bool
        first = sorted(listed, key=lambda t: (not own(t.schema), t not in near, t))
        try:
            return listed | self.tables(first[: limits.DESCRIBED_TABLES])
        except Unreadable as error:
            return listed | error.found

    def build_records(self) -> dict[Target, BuildRecord]:
        return self.ledger.all_records()

    def record_code(self, target: Target, code: str, mixed: bool) -> None:
        for place, record in self.ledger.records([self.located(target)]).items():
            self.ledger.record(place, replace(record, code=code, mixed=mixed))

    def create_datasets(self, datasets: Collection[tuple[str, str]], location: str = "") -> None:
        for project, dataset in datasets:
            if self._guard:
                self._guard.require_own(dataset, f"{project}.{dataset}")
        self.ledger.prune()
        located = {(self._database(project), dataset) for project, dataset in datasets}
        self.driver.create_datasets(located, location)

    def execute(self, script: Script, cancel: Cancel | None = None) -> Result:
        pages = list(self.pages(script, cancel))
        return replace(pages[-1], rows=[row for page in pages for row in page.rows])

    def pages(self, script: Script, cancel: Cancel | None = None) -> Iterator[Result]:
        with self._running(script, cancel or Cancel()) as done:
            table = done.built.table if done.built else None
            facts = {"table_rows": table.rows, "table_version": table.version} if table else {}
            for page in values.results(done.rows, script.max_rows, done.rows_written):
                yield replace(page, **facts)

    @contextmanager
    def stream(
        self, script: Script, cancel: Cancel | None = None
    ) -> "Iterator[pyarrow.RecordBatchReader]":
        with self._running(script, cancel or Cancel()) as done:
            yield values.batches(done.rows, script.max_rows)

    def committed(self, receipts: Collection[str]) -> set[str]:
        reconciled = {name: self._builds.reconciled(name) for name in receipts}
        return {name for name, found in reconciled.items() if found and found.state == "committed"}

    @contextmanager
    def hold(
        self, target: Target, holder: str, cancel: Cancel, waiting_for: Callable[[str], None]
    ) -> Iterator[None]:
        place = self.located(target)
        with self.ledger.hold(place, holder, cancel, waiting_for):
            # A run that died may have left jobs running.
            self.stop_jobs_on(place)
            yield

    def stop_jobs_on(self, place: Target) -> None:
        for receipt in self.ledger.in_progress():
            if receipt.build.target == place:
                self._builds.reconciled(receipt.build.receipt)

    def settle(self, prefix: str) -> Iterator[tuple[Target, str]]:
        """Ends the jobs that a lost run left behind, and says what became of each."""
        outcomes = {
            "committed": "had written all its rows",
            "failed": "is stopped, and can be run again",
            "partial": "is stopped, and may have written some of its rows",
        }
        for receipt in self.ledger.in_progress():
            if receipt.build.receipt.startswith(prefix):
                try:
                    outcome = outcomes[
                        (self._builds.reconciled(receipt.build.receipt) or receipt).state
                    ]
                except WarehouseError as error:
                    outcome = f"could not be settled: {error}"
                yield receipt.build.target, f"Job {receipt.job or '(id unknown)'} {outcome}"

    def dry_run(self, script: Script) -> DryRun | None:
        """What a script would read; None where the warehouse does not say."""
        return self.driver.dry_run(*self._checked(script))

    def load(
        self,
        file: Path,
        target: Target,
        types: Mapping[str, str] = {},
        options: LoadOptions = DETECT,
    ) -> Table:
        raise WarehouseError(
            "Files are loaded into DuckDB only. Here, use the warehouse's own loader, "
            "or `insert` in the Python API."
        )

    def close(self) -> None:
        if not self._keep_warm:
            self.driver.close()

    def located(self, target: Target) -> Target:
        return replace(target, database=self._database(target.database))

    def _database(self, name: str) -> str:
        return self.driver.database if name in _NO_PROJECT else name

    def _statements(self, script: Script) -> list[effects.Statement]:
        return effects.statements(
            script.sql, script.dialect, script.default_database, self.driver.schema
        )

    def _checked(self, script: Script) -> tuple[Script, list[effects.Statement]]:
        if script.dialect not in self.dialects:
            raise WarehouseError(f"This warehouse cannot run SQL written for {script.dialect}.")
        script = replace(script, default_database=self._database(script.default_database))
        found = self._statements(script)
        if script.rehearsal:
            sql = without_row_writes(script, found)
            return self._checked(replace(script, sql=sql, rehearsal=False, read_only=True))
        check(script, found, self._guard)
        if script.columns_only:
            is_parsed = script.dialect == "bigquery"
            sql = without_reads(script.sql) if is_parsed else with_empty_tables(script.sql, found)
            script = replace(script, sql=sql)
            found = self._statements(script)
        if script.action:
            script = replace(script, action=self.located(script.action))
        if script.whole_table:
            script = replace(script, whole_table=self.located(script.whole_table))
        if self._guard and self._guard.max_bytes_billed:
            script = replace(script, max_bytes_billed=self._guard.max_bytes_billed)
        if build := script.build:
            if self._guard:
                self._guard.require_own(build.target.schema, str(build.target))
            script = replace(script, build=replace(build, target=self.located(build.target)))
        return script, found

    @contextmanager
    def _running(self, script: Script, cancel: Cancel) -> Iterator[_Outcome]:
        script, found = self._checked(script)
        if cancel.is_set():
            raise Cancelled("Cancelled")
        if not found:
            yield _Outcome(Rows((), (), iter(())))
            return
        most = None if script.max_rows is None else script.max_rows + 1
        if len(found) == 1 and (rows := self.driver.rows_without_job(script, most)):
            yield _Outcome(_cancellable(rows, cancel))
            return
        with self.driver.session(script, found, cancel) as session:
            if script.build:
                # Nobody reads a build's rows, and an error in fetching them must not fail it.
                yield _Outcome(Rows((), (), iter(())), *self._build(session, script, found, cancel))
                return
            for part in session.parts():
                job, result = _run_job(session, part, cancel)
            self._forget_written(found)
            last = found[-1]
            if last.effect in ("writes", "temporary") and len(found) == 1:
                yield _Outcome(Rows((), (), iter(())), result.rows_written)
            else:
                yield _Outcome(_cancellable(session.rows(job, most), cancel), result.rows_written)

    def _build(
        self, session: Session, script: Script, found: Sequence[effects.Statement], cancel: Cancel
    ) -> tuple[int | None, TableInfo | None]:
        """Returns the count of rows written, and the table."""
        # It imports sqlglot, which queries do not need.
        from headwater.warehouses.remote.provenance import trace

        build = script.build
        assert build is not None
        inputs: dict[Target, str] = {}
        receipt, uncacheable_reason = self._builds.begin(build, script.location), ""
        if build.aside:
            (record,) = self.ledger.records([self.located(build.aside)]).values()
            inputs, uncacheable_reason = dict(record.inputs), record.unprovable
            build = replace(build, fingerprint=record.fingerprint or build.fingerprint)
        elif build.fingerprint:
            # Read before the job, so that a change while it runs counts as a change.
            inputs, uncacheable_reason = trace(self._as_last_seen, script, found)
        try:
            _, result = self._builds.run(session, session.parts(), receipt, cancel)
        finally:
            self._forget_written(found)
        jobs.sender.get().jobs_done()
        is_new = found[-1].verb == "CREATE" and len(found) == 1 and bool(build.fingerprint)
        try:
            built = self._builds.finish(build, inputs, uncacheable_reason, result, is_new)
        except WarehouseError as error:
            raise WarehouseError(f"It was written, but could not be documented: {error}") from None
        if built:
            self._seen[build.target] = built
        return result.rows_written, built

    def _as_last_seen(self, targets: Collection[Target]) -> dict[Target, TableInfo]:
        """An older version in a build's record can only make the cache miss."""
        seen = {target: self._seen.get(target) for target in targets}
        known = {target: info for target, info in seen.items() if info and info.table.version}
        unknown = [target for target in targets if target not in known]
        return known | (self.driver.describe(unknown) if unknown else {})

    def _forget_written(self, found: Sequence[effects.Statement]) -> None:
        for statement in found:
            if statement.effect == "dynamic":
                self._seen.clear()
            for target in statement.writes:
                self._seen.pop(target, None)


def _run_job(session: Session, part: ScriptPart, cancel: Cancel) -> tuple[str, JobResult]:
    if cancel.is_set():
        raise Cancelled("Cancelled")
    name = f"headwater_{os.urandom(16).hex()}"
    try:
        job = session.submit(part, name)
    except Cancelled:
        # The request may have arrived although its answer did not.
        with suppress(WarehouseError):
            session.stop(name)
        raise
    result = jobs.wait_for(session, job, cancel)
    if result.error:
        result.error.transient &= not any(statement.lasts for statement in part.statements)
        raise result.error
    return job, result


def _cancellable(rows: Rows, cancel: Cancel) -> Rows:
    def pages() -> Iterator[list[Sequence[object]]]:
        for page in rows.pages:
            if cancel.is_set():
                raise Cancelled("Cancelled")
            yield page

    return rows._replace(pages=pages())
