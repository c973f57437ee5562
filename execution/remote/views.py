"""Fragments that the editor and the run dialog load. Both are empty but on BigQuery."""

from contextlib import closing

from django.http import HttpResponse
from django.shortcuts import render

from execution.deferral import deferring
from execution.planned_runs import PlannedRun
from headwater.runner import estimates
from headwater.runner.backfill.periods import Periods
from headwater.runner.strategies import strategy_for
from headwater.warehouses.connections import BigQuery
from workspace.access import MemberRequest, workspace_view
from workspace.connections.stored import open_connection
from workspace.environments import Environment
from workspace.models import Workspace
from workspace.project.compiling import snapshot


@workspace_view(owner_only=False)
def of_action(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    environment = Environment.of(workspace)
    stored = environment.connection
    if not (request.access.can_edit and stored and isinstance(stored.connection, BigQuery)):
        return HttpResponse()
    current, connection = snapshot(workspace), stored.connection
    action = current.by_id.get(request.GET.get("action", ""))
    has_sql = action and strategy_for(action, "bigquery").scripts()
    if not (action and has_sql) or action.file in current.errors_by_file:
        return HttpResponse()
    with closing(open_connection(stored, environment.guard)) as remote:
        warehouse = deferring(environment, current.compilation, remote)
        found = estimates.estimate(warehouse, current.compilation, action)
    context = {
        "action": action,
        "estimate": found,
        "cost": estimates.cost(found.bytes, connection),
        "over_cap": estimates.is_over_cap(found, connection, environment.guard),
    }
    return render(request, "connections/estimate.html", context)


def of_plan(request: MemberRequest, planned: PlannedRun, periods: Periods | None) -> HttpResponse:
    environment = planned.draft.environment
    stored = environment.connection
    if not (stored and isinstance(connection := stored.connection, BigQuery)):
        return HttpResponse()
    with closing(open_connection(stored, environment.guard)) as remote:
        warehouse = deferring(environment, planned.draft.compilation, remote)
        found = estimates.estimate_plan(warehouse, planned.draft.compilation, planned.plan)
    known = {target.label: each for target, each in found.items() if each}
    total = sum(each.bytes for each in known.values())
    context = {
        "bytes": total,
        "cost": estimates.cost(total, connection),
        "periods": periods,
        "whole_cost": periods and estimates.cost(total * len(periods.all), connection),
        "unknown": sum(not each or bool(each.error or each.waits_for) for each in found.values()),
        "partial": sum(each.is_partial for each in known.values()),
        "errors": [(label, each.error) for label, each in known.items() if each.error],
        "over_cap": [
            name
            for name, each in known.items()
            if estimates.is_over_cap(each, connection, environment.guard)
        ],
    }
    return render(request, "connections/plan_estimate.html", context)
