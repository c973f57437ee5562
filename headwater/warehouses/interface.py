"""The interface that every warehouse implements."""

import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from headwater.common.errors import HeadwaterError
from headwater.compiler.model import ColumnDoc, Dialect, Overrides, Target

if TYPE_CHECKING:
    import pyarrow

# Starts the name of a table that holds a build's rows until they are audited. As a suffix, a
# wildcard table would take it in.
ASIDE_PREFIX = "_headwater_audit_"
_NUMBER = re.compile(
    r"(INT64|FLOAT64|(BIG)?NUMERIC|DECIMAL|DOUBLE|FLOAT|U?INTEGER|U?(TINY|SMALL|BIG|HUGE)INT)"
    r"(\([\d, ]+\))?"
)


class WarehouseError(HeadwaterError):
    """The warehouse refused or failed. `line` counts from 1 in the script that was sent."""

    def __init__(
        self,
        message: str,
        *,
        line: int | None = None,
        missing: Target | None = None,
        transient: bool = False,
    ) -> None:
        super().__init__(message)
        self.line = line
        self.missing = missing
        # Nothing was written, and trying again may work.
        self.transient = transient


class Cancelled(WarehouseError):
    """The script was stopped on request."""


class Disconnected(WarehouseError):
    """The warehouse went away mid-script; only its receipt tells whether a build committed."""


class Unreadable(WarehouseError):
    """Some tables could not be looked up. Those that could are in `found`."""

    def __init__(self, found: "dict[Target, Table]", errors: dict[Target, str]) -> None:
        super().__init__(next(iter(errors.values())))
        self.found, self.errors = found, errors


class CannotRehearse(WarehouseError):
    """The script has a write that this warehouse could not undo."""


class Cancel:
    """Stops the scripts that were given it. Any thread may call `set`."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], None]] = []

    def set(self) -> None:
        with self._lock:
            self._event.set()
            callbacks = list(self._callbacks)
        for callback in callbacks:
            callback()

    def is_set(self) -> bool:
        return self._event.is_set()

    def wait(self, seconds: float) -> bool:
        return self._event.wait(seconds)

    @contextmanager
    def calling(self, callback: Callable[[], None]) -> Iterator[None]:
        """Call back if cancelled before or during the block."""
        with self._lock:
            self._callbacks.append(callback)
            already = self._event.is_set()
        try:
            if already:
                callback()
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)


class Column(Struct, frozen=True):
    name: str
    # As the script's dialect spells it: INT64, ARRAY<STRUCT<key STRING>>.
    type: str

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.fullmatch(self.type))


class LoadOptions(Struct, frozen=True):
    """How to read a file of text. What is left out is detected from the file."""

    separator: str = ""
    # Lines count from 1. 0 says that the file has no header.
    header_line: int | None = None
    decimal_mark: Literal["", ".", ","] = ""
    date_order: Literal["", "DMY", "MDY"] = ""
    # Lines to leave out, such as "2, 40-42".
    skip_lines: str = ""
    # Whether to load totals, units, repeats of the header and empty rows as data.
    keep_rows: bool = False
    # The table's description, for a file of any format.
    description: str = ""


DETECT = LoadOptions()


class Builder(Struct, frozen=True, omit_defaults=True):
    """Tells one project's tables from those of others in the same warehouse."""

    project: str
    overrides: Overrides = Overrides()


class Span(NamedTuple):
    """Values of a backfill's variable, as hours since the year 1. The end is not included."""

    variable: str
    start: int
    end: int


class History(Struct, frozen=True, omit_defaults=True):
    """Where a table's rows came from. An increment adds to it, and a rebuild starts it anew."""

    # Of the last build. Version 0.1 did not record it.
    builder: Builder | None = None
    # Something else made the table, and the builder has only added to it.
    is_adopted: bool = False
    backfilled: tuple[Span, ...] = ()
    # The table that it started as a copy of, after a rename.
    carried_from: Target | None = None


