"""Runs DuckDB's own SQL. Only the names of tables are changed, and only known statements pass."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile

import duckdb
from msgspec import structs

from headwater.common.errors import HeadwaterError
from headwater.compiler.model import Target
from headwater.sql.types import STRING, Field
from headwater.warehouses.duckdb.names.finder import Finder, qualify, temporary, with_article
from headwater.warehouses.duckdb.names.native import QUERIES, Rewrite
from headwater.warehouses.duckdb.names.scope import Scope
from headwater.warehouses.duckdb.native_syntax import DottedName, NativeStatement
from headwater.warehouses.duckdb.script_parsing import check_length
from headwater.warehouses.duckdb.sessions import native_rules as rules
from headwater.warehouses.duckdb.sessions.errors import user_error
from headwater.warehouses.duckdb.sessions.output import Output, Query
from headwater.warehouses.duckdb.statements import tables
from headwater.warehouses.duckdb.statements.definitions import empty_dataset
from headwater.warehouses.duckdb.storage import contents
from headwater.warehouses.duckdb.storage.catalog import Dataset, Entry, View, dataset_of
from headwater.warehouses.duckdb.translate.results import constant
from headwater.warehouses.duckdb.translate.types import duckdb_type, from_duckdb, parse_type, quote
from headwater.warehouses.interface import Parameter, WarehouseError


def run_script(finder: Finder, output: Output) -> None:
    session, line = finder.session, 1
    check_length(session.script.sql)
    # BigQuery's division by zero raises, and DuckDB's does not.
    session.connection_dirty = True
    session.run("SET SESSION ieee_floating_point_ops = true")
    try:
        texts = [s.query for s in session.connection.extract_statements(session.script.sql)]
    except duckdb.Error as error:
        place = re.search(r"^LINE (\d+):", str(error), re.MULTILINE)
        raise rules.error(error, int(place[1]) if place else 1) from None
    given = {found.name.lower(): found for found in session.script.parameters}
    statements = [NativeStatement(_with_parameters(text, given)) for text in texts]
    for position, (statement, text) in enumerate(zip(statements, texts, strict=True)):
        if statement.tokens:
            first = line + statement.sql.count("\n", 0, statement.tokens[0].start)
            runner = _StatementRunner(finder, output, statement, statement is statements[-1])
            try:
                if statement.key(0) in rules.TRANSACTIONS:
                    runner.transaction(
                        map(statements.__getitem__, range(position + 1, len(statements)))
                    )
                else:
                    session.step(runner.run)
            except (duckdb.CatalogException, duckdb.BinderException) as error:
                raise runner.missing(error, first) from None
            except (HeadwaterError, duckdb.Error) as error:
                raise user_error(error, first) from error.__cause__ or error
        line += text.count("\n")


def _with_parameters(sql: str, given: Mapping[str, Parameter]) -> str:
    """`$name` as a typed constant, since a statement may be run as a part of another."""
    tokens = NativeStatement(sql).tokens if given else []
    pieces, position = [], 0
    for index, token in enumerate(tokens):
        text = sql[token.start : token.end]
        start, name = token.start, text[1:] if text.startswith("$") else ""
        if index and sql[tokens[index - 1].start : token.start] == "$":
            start, name = tokens[index - 1].start, text
        if found := given.get(name.lower()):
            value = constant(found.value, parse_type(found.type))
            pieces.append(f"{sql[position:start]}({value.sql})")
            position = token.end
    return "".join([*pieces, sql[position:]])


class _StatementRunner:
    def __init__(
        self, finder: Finder, output: Output, statement: NativeStatement, is_last: bool
    ) -> None:
        self.finder, self.session, self.output = finder, finder.session, output
        self.statement, self.is_last = statement, is_last

    def missing(self, error: duckdb.Error, line: int) -> WarehouseError:
        found = rules.error(error, line)
        name = re.search(r'Table with name "?(?:[^" ]+\.)?([^" ]+)"? does not exist', str(error))
        for dotted in self.statement.dotted_names() if name else ():
            if name and len(dotted.parts) <= 3 and dotted.parts[-1].lower() == name[1].lower():
                found.missing = qualify(dotted.parts, self.session.script.default_database, "main")
        return found

    def transaction(self, following: Iterable[NativeStatement]) -> None:
        if self.statement.key(0) not in ("BEGIN", "START"):
            return self.session.end(commit=self.statement.key(0) in ("COMMIT", "END"))
        # A transaction cannot see schemas created after it began, so create them first.
        within = takewhile(lambda later: later.key(0) not in rules.TRANSACTIONS, following)
        for statement in within if not self.session.script.read_only else ():
            index, is_temporary = statement.after_create()
            if statement.key(0) == "CREATE" and statement.key(index) in ("TABLE", "VIEW"):
                name = statement.dotted_name(statement.skip(index + 1, "IF", "NOT", "EXISTS")).parts
                if not is_temporary:
                    target = qualify(name, self.session.script.default_database, "main")
                    self.session.store.schema(structs.replace(target, name=""))
        return self.session.begin()

    def run(self) -> None:
        statement, session = self.statement, self.session
        self.scope = Scope(self.finder, session.script.default_database)
        self.rewrite = Rewrite(statement, self.scope)
        session.trace.mark_uncacheable(rules.check(statement, session))
        verb = statement.key(0)
        if verb == "CREATE":
            self._create()
        elif verb == "DROP":
            self._drop()
        elif verb == "ALTER":
            self._alter()
        elif verb in ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE") or (
            verb in QUERIES and list(statement.written())
        ):
            self._write_rows()
        elif verb in QUERIES:
            self._query()
        elif verb in ("SET", "RESET") and statement.key(1) == "VARIABLE":
            session.connection_dirty = True
            self._run_unchanged()
        elif verb in ("COMMENT", "ANALYZE", "VACUUM", "CHECKPOINT"):
            session.note_ignored(verb)
        else:
            raise rules.not_allowed(verb)

    def _run_unchanged(self) -> None:
        if list(self.statement.written()):
            raise WarehouseError("This statement cannot also change a table's rows")
        self.rewrite.reads(2)
        self.session.run(self.rewrite.sql())

    def _query(self) -> None:
        self.rewrite.reads()
        sql = self.rewrite.sql()
        described = self.session.run(f"FROM ({sql}\n) LIMIT 0").description
        fields, values = [], []
        for position, (name, stored, *_) in enumerate(described, 1):
            shown = STRING
            with suppress(WarehouseError):
                shown = from_duckdb(stored)
            fields.append(Field(name, shown))
            # DuckDB's sums are this wide. See `Query.rows`.
            is_wide = str(stored) in ("HUGEINT", "UHUGEINT", "UBIGINT")
            values.append(
                f"#{position}{'' if is_wide else f'::{duckdb_type(shown)}'} AS {quote(name)}"
            )
        columns = tuple(
            contents.native_column(name, stored).shown for name, stored, *_ in described
        )
        typed = f"SELECT {', '.join(values)} FROM ({sql}\n)"
        self.output.take(Query(f"FROM ({sql}\n)", typed, tuple(fields), columns), self.is_last)

    def _write_rows(self) -> None:
        session = self.session
        with session.writing():
            written = []
            for dotted in self.statement.written():
                written.append(self.finder.writable(self.rewrite.target(dotted.parts)))
                self.rewrite.put(dotted, written[-1].sql)
            self.rewrite.reads()
            cursor = session.run(self.rewrite.sql())
            keys = {token.key for token in self.statement.tokens}
            counts = len(written) == 1 and "RETURNING" not in keys and len(cursor.description) == 1
            rows = cursor.fetchall()
            count = int(rows[0][0]) if counts else len(rows)
            for entry in written if count or not counts else ():
                if counts:
                    session.edited(entry, count, updates=not keys.isdisjoint({"UPDATE", "REPLACE"}))
                else:
                    session.touch(entry)
        for entry in written:
            self.output.wrote(entry.target, count)

    def _create(self) -> None:
        statement = self.statement
        index, is_temporary = statement.after_create()
        what = statement.key(index)
        if what not in ("TABLE", "VIEW", "SCHEMA"):
            return self._other_object(what, is_temporary)
        after = statement.skip(index + 1, "IF", "NOT", "EXISTS")
        dotted, if_not_exists, replaces = (
            statement.dotted_name(after),
            after > index + 1,
            statement.key(1) == "OR",
        )
        if what == "SCHEMA":
            return self._create_schema(dotted, if_not_exists or replaces)
        target = (
            temporary(dotted.parts[-1].lower())
            if is_temporary
            else self.rewrite.target(dotted.parts)
        )
        if not tables.may_create(self.finder, target, replaces, if_not_exists, what == "VIEW"):
            return None
        if list(statement.written()):
            raise WarehouseError("CREATE cannot also change a table's rows")
        if what == "VIEW":
            names, query = statement.view_definition()
            view = View(query, "duckdb", self.scope.database, names)
            entry, sql = tables.view_statement(
                self.scope, Entry(target, "view", (), (), view=view), 1
            )
            with self.session.writing():
                tables.install(self.session, entry, sql)
            return None
        return self._create_table(target, dotted)

    def _create_table(self, target: Target, dotted: DottedName) -> None:
        session = self.session
        self.rewrite.reads(dotted.after)
        entry = Entry(target, "table", session.place(target), ())
        with session.writing():
            sql = f"{entry.creation} {self.rewrite.sql(dotted.after)}"
            self.output.wrote(target, tables.install(session, entry, sql))
            columns = contents.read_columns(session.connection, entry.sql)
            entry = self.finder.require(target)
            collates = session.trace.collates or "COLLATE" in sql.upper()
            if collates or self.statement.key(dotted.after) != "AS":
                entry = contents.with_native_columns(session.connection, entry)
            session.touch(entry, columns=columns)

    def _dataset(self, dotted: DottedName) -> Target:
        return qualify((*dotted.parts, ""), self.session.script.default_database)

    def _create_schema(self, dotted: DottedName, if_not_exists: bool) -> None:
        dataset = self._dataset(dotted)
        self.session.check_writable(dataset)
        if self.session.get(("dataset", dataset)) and not if_not_exists:
            raise WarehouseError(f"The schema {dataset.schema} already exists")
        self.session.store.schema(dataset)
        with self.session.writing():
            self.session.ensure_dataset(dataset)

    def _other_object(self, what: str, is_temporary: bool) -> None:
        """Macros, types, sequences and indexes are in DuckDB's catalog only, not in ours."""
        if what not in rules.OTHER_OBJECTS:
            raise rules.not_allowed(f"{self.statement.key(0)} {what}")
        session = self.session
        session.connection_dirty = True
        if not is_temporary:
            session.check_writable(Target("", "", f"a {what.lower()}"))
            if session.mode == "staged":
                raise WarehouseError(f"A build that rolls back cannot change a {what.lower()}")
        with session.writing():
            if what in ("INDEX", "UNIQUE"):
                self._qualify_index()
            self._run_unchanged()
        rules.forget_macros(session)

    def _qualify_index(self) -> None:
        """DuckDB may know another project's table or schema by the name that is written."""
        statement, rewrite = self.statement, self.rewrite
        if statement.key(0) == "CREATE":
            table = statement.indexed_table()
            rewrite.put(table, self.finder.writable(rewrite.target(table.parts)).sql)
        elif (index := statement.dotted_name(statement.skip(2, "IF", "EXISTS"))).parts[1:]:
            dataset = dataset_of(rewrite.target(index.parts))
            if schema := self.session.get(("schema", dataset)):
                rewrite.put(index, f"{quote(schema.name)}.{quote(index.parts[-1])}")

    def _drop(self) -> None:
        statement, session, what = self.statement, self.session, self.statement.key(1)
        if what not in ("TABLE", "VIEW", "SCHEMA"):
            return self._other_object(what, is_temporary=False)
        after = statement.skip(2, "IF", "EXISTS")
        dotted = statement.dotted_name(after)
        if statement.key(dotted.after) == ",":
            raise WarehouseError("DROP takes one name at a time")
        is_schema = what == "SCHEMA"
        target = self._dataset(dotted) if is_schema else self.rewrite.target(dotted.parts)
        session.check_writable(target)
        if not (found := session.get(("dataset" if is_schema else "table", target))):
            if after == 2:
                raise WarehouseError(f"Not found: {what.capitalize()} {'.'.join(dotted.parts)}")
            return None
        if isinstance(found, Entry) and bool(found.view) != (what == "VIEW"):
            raise WarehouseError(
                f"{target} is {with_article(found.kind)}, not {with_article(what.lower())}"
            )
        with session.writing():
            if isinstance(found, Dataset):
                empty_dataset(session, found, statement.key(dotted.after) == "CASCADE")
            session.drop(found)
        return None

    def _alter(self) -> None:
        statement, session = self.statement, self.session
        if statement.key(1) != "TABLE":
            raise rules.not_allowed(f"ALTER {statement.key(1)}")
        dotted = statement.dotted_name(after := statement.skip(2, "IF", "EXISTS"))
        target = self.rewrite.target(dotted.parts)
        if after > 2 and not self.finder.find(target):
            return
        with session.writing():
            entry = self.finder.writable(target)
            if (name := statement.skip(dotted.after, "RENAME", "TO")) > dotted.after:
                session.put(
                    tables.renamed(self.finder, entry, statement.dotted_name(name).parts[0])
                )
                return
            session.run(f"ALTER TABLE {entry.sql} {statement.text(dotted.after)}")
            columns = contents.read_columns(session.connection, entry.sql, entry.columns)
            session.touch(contents.with_native_columns(session.connection, entry), columns=columns)
