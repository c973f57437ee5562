"""Each check's result, as the verdict words it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from headwater.changes.builds import SUCCESSES, Builds
from headwater.changes.compare import Comparison
from headwater.changes.impact import Impact
from headwater.changes.tables import TableDiff
from headwater.common.wording import counted
from headwater.compiler.model import Kind, Target
from headwater.runner.model import Status
from headwater.runner.unit_tests import UnitTestResult
from review.checks.released import ReleasedChange
from review.limits import LISTED_FINDINGS
from review.models import CheckRun, ComparedTable
from review.models.verdict import Check, Finding, Findings

Outcome = ComparedTable.Outcome


def _check(failures: Findings, noun: str, passed: str) -> Check:
    if failures:
        return Check("FAILED", counted(failures.total, noun), failures)
    return Check("SUCCEEDED", passed)


def problems(comparison: Comparison, impact: Impact, released: Iterable[ReleasedChange]) -> Check:
    """Errors that the old code has too are not the change's, unless nothing can run with them."""
    found = list(map(Finding.of_problem, (*comparison.after.errors, *impact.errors)))
    places = {(each.file, each.line) for each in found}
    found += [
        replace(each, message=f"In the release {change.release}: {each.message}")
        for change in released
        for each in map(Finding.of_problem, change.new_errors)
        if (each.file, each.line) not in places
    ]
    errors = Findings.of(dict.fromkeys(found))
    warnings = len(impact.new_warnings)
    return _check(errors, "error", counted(warnings, "new warning") if warnings else "None new")


def refreshes(impact: Impact) -> Findings:
    protected = ". It is protected, so it keeps those rows"
    return Findings.of(
        Finding(
            each.action.target.label,
            f"{each.reason}, so it {'needs' if each.needed else 'may need'} one"
            + protected * each.action.protected,
        )
        for each in impact.refreshes
    )


def consumers(impact: Impact) -> Findings:
    return Findings.of(
        Finding(
            each.consumer.name,
            f"reads {', '.join(each.broken)}, which will be gone"
            if each.broken
            else f"reads {', '.join(each.reads)}",
            url=each.consumer.url or "",
        )
        for each in impact.consumers
    )


def risks(impact: Impact) -> Findings:
    return Findings.of(Finding(target.label, message) for target, message in impact.risks)


def with_warnings(known: Findings, builds: Builds) -> Findings:
    warned = [_finding(builds, t) for t, result in builds.results.items() if result.warning]
    return Findings((*known.first, *warned)[:LISTED_FINDINGS], known.total + len(warned))


def _finding(builds: Builds, target: Target) -> Finding:
    side = builds.scope.new
    return Finding.of_result(side.place(target).label, builds.results[target])


def _failures(builds: Builds, targets: Sequence[Target]) -> tuple[Findings, int]:
    """With the number of the others that did not run."""
    statuses = {t: builds.results[t].status if t in builds.results else None for t in targets}
    failed = [target for target, status in statuses.items() if status is Status.FAILED]
    unfinished = sum(status not in SUCCESSES for status in statuses.values())
    return Findings.of(_finding(builds, target) for target in failed), unfinished - len(failed)


def build(builds: Builds) -> Check:
    scope = builds.scope
    wanted = sorted(scope.shared | scope.after)
    targets = [t for t in wanted if scope.new.actions[t].kind is not Kind.ASSERTION]
    failures, skipped = _failures(builds, targets)
    if skipped and not failures:
        return Check("FAILED", f"{counted(skipped, 'action')} did not run")
    return _check(
        failures, "failure", counted(len(targets), "action") if targets else "Nothing to build"
    )


def assertions(builds: Builds) -> Check:
    scope = builds.scope
    targets = [t for t in sorted(scope.after) if scope.new.actions[t].kind is Kind.ASSERTION]
    failures, skipped = _failures(builds, targets)
    if skipped and not failures:
        return Check("SKIPPED", f"{skipped:,} could not run")
    warned = sum(bool(builds.results[t].warning) for t in targets if t in builds.results)
    passed = f"{len(targets) - warned:,} passed" + f", {warned:,} warned" * bool(warned)
    return _check(failures, "failure", passed if targets else "None affected")


def unit_tests(results: Sequence[UnitTestResult]) -> Check:
    failed = (each for each in results if not each.passed)
    failures = Findings.of(Finding(r.name, r.message, r.file, r.line) for r in failed)
    return _check(failures, "failure", f"{len(results):,} passed" if results else "None")


def data(diffs: Sequence[TableDiff]) -> Check:
    """Rows that differ are for the reviewer to judge, and fail nothing."""
    if failed := sum(each.failed for each in diffs):
        return Check("FAILED", f"{counted(failed, 'table')} could not be compared")
    compared = sum(each.counts is not None for each in diffs)
    return Check("SUCCEEDED", f"{counted(compared, 'table')} compared")


def stored_table(run: CheckRun, found: TableDiff) -> ComparedTable:
    if found.counts is None or (found.diff and found.diff.is_same and found.note):
        outcome = Outcome.UNKNOWN
    elif found.diff:
        outcome = Outcome.SAME if found.diff.is_same else Outcome.CHANGED
    else:
        outcome = Outcome.NEW
    differing = sum((found.counts or {}).values())
    return ComparedTable(
        run=run, name=found.target.label, outcome=outcome, differing=differing, found=found
    )