class Build(Struct, frozen=True, omit_defaults=True):
    """Marks a script as an action's write. On DuckDB it then commits whole or not at all."""

    target: Target
    # Names this one write. It commits with the rows, so that a retry can tell whether it happened.
    receipt: str
    # The runner's digest of what it asked for, handed back in the `BuildRecord`.
    fingerprint: str = ""
    protected: bool = False
    description: str = ""
    columns: tuple[ColumnDoc, ...] = ()
    labels: dict[str, str] = {}
    # The temporary table whose rows it swaps in. Only those count as written.
    staging: str = ""
    # False where the cache is off: a large table's old and new rows are then not compared.
    compare_rows: bool = True
    # For the `BuildRecord`.
    code: str = ""
    mixed: bool = False
    history: History = History()
    # Put the table's access policies back once it is replaced.
    keeps_policies: bool = False
    # The table that its rows were built in. It is recorded with what that build read.
    aside: Target | None = None
    passed: tuple[str, ...] = ()
    earlier_rows: tuple[int, ...] = ()


class BuildRecord(Struct, frozen=True, omit_defaults=True):
    """What the warehouse knows of a table's last build: the facts that the run cache needs."""

    fingerprint: str
    protected: bool
    # The table's version as the build left it.
    version: str
    # Each table and view that the SQL read, looking through views, with the version that it saw.
    inputs: tuple[tuple[Target, str], ...] = ()
    # Why the same script on the same inputs might do something else: "calls CURRENT_DATE".
    unprovable: str = ""
    # A digest of the code of the table and of everything upstream, as it went into the build.
    code: str = ""
    # Other code wrote some of its rows, or some of the rows that it read.
    mixed: bool = False
    history: History = History()
    # The table's time of modification as the build left it, where that is known.
    modified_at: float | None = None
    # Digests of the assertions that all of its rows had passed when it was published.
    passed: tuple[str, ...] = ()
    # Its counts of rows after the builds before this one, oldest first.
    earlier_rows: tuple[int, ...] = ()


class Layout(Struct, frozen=True):
    """How a table is partitioned and clustered, in capitals."""

    # The column, and then the unit of time or the range's start, end and interval.
    partition: tuple[str, ...] = ()
    cluster: tuple[str, ...] = ()


class Table(Struct, frozen=True, omit_defaults=True):
    target: Target
    kind: Literal["table", "view", "materialized view", "external"]
    columns: tuple[Column, ...]
    # Differs after any change to the rows, columns or definition; a write that changed no row
    # keeps it. Empty where the warehouse cannot tell.
    version: str = ""
    # "source" was loaded as a source, here or for the repository. "production" has not been
    # built in this environment: reading it reads production's, and writing it starts afresh.
    origin: Literal["own", "source", "production"] = "own"
    modified_at: float | None = None
    rows: int | None = None
    last_build: BuildRecord | None = None
    description: str = ""
    # From `load` only, what it had to decide: "Skipped 1 line above the header".
    notes: tuple[str, ...] = ()
    # Given by a warehouse that cannot replace a table with one of another layout.
    layout: Layout | None = None
    # Why it could not be looked up. Nothing else is then known of it, not even that it exists.
    unreadable: str = ""


class JobRecord(Struct, frozen=True, omit_defaults=True):
    """A job on a remote warehouse. Its cost is None where the warehouse does not say."""

    id: str
    bytes_billed: int | None = None
    slot_ms: int | None = None


class Parameter(Struct, frozen=True):
    """A named query parameter. The value is in the form that results use."""

    name: str
    type: str
    value: Any


class Audit(Struct, frozen=True):
    """A query for the rows that must not be published."""

    query: str
    allowed_rows: int
    # How many of the rows to hand back.
    sample_rows: int


class Finding(Struct, frozen=True, omit_defaults=True):
    """What an audit found, or the error that it ended in."""

    rows: int = 0
    sample: "Result | None" = None
    error: str = ""


