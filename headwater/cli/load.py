"""`headwater load`"""

import argparse
import sys
from contextlib import closing, suppress
from pathlib import Path

from headwater.cli.terminal import can_ask, confirm
from headwater.cli.warehouse_options import (
    add_warehouse,
    current_project,
    local_settings,
    open_warehouse,
)
from headwater.common.errors import HeadwaterError
from headwater.common.wording import counted
from headwater.compiler.model import Compilation, Target
from headwater.warehouses.duckdb.client import DuckDBWarehouse
from headwater.warehouses.duckdb.loading import type_changes
from headwater.warehouses.duckdb.loading.expected import (
    declaration_of,
    expected_types,
    why_no_source,
)
from headwater.warehouses.duckdb.sessions.links import production_reads
from headwater.warehouses.interface import LoadOptions, Table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("table", type=_name, metavar="[PROJECT.]DATASET.TABLE")
    parser.add_argument(
        "--type",
        type=_column_type,
        action="append",
        default=[],
        metavar="COLUMN:TYPE",
        help="a column's type, in place of the one that its values suggest; a date's may have a "
        "format, as in day:DATE:%%d/%%m/%%Y; may be repeated",
    )
    parser.add_argument(
        "--separator",
        default="",
        metavar="CHARACTER",
        help="what parts a CSV file's columns: a character, tab, or none for one column",
    )
    parser.add_argument(
        "--header-line",
        type=int,
        metavar="N",
        help="the line that has the columns' names, or 0 if there is none",
    )
    parser.add_argument(
        "--decimal-mark", choices=[".", ","], default="", metavar="MARK", help="a point or a comma"
    )
    parser.add_argument(
        "--date-order",
        type=str.upper,
        choices=["DMY", "MDY"],
        help="whether the day or the month comes first in dates such as 01/02/2024",
    )
    parser.add_argument(
        "--skip-lines", default="", metavar="LINES", help="lines to leave out, such as 2,40-42"
    )
    parser.add_argument(
        "--keep-rows",
        action="store_true",
        help="load totals, units, repeats of the header and empty rows as data",
    )
    parser.add_argument(
        "--write-schema",
        action="store_true",
        help="also write the columns to the project's schemas/, for checks that have no data",
    )
    add_warehouse(parser)


def _name(text: str) -> list[str]:
    parts = text.strip("`").rsplit(".", 2)
    if len(parts) == 2 and ":" in parts[0]:
        # As `bq` spells it.
        parts[:1] = parts[0].rsplit(":", 1)
    if len(parts) < 2 or not all(parts):
        raise argparse.ArgumentTypeError(f"expected [PROJECT.]DATASET.TABLE, but got {text}")
    return parts


def _column_type(text: str) -> tuple[str, str]:
    name, _, spelled = text.partition(":")
    if not name or not spelled:
        raise argparse.ArgumentTypeError(f"expected COLUMN:TYPE, but got {text}")
    return name, spelled


def _compilation(folder: Path) -> Compilation | None:
    from headwater.compiler.project import compile_project
    from headwater.compiler.settings import has_settings

    return compile_project(folder) if has_settings(folder) else None


def run(options: argparse.Namespace) -> int:
    reading = LoadOptions(
        options.separator,
        options.header_line,
        options.decimal_mark,
        options.date_order or "",
        options.skip_lines,
        options.keep_rows,
    )
    folder = current_project()
    with closing(open_warehouse(options, folder)) as warehouse:
        project = [] if len(options.table) == 3 else [local_settings(folder).default_database]
        target = Target(*project, *options.table)
        compilation = _compilation(folder)
        if options.write_schema and not compilation:
            raise HeadwaterError("--write-schema needs a project. Run this in its folder.")
        types = (expected_types(compilation, target) if compilation else {}) | dict(options.type)
        before = warehouse.tables([target]).get(target)
        if before and can_ask():
            _confirm_if_incremental(before)
        if isinstance(warehouse, DuckDBWarehouse) and production_reads(warehouse.file):
            print(f"Loading {target.label}, which production also reads.", file=sys.stderr)
        table = warehouse.load(options.file, target, types, reading)
    notes = [*table.notes, *type_changes(before.columns if before else (), table.columns)]
    for note in filter(None, [*notes, compilation and why_no_source(compilation, target)]):
        print(note, file=sys.stderr)
    print(f"Loaded {counted(table.rows or 0, 'row')} into {table.target}.")
    width = max(len(column.name) for column in table.columns)
    for column in table.columns:
        print(f"  {column.name:{width}}  {column.type}")
    if compilation:
        _offer_schema(folder, compilation, table, write=options.write_schema)
    return 0


def _confirm_if_incremental(table: Table) -> None:
    from headwater.runner.cache import is_incremental

    record = table.last_build if table.origin == "own" else None
    if record and is_incremental(record):
        size = "" if table.rows is None else f" ({counted(table.rows, 'row')})"
        warning = f"Loading throws away the rows of the incremental table {table.target.label}"
        confirm(f"{warning}{size}.", "Nothing was loaded.")


def _offer_schema(folder: Path, compilation: Compilation, table: Table, *, write: bool) -> None:
    from headwater.language.analysis.schema_writing import schema_file_to_write, write_schema

    source = declaration_of(compilation, table.target)
    name = source.canonical_target if source else table.target
    given = (folder, name, table.columns, compilation.settings.default_database)
    if write:
        path = write_schema(*given)
        print(f"Wrote {path}." if path else "Its file in schemas/ has these columns already.")
        return
    with suppress(HeadwaterError):  # No file can describe it, so none is offered.
        if source and (file := schema_file_to_write(*given)):
            offer = f"Add --write-schema to write these columns to {file.path}, for checks in CI."
            print(offer, file=sys.stderr)
