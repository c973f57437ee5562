"""Resolves the names in one statement. This is the translator's `Context`."""

from collections.abc import Callable

from msgspec import structs

from headwater.compiler.model import Target
from headwater.sql.catalogue import Routine
from headwater.warehouses import limits
from headwater.warehouses.duckdb.names import routines
from headwater.warehouses.duckdb.names.finder import Finder, qualify, temporary
from headwater.warehouses.duckdb.names.resolved import Resolved
from headwater.warehouses.duckdb.sessions.linked import is_linked
from headwater.warehouses.duckdb.storage.catalog import (
    SESSION,
    Entry,
    RoutineEntry,
    Space,
    StoredColumn,
    View,
    key_of,
    stored_columns,
)
from headwater.warehouses.duckdb.storage.release import release
from headwater.warehouses.duckdb.storage.versions import LARGE_ROWS
from headwater.warehouses.duckdb.translate.context import (
    Name,
    Relation,
    Translation,
    Value,
)
from headwater.warehouses.duckdb.translate.session import load_python_functions
from headwater.warehouses.duckdb.translate.statements import translate_query
from headwater.warehouses.duckdb.translate.types import quote
from headwater.warehouses.interface import WarehouseError


class Scope:
    def __init__(
        self,
        finder: Finder,
        database: str,
        dataset: str = "",
        variables: Callable[[str], Value | None] = lambda _: None,
        outer: "Scope | None" = None,
    ) -> None:
        self.finder, self.session = finder, finder.session
        self.database, self.dataset, self.variable = database, dataset, variables
        self.bindings: dict[tuple[Space, Name], str] = {}
        self.written: Entry | None = None
        # The views that are being expanded, and those that already were.
        self._path: tuple[Target, ...] = outer._path if outer else ()
        self._views: dict[Target, Resolved] = outer._views if outer else {}
        self._persistent = False

    def for_definition(self, database: str) -> "Scope":
        """A scope for a view's or function's body, which cannot use temporary names."""
        scope = Scope(self.finder, database, outer=self)
        scope._persistent = True
        return scope

    def qualify(self, name: Name, space: Space = "table") -> Target:
        if len(name) == 1 and self.session.get((space, temporary(name[0]))):
            name = (SESSION, name[0])
        target = qualify(name, self.database, self.dataset)
        if self._persistent and target.schema == SESSION:
            raise WarehouseError(
                f"A view or a persistent function cannot use the temporary {name[-1]}"
            )
        return target

    def table(self, name: Name) -> Relation:
        return self.resolve(name).relation()

    def target(self, name: Name) -> Relation:
        entry = self.written = self.finder.writable(self.qualify(name))
        relation = Resolved(entry.sql, entry.columns).relation(as_stored=True)
        is_large = bool(self.session.script.build) and (entry.rows or 0) > LARGE_ROWS
        return structs.replace(relation, spare_idle_updates=is_large)

    def routine(self, name: Name) -> Routine | None:
        entry = self.find_routine(name)
        return routines.for_translator(entry, self.session) if entry else None

    def find_routine(self, name: Name) -> RoutineEntry | None:
        if len(name) == 1:
            if found := self.finder.routine(temporary(name[0].lower())):
                if self._persistent:
                    return None
                return found
            if not self.dataset:
                return None
        entry = self.finder.routine(self.qualify(name, "routine")) if 0 < len(name) <= 3 else None
        if not entry:
            return None
        self.session.trace.routines[entry.target] = entry.version
        self.bindings["routine", name] = routines.signature(entry, self.session)
        return entry

    def resolve(self, name: Name) -> Resolved:
        if is_generated(name):
            from headwater.warehouses.duckdb.names.generated import resolve

            found = resolve(name, self)
        else:
            found = self.read(self.finder.require(self.qualify(name)))
        self.bindings["table", name] = found.signature
        return found

    def read(self, entry: Entry) -> Resolved:
        definition = entry.view.sql if entry.view else entry.native_columns
        self.session.trace.collates |= "COLLATE" in definition.upper()
        if is_linked(entry) or entry.files:
            entry = self.finder.copy(entry)
            self._record(entry)
        else:
            self._record(entry)
            if entry.view:
                if entry.target not in self._views:
                    self._views[entry.target] = self._read_view(entry, entry.view)
                return self._views[entry.target]
        return Resolved(entry.sql, entry.columns)

    def _record(self, entry: Entry) -> None:
        session, target = self.session, entry.target
        build = session.script.build
        if not build or target.schema == SESSION or key_of(entry) in session.changes:
            return
        if target == build.target:
            session.trace.mark_uncacheable("reads its own table")
        elif entry.files:
            session.trace.mark_uncacheable(f"reads the outside files of {target.label}")
        elif version := (session.store.versioned(entry) if entry.in_file else entry).version:
            session.trace.inputs.setdefault(target, version)
        else:
            session.trace.mark_uncacheable(f"reads {target.label}, which may differ each time")

    def _read_view(self, entry: Entry, view: View) -> Resolved:
        """As in BigQuery, a view's names are resolved each time it is read."""
        if entry.target in self._path:
            raise WarehouseError(f"The view {entry.target} reads itself")
        if len(self._path) >= limits.MAX_VIEW_DEPTH:
            raise WarehouseError(f"Views are nested more than {limits.MAX_VIEW_DEPTH} deep")
        inner = self.for_definition(view.default_database)
        inner._path = (*self._path, entry.target)
        try:
            is_current = entry.place and view.release == release()
            if is_current and all(inner._binding_is_current(*binding) for binding in view.bindings):
                self.accept(Translation("", volatile=view.volatile, python=view.python))
                return Resolved(entry.sql, entry.columns)
            sql, columns, _ = inner.define(view, 1)
        except WarehouseError as error:
            where = "" if " (in the view " in str(error) else f" (in the view {entry.target.label})"
            raise type(error)(f"{error}{where}", missing=error.missing) from error
        return Resolved(f"({sql}\n)", columns)

    def _binding_is_current(self, space: Space, name: Name, signature: str) -> bool:
        if space == "routine":
            self.find_routine(name)
        elif space == "table":
            try:
                self.resolve(name)
            except WarehouseError as error:
                if not error.missing:
                    raise
        return self.bindings.get((space, name)) == signature

    def define(self, view: View, line: int) -> tuple[str, tuple[StoredColumn, ...], View]:
        """A view's query in DuckDB's SQL, its columns, and the view with its new bindings."""
        if view.dialect == "duckdb":
            from headwater.warehouses.duckdb.names.native import view_query

            translation, columns = view_query(view, self)
        else:
            # Only a query's result may have columns without names.
            translation = translate_query(view.sql, self, line, view=not view.column_names)
            columns = stored_columns(translation.columns)
        self.accept(translation)
        sql, names = translation.sql, view.column_names
        if names:
            if len(names) != len(columns):
                fault = f"The view names {len(names)} columns, but its query has {len(columns)}"
                raise WarehouseError(fault)
            sql = f"FROM ({sql}\n) AS renamed({', '.join(map(quote, names))})"
            columns = tuple(structs.replace(c, name=n) for c, n in zip(columns, names, strict=True))
        bindings = tuple((*key, signature) for key, signature in self.bindings.items())
        metadata = {"volatile": translation.volatile, "python": translation.python}
        return sql, columns, structs.replace(view, bindings=bindings, release=release(), **metadata)

    def accept(self, translation: Translation) -> Translation:
        """Prepare the session to run the translated SQL."""
        if translation.volatile:
            self.session.trace.mark_uncacheable(translation.volatile)
        self.session.set_clock(is_read=bool(translation.volatile))
        if translation.python:
            self.session.ensure_functions(load_python_functions)
        return translation


def is_generated(name: Name) -> bool:
    """Whether it names a wildcard table or an INFORMATION_SCHEMA view."""
    about_catalogue = len(name) > 1 and name[-2].upper() == "INFORMATION_SCHEMA"
    return about_catalogue or name[-1].endswith("*") or name[-1] == "__TABLES__"
