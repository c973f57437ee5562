"""The client of the embedded warehouse. Importing this loads no database."""

import os
import socket
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import Raw, msgpack, structs

from headwater.common.atomic import write_atomically
from headwater.common.paths import DEFAULT_WAREHOUSE, STATE_FOLDER, PathError, refuse_links
from headwater.compiler.model import Dialect, Target
from headwater.warehouses import limits
from headwater.warehouses.duckdb import wire
from headwater.warehouses.duckdb.address import Address
from headwater.warehouses.duckdb.paths import has_tables, is_usable_path
from headwater.warehouses.duckdb.wire import Channel
from headwater.warehouses.interface import (
    DETECT,
    Asides,
    BuildRecord,
    Cancel,
    Cancelled,
    Disconnected,
    LoadOptions,
    Result,
    Script,
    Table,
    WarehouseError,
)

if TYPE_CHECKING:
    import pyarrow

PRODUCTION = "production:"
LOADED = "loaded:"
_LAUNCHES = 3


class DuckDBWarehouse:
    """One environment's tables.

    It also reads the source tables of the file `sources`, and from the file `production` what it
    has not built. `files` maps `gs://` prefixes to folders. With `keep_warm` the engine outlasts
    `close`, until it has been idle for a while or this process ends.
    """

    dialects: frozenset[Dialect] = frozenset({"bigquery", "duckdb"})
    asides: Asides | None = None

    def __init__(
        self,
        file: Path,
        *,
        sources: Path | None = None,
        production: Path | None = None,
        project_dir: Path | None = None,
        files: Mapping[str, Path] = {},
        keep_warm: bool = False,
    ) -> None:
        refuse_links(file)
        self._address = Address(file)
        self.file = self._address.file
        paths = (os.path.realpath(path) if path else "" for path in (sources, production))
        links = wire.Links(
            next(paths),
            next(paths),
            wire.from_path(os.path.realpath(project_dir)) if project_dir else "",
            {prefix: wire.from_path(os.path.realpath(folder)) for prefix, folder in files.items()},
        )
        keeper = os.getpid() if keep_warm else None
        self.hello = wire.Hello(wire.PROTOCOL, os.urandom(8).hex(), links, keeper)
        self._lock = threading.Lock()
        self._idle: list[Channel] = []
        self._starting: socket.socket | None = None
        self._used = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Begin to start the engine, and do not wait for it."""
        with self._lock:
            if not self._starting and not self._idle:
                self._starting = self._address.connect() or self._address.launch()

    def tables(self, targets: Collection[Target] | None = None) -> dict[Target, Table]:
        request = wire.Tables(None if targets is None else list(targets))
        return {table.target: table for table in self.ask(request, list[Table])}

    def all_tables(self, near: Collection[Target]) -> dict[Target, Table]:
        return self.tables()

    def source(self, target: Target) -> Table | None:
        """The table that loading would replace: as other environments read it, if they do."""
        found = self.tables([target, as_loaded(target)])
        kept = found.get(as_loaded(target))
        return structs.replace(kept, target=target) if kept else found.get(target)

    def build_records(self) -> dict[Target, BuildRecord]:
        own = (table for table in self.tables().values() if table.origin == "own")
        return {table.target: table.last_build for table in own if table.last_build}

    def record_code(self, target: Target, code: str, mixed: bool) -> None:
        self.ask(wire.RecordCode(target, code, mixed), None)

    def create_datasets(self, datasets: Collection[tuple[str, str]], location: str = "") -> None:
        self.ask(wire.CreateDatasets(list(datasets)), None)

    def execute(self, script: Script, cancel: Cancel | None = None) -> Result:
        result: Result = self.ask(wire.Execute(script), Result, cancel)
        return result

    def pages(self, script: Script, cancel: Cancel | None = None) -> Iterator[Result]:
        with closing(self.answers(wire.Execute(script, "rows"), cancel)) as answers:
            for answer in answers:
                yield msgpack.decode(answer, type=Result)

    @contextmanager
    def stream(
        self, script: Script, cancel: Cancel | None = None
    ) -> "Iterator[pyarrow.RecordBatchReader]":
        with closing(self.answers(wire.Execute(script, "arrow"), cancel)) as answers:
            yield read_batches(answers)

    def committed(self, receipts: Collection[str]) -> set[str]:
        return set(self.ask(wire.Committed(list(receipts)), list[str]))

    @contextmanager
    def hold(
        self, target: Target, holder: str, cancel: Cancel, waiting_for: Callable[[str], None]
    ) -> Iterator[None]:
        with self._channel() as channel:
            for answer in _exchange(channel, wire.Hold(target, holder), cancel):
                if other := msgpack.decode(answer):
                    waiting_for(other)
            try:
                yield
            finally:
                # An engine that is gone holds nothing.
                with suppress(WarehouseError):
                    list(_exchange(channel, wire.Release(), None))

    def load(
        self,
        file: Path,
        target: Target,
        types: Mapping[str, str] = {},
        options: LoadOptions = DETECT,
    ) -> Table:
        table: Table = self.ask(
            wire.Load(wire.from_path(file.absolute()), target, dict(types), options), Table
        )
        return table

    def close(self) -> None:
        with self._lock:
            channels, self._idle = self._idle, []
            if self._starting:
                channels.append(Channel(self._starting))
                self._starting = None
            elif self._used and not channels and (connection := self._address.connect()):
                channels.append(Channel(connection))
            self._used = False
        for channel in channels:
            with channel.socket, suppress(WarehouseError):
                list(_exchange(channel, wire.Leave(), None))

    def ask(self, request: wire.Request, form: Any, cancel: Cancel | None = None) -> Any:
        (answer,) = self.answers(request, cancel)
        return msgpack.decode(answer, type=form)

    def answers(self, request: wire.Request, cancel: Cancel | None) -> Generator[Raw, None, None]:
        """The parts of the reply, and then the reply."""
        # These are safe to repeat if the engine was just shutting down.
        idempotent = isinstance(request, wire.Tables | wire.Entries | wire.Committed)
        for is_last in (False, True):
            try:
                with self._channel() as channel:
                    yield from _exchange(channel, request, cancel)
                return
            except Disconnected as error:
                if is_last or not (idempotent or str(error) == wire.GONE):
                    raise
                self.close()

    @contextmanager
    def _channel(self) -> Iterator[Channel]:
        channel = self._reuse() or self._open()
        try:
            yield channel
        finally:
            # Hanging up cancels what is under way.
            if channel.busy:
                channel.socket.close()
            else:
                with self._lock:
                    self._idle.append(channel)

    def _reuse(self) -> Channel | None:
        with self._lock:
            while self._idle:
                channel = self._idle.pop()
                try:
                    channel.socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
                except BlockingIOError:
                    return channel
                except OSError:
                    pass
                channel.socket.close()
        return None

    def _open(self) -> Channel:
        with self._lock:
            connection, self._starting, self._used = self._starting, None, True
        deadline, launches = time.monotonic() + limits.START_SECONDS, 0
        while time.monotonic() < deadline and launches <= _LAUNCHES:
            connection = connection or self._address.connect()
            if not connection and (connection := self._address.launch()):
                launches += 1
            if connection:
                channel = Channel(connection)
                try:
                    list(_exchange(channel, self.hello, None))
                    return channel
                except WarehouseError as error:
                    connection.close()
                    connection = None
                    # An engine that is ending hangs up, and the next one will answer.
                    if not isinstance(error, Disconnected):
                        raise
            time.sleep(0.005)
        message = f"The engine of {self._address.file} did not start. {self._address.last_error()}"
        raise WarehouseError(message.strip(), transient=True)


def state_folder(project_dir: Path) -> Path:
    """Where a project's warehouse and records are kept. Git ignores it."""
    folder = project_dir / STATE_FOLDER
    try:
        refuse_links(folder)
        folder.mkdir(exist_ok=True)
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", b"*\n")
    except PathError as error:
        raise WarehouseError(str(error)) from None
    except OSError as error:
        raise WarehouseError(f"Cannot make {folder}: {error.strerror}.") from None
    return folder


