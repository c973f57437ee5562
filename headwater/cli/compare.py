"""`headwater compare`: why two runs gave different results."""

import argparse
import json

from headwater.changes import run_report
from headwater.changes.run_records import RunHistory
from headwater.changes.runs import RunComparison
from headwater.cli.options import add_project_flag
from headwater.cli.run_history import records_file
from headwater.cli.text import escape_controls
from headwater.cli.warehouse_options import add_warehouse, open_warehouse
from headwater.common.errors import HeadwaterError


def configure(parser: argparse.ArgumentParser) -> None:
    for name, default in (("before", "the one before AFTER"), ("after", "the newest")):
        summary = f"a run's number; default: {default}"
        parser.add_argument(name, metavar=name.upper(), type=int, nargs="?", help=summary)
    parser.add_argument("--column", metavar="ACTION.COLUMN", help="only what is upstream of it")
    parser.add_argument("--list", action="store_true", help="list the runs that are kept")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_project_flag(parser)
    add_warehouse(parser, is_made=False)


def run(options: argparse.Namespace) -> int:
    if options.list and (options.before is not None or options.column):
        options.parser.error("--list takes no runs and no column")
    if options.connection is not None or options.credentials:
        # This sets `options.warehouse` to the file that the connection's records are beside.
        open_warehouse(options, options.project).close()
    history = RunHistory(records_file(options))
    if options.list:
        runs = map(history.read, history.numbers())
        if options.json:
            print(json.dumps({"runs": list(map(run_report.run_as_json, runs))}))
        else:
            print("\n".join(map(run_report.run_as_text, runs)) or "No run is on record here.")
        return 0
    before, after = map(history.read, _chosen(options, history.numbers()))
    comparison = RunComparison(before, after, (options.column or "").strip())
    commits = comparison.commits(options.project, ".")
    if options.json:
        print(run_report.as_json(comparison, commits))
    else:
        print(escape_controls(run_report.as_text(comparison, commits)))
    return 0


def _chosen(options: argparse.Namespace, kept: list[int]) -> list[int]:
    if len(kept) < 2:
        found = "only one is" if kept else "none is"
        raise HeadwaterError(f"It takes two runs of `headwater run`, and {found} on record here.")
    after = kept[-1] if options.after is None else options.after
    before = kept[-2] if options.before is None else options.before
    if before == after:
        options.parser.error(f"that compares run {after} with itself")
    return sorted([before, after])
