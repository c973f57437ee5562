"""The latest result of a workspace's actions. A success counts only while it holds for the code."""

from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct

from execution.deferral import deferring
from execution.models import RunAction, StoredCompilation
from headwater.common.errors import HeadwaterError
from headwater.compiler.model import Action, Target
from headwater.runner.model import Status
from headwater.runner.outdated import BuildStates, build_states
from headwater.runner.provenance import builds_table, code_digest
from workspace.environments import Environment
from workspace.models import Workspace
from workspace.project.compiling import snapshot

OUTDATED, UNKNOWN = "OUTDATED", "UNKNOWN"
SUCCESSES = (Status.SUCCEEDED, Status.CACHED)


class Result(Struct, omit_defaults=True):
    status: str
    seconds: float
    # The run's number. None for a build that was started elsewhere, such as in a terminal.
    run: int | None
    # Why it is OUTDATED or UNKNOWN.
    reason: str = ""


def states_in(workspace: Workspace, targets: Collection[Target]) -> BuildStates:
    if not targets:
        return BuildStates()
    code = snapshot(workspace)
    environment = Environment.of(workspace)
    with environment.open_to_list() as opened:
        warehouse = deferring(environment, code.compilation, opened)
        return build_states(code.compilation, warehouse, targets, code.graph)


def latest_results(workspace: Workspace, targets: Collection[Target]) -> dict[Target, Result]:
    """For those of the actions that have been run or built in the workspace."""
    graph = snapshot(workspace).graph
    latest = RunAction.objects.filter(latest_in=workspace).order_by("run_id")
    if len(targets) == 1:
        latest = latest.filter(action__in=list(map(str, targets)))
    fields = ("status", "started_at", "finished_at", "run__number", "run__compilation")
    rows = {name: rest for name, *rest in latest.values_list("action", *fields)}
    try:
        states, failure = states_in(workspace, targets), ""
    except HeadwaterError as error:
        states, failure = BuildStates(), f"The warehouse could not be asked about it: {error}"
    results = {}
    for target in graph.actions.keys() & targets:
        action, table = graph.actions[target], states.tables.get(target)
        status, start, end, run, compilation = rows.get(str(target), ("", None, None, None, None))
        outdated = states.outdated.get(target)
        if builds_table(action) and table and table.origin == "own" and table.last_build:
            failed_earlier = status not in SUCCESSES and end and (table.modified_at or 0) > end
            if not status or (failed_earlier and not outdated):
                status, start, run = Status.SUCCEEDED, None, None
        if not status:
            continue
        result = results[target] = Result(status, end - start if start and end else 0, run)
        if status in SUCCESSES:
            known = outdated.reason if outdated and not outdated.is_unknown else ""
            if not (failure or known or builds_table(action)):
                known = _changed_since(action, compilation, end, states)
            result.reason = failure or known or (outdated.reason if outdated else "")
            if result.reason:
                result.status = OUTDATED if known else UNKNOWN
    return results


def _changed_since(
    action: Action, compilation: object, finished_at: float | None, states: BuildStates
) -> str:
    """The warehouse has no record of an assertion's or an operation's result, so the run tells."""
    if _digests_without_table(compilation).get(action.target) != code_digest(action, ()):
        return "It ran with other code"
    for table in states.checked.get(action.target, ()):
        if finished_at and (table.modified_at or 0) > finished_at:
            return f"Its input {table.target.label} has changed since it ran"
    return ""


@lru_cache(maxsize=256)
def _digests_without_table(compilation: object) -> dict[Target, str]:
    actions = StoredCompilation.objects.get(pk=str(compilation)).compiled.actions
    return {each.target: code_digest(each, ()) for each in actions if not builds_table(each)}