class Script(Struct, frozen=True, omit_defaults=True):
    """One or more statements that share variables and temporary tables."""

    sql: str
    dialect: Dialect = "bigquery"
    # The project that a name without one belongs to.
    default_database: str = "local"
    parameters: tuple[Parameter, ...] = ()
    # Refuse every write that would outlast the script.
    read_only: bool = False
    max_rows: int | None = None
    build: Build | None = None
    # Run it, writes included, give its result, and then undo it.
    rehearsal: bool = False
    # Only the result's columns are wanted, so the warehouse need not read any rows.
    columns_only: bool = False
    # The SQL only selects all of this table, so the warehouse may list its rows instead.
    whole_table: Target | None = None
    # The action that sends it. Snowflake needs a schema for temporary tables, and takes that one.
    action: Target | None = None
    # The project's BigQuery location.
    location: str = ""
    # BigQuery refuses the job if it would bill more. 0 leaves that to the connection.
    max_bytes_billed: int = 0
    # Only for a warehouse without `asides`. They see the build, which is undone if one fails.
    audits: tuple[Audit, ...] = ()


class Result(Struct, frozen=True, omit_defaults=True):
    """A script's last result.

    INT64, finite FLOAT64, BOOL, STRING and NULL are Python's own; arrays are lists and structs
    are dicts; the rest is text as BigQuery prints it.
    """

    columns: tuple[Column, ...] = ()
    rows: list[list[Any]] = []
    truncated: bool = False
    rows_written: int | None = None
    # The script ended early, at a RETURN.
    returned: bool = False
    # For the log: "GRANT has no local meaning and was passed over".
    notes: tuple[str, ...] = ()
    # What a build read, through views too, where the warehouse tells.
    inputs: tuple[Target, ...] = ()
    # A build's table as it left it, where the warehouse tells.
    table_rows: int | None = None
    table_version: str = ""
    # One for each audit, up to the first that ended in an error.
    findings: tuple[Finding, ...] = ()


class Asides(Protocol):
    """Keeps track of the tables that hold rows until they have been audited."""

    @property
    def can_copy(self) -> bool:
        """Whether one can replace a table without its rows being read."""

    def holding(
        self, aside: Target, location: str, cancel: Cancel, warn: Callable[[str], None]
    ) -> AbstractContextManager[None]:
        """The table may be made in the block, and is dropped at its end."""

    def sweep(self, datasets: Collection[tuple[str, str]], location: str) -> None:
        """Drop those that a killed run left in these datasets."""


class Warehouse(Protocol):
    """Safe to call from many threads."""

    # The dialects whose scripts it runs.
    dialects: frozenset[Dialect]
    # None where a build can be audited inside its own transaction.
    asides: Asides | None

    def tables(self, targets: Collection[Target] | None = None) -> dict[Target, Table]:
        """Those of the targets that exist, or all tables and views."""

    def all_tables(self, near: Collection[Target]) -> dict[Target, Table]:
        """As `tables()`, with those beside these targets where they are in another project."""

    def build_records(self) -> dict[Target, BuildRecord]:
        """Of all that was built here. A table may have been dropped or replaced since."""

    def record_code(self, target: Target, code: str, mixed: bool) -> None:
        """Amend the record of a table that the cache has proved new code would leave the same."""

    def create_datasets(self, datasets: Collection[tuple[str, str]], location: str = "") -> None:
        """Make the missing ones of these (project, dataset) pairs."""

    def execute(self, script: Script, cancel: Cancel | None = None) -> Result: ...

    def pages(self, script: Script, cancel: Cancel | None = None) -> Iterator[Result]:
        """The last result in pieces of bounded size. There is at least one."""

    def stream(
        self, script: Script, cancel: Cancel | None = None
    ) -> "AbstractContextManager[pyarrow.RecordBatchReader]":
        """The last result as Arrow batches, in bounded memory."""

    def committed(self, receipts: Collection[str]) -> set[str]:
        """Those of the builds that took effect."""

    def hold(
        self, target: Target, holder: str, cancel: Cancel, waiting_for: Callable[[str], None]
    ) -> AbstractContextManager[None]:
        """Be the only run that writes a table. It is released if the holder dies."""

    def load(
        self,
        file: Path,
        target: Target,
        types: Mapping[str, str] = {},
        options: LoadOptions = DETECT,
    ) -> Table:
        """Make or replace a source table from a CSV, JSON or Parquet file.

        `types` gives the types of some columns, in place of those that their values suggest.
        """

    def close(self) -> None: ...