def default_file(project_dir: Path) -> Path:
    """The project's own warehouse. If DuckDB cannot use that path, it is with the user's data."""
    file = state_folder(project_dir) / DEFAULT_WAREHOUSE.name
    if is_usable_path(real := file.resolve()) or has_tables(file):
        return file
    from platformdirs import user_data_path

    name = sha256(bytes(real)).hexdigest()[:32]
    return user_data_path("headwater") / "warehouses" / name / file.name


def in_production(target: Target) -> Target:
    """A name by which a script reads production's table, even where it has built its own."""
    return structs.replace(target, database=PRODUCTION + target.database)


def as_loaded(target: Target) -> Target:
    """The name under which a source is kept as it was loaded, once SQL has changed it."""
    return structs.replace(target, database=LOADED + (target.database or "local"))


def stop_engine(file: Path) -> None:
    """Cancel the scripts of a file's engine, if any, and wait until it has closed the file."""
    if connection := Address(file).connect():
        with connection, suppress(WarehouseError):
            list(_exchange(Channel(connection), wire.Leave(stop=True), None))


def read_batches(answers: Iterator[Raw]) -> "pyarrow.RecordBatchReader":
    """Each part is an Arrow stream of its own, and there is at least one."""
    import pyarrow

    values = (msgpack.decode(answer) for answer in answers)
    parts = (pyarrow.ipc.open_stream(value) for value in values if isinstance(value, bytes))
    first = next(parts)
    return pyarrow.RecordBatchReader.from_batches(
        first.schema, chain(first, chain.from_iterable(parts))
    )


def _exchange(channel: Channel, request: wire.Request, cancel: Cancel | None) -> Iterator[Raw]:
    def stop_writing() -> None:
        # The engine cancels the script, but can still send its outcome.
        with suppress(OSError):
            channel.socket.shutdown(socket.SHUT_WR)

    if cancel and cancel.is_set():
        raise Cancelled("Cancelled")
    channel.busy = True
    try:
        with cancel.calling(stop_writing) if cancel else nullcontext():
            channel.send(request)
            while (reply := channel.reply()).part:
                yield reply.value
    except (EOFError, OSError) as error:
        if cancel and cancel.is_set() and isinstance(error, BrokenPipeError):
            raise Cancelled("Cancelled") from None
        raise Disconnected("The warehouse's engine stopped before it answered") from None
    channel.busy = bool(cancel and cancel.is_set())
    if reply.failure:
        raise reply.failure.error()
    yield reply.value
