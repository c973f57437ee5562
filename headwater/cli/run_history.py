"""Keeps a run of `headwater run` for `headwater compare`."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from headwater.changes.run_records import RunHistory, RunRecord, built_from
from headwater.common.git import GitError, git
from headwater.compiler.model import Compilation
from headwater.runner.model import Outcome, Plan
from headwater.warehouses.duckdb.client import default_file


def records_file(options: argparse.Namespace) -> Path:
    """The file with the warehouse's receipts, which the records of its runs lie beside."""
    return Path(options.warehouse or default_file(options.project))


def run_and_keep(
    run: Callable[[], Outcome], options: argparse.Namespace, compilation: Compilation, plan: Plan
) -> Outcome:
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(_commit_of, options.project)
        outcome = run()
    record = RunRecord(
        outcome.started_at,
        outcome.status,
        *asking.result(),
        plan.options.full_refresh,
        compilation,
        built_from(outcome.actions),
        outcome.inputs,
    )
    try:
        RunHistory(records_file(options)).add(record)
    except OSError as error:
        print(f"warning: the run is not kept for `compare`: {error.strerror}", file=sys.stderr)
    return outcome


def _commit_of(project: Path) -> tuple[str, bool]:
    """HEAD, and whether the project's files differ from it."""
    root = project.resolve()
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return "", False
    try:
        status = git(root, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", ".")
    except GitError:
        return "", False
    lines = status.splitlines()
    commit = lines[0].removeprefix("# branch.oid ")
    return commit if commit.isalnum() else "", any(not line.startswith("#") for line in lines)
