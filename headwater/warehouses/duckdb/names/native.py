"""Rewrites the table names in DuckDB's own SQL to the names that the tables are stored under."""

from headwater.compiler.model import Target
from headwater.warehouses.duckdb.names.finder import qualify, temporary
from headwater.warehouses.duckdb.names.resolved import Resolved, Resolver
from headwater.warehouses.duckdb.native_syntax import BEFORE_TABLE, DottedName, NativeStatement
from headwater.warehouses.duckdb.sessions import native_rules as rules
from headwater.warehouses.duckdb.storage import contents
from headwater.warehouses.duckdb.storage.catalog import Entry, StoredColumn, View
from headwater.warehouses.duckdb.translate.context import Name, Translation
from headwater.warehouses.duckdb.translate.types import quote
from headwater.warehouses.interface import WarehouseError

QUERIES = frozenset({
    "SELECT", "FROM", "WITH", "VALUES", "(", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE",
    "SHOW",
})  # fmt: skip
# After these, a bare name that is also a table's counts as an input, so that none is missed.
_MAY_PRECEDE_TABLE = BEFORE_TABLE | {",", "(", ":", "ONLY"}


class Rewrite:
    """A statement, and the replacements to make in its table names."""

    def __init__(self, statement: NativeStatement, scope: Resolver) -> None:
        self.statement, self.scope = statement, scope
        self._edits: dict[int, tuple[int, str]] = {}
        # Set where it reads a table that has no version, such as one of DuckDB's catalog.
        self.volatile = ""

    def target(self, name: Name, to_write: bool = True) -> Target:
        """The table with exactly this name, or else one that differs in letter case only."""
        finder = self.scope.finder
        if name[0].lower() == "temp" and name[1:] and finder.own(temporary(name[-1].lower())):
            return temporary(name[-1].lower())
        if len(name) == 1 and finder.own(temporary(name[0].lower())):
            return temporary(name[0].lower())
        target = qualify(name, self.scope.database, "main")
        if finder.own(target):
            return target
        for other in filter(finder.own, finder.session.store.case_insensitive_matches(target)):
            if other.database == target.database or not (to_write or len(name) == 3):
                return other
        return target

    def put(self, dotted: DottedName, sql: str) -> None:
        self._edits[dotted.first] = (dotted.after, sql)

    def reads(self, start: int = 0) -> None:
        statement, finder = self.statement, self.scope.finder
        candidates = [
            (
                DottedName(dotted.parts[:size], dotted.first),
                self.target(dotted.parts[:size], to_write=False),
            )
            for dotted in statement.dotted_names(start)
            if dotted.first not in self._edits and statement.key(dotted.after) != "("
            for size in (3, 2, 1)
            if size == len(dotted.parts) > 1
            or 1 < size < len(dotted.parts)
            or (size == len(dotted.parts) and statement.key(dotted.first - 1) in _MAY_PRECEDE_TABLE)
        ]
        finder.look_up({target for _, target in candidates})
        defined, positions = statement.cte_names(), statement.table_positions()
        known = set(self._edits)
        for dotted, target in candidates:
            may_be_other = dotted.parts[0].lower() in defined or dotted.first not in positions
            if dotted.first not in self._edits and (entry := finder.find(target)):
                found = self.scope.read(entry)
                name = (target.database, target.schema, target.name)
                self.scope.bindings["table", name] = found.signature
                known.add(dotted.first)
                if "GENERATED ALWAYS" in entry.native_columns:
                    self._untracked(f"reads {target.label}, which computes a column at each read")
                if dotted.parts[1:] or not may_be_other:
                    self.put(dotted, self._named(found, entry))

        for dotted in statement.dotted_names(start):
            name_only = statement.key(dotted.after) not in ("(", ":")
            is_table = name_only and dotted.first in positions - known
            is_cte = not dotted.parts[1:] and dotted.parts[0].lower() in defined
            if is_table and not is_cte and statement.key(dotted.first) not in QUERIES | {"LATERAL"}:
                self._untracked(f"reads {'.'.join(dotted.parts)}, whose changes are not tracked")

    def _untracked(self, reason: str) -> None:
        self.volatile = reason
        self.scope.session.trace.mark_uncacheable(reason)

    def _named(self, found: Resolved, entry: Entry) -> str:
        """A query in place of a name would lose the alias that the name implies."""
        if not found.sql.startswith("(") and not any(column.hidden for column in found.columns):
            return found.sql
        session = self.scope.session
        session.connection_dirty = True
        name = entry.target.name
        if session.alias_views.setdefault(
            name.lower(), entry.target
        ) != entry.target or session.get(("table", temporary(name.lower()))):
            name = str(entry.target)
        session.run(f"CREATE OR REPLACE TEMP VIEW {quote(name)} AS {found.query}")
        return f"temp.main.{quote(name)}"

    def sql(self, first: int = 0) -> str:
        tokens, text = self.statement.tokens, self.statement.sql
        pieces, position = [], tokens[first].start
        for index, (after, replacement) in sorted(self._edits.items()):
            if index >= first:
                pieces += [text[position : tokens[index].start], replacement]
                position = tokens[after - 1].end
        return "".join([*pieces, text[position : tokens[-1].end]])


def view_query(view: View, scope: Resolver) -> tuple[Translation, tuple[StoredColumn, ...]]:
    rewrite = Rewrite(NativeStatement(view.sql), scope)
    volatile = rules.check(rewrite.statement, scope.session)
    if list(rewrite.statement.written()):
        raise WarehouseError("A view cannot change a table")
    rewrite.reads()
    sql = rewrite.sql()
    columns = contents.read_columns(scope.session.connection, f"({sql}\n)")
    return Translation(sql, volatile=volatile or rewrite.volatile), columns
