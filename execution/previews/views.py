import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from accounts.http import decode, json_body, json_reply
from execution import limits
from execution.deferral import open_for
from execution.previews import queries
from execution.previews.grid import Grid
from execution.previews.profiles import profile_whole
from execution.results import states_in
from execution.selections import quoted
from headwater.common.errors import HeadwaterError
from headwater.common.wording import duration
from headwater.compiler.names import quote
from headwater.language.ctes import cte_names
from headwater.runner.deferral.warehouse import as_sent
from headwater.runner.outdated import BuildStates
from headwater.runner.samples import samples_behind, samples_note
from headwater.runner.statements import statements_to_run
from headwater.warehouses.export import csv_chunks
from headwater.warehouses.interface import Cancelled, Script, Warehouse, WarehouseError
from headwater.warehouses.timeouts import cancel_after
from workspace.access import MemberRequest
from workspace.project.shown import ShownProject
from workspace.views.loading import asked_action


def _open(project: ShownProject) -> AbstractContextManager[Warehouse]:
    return open_for(project.environment, project.snapshot.compilation)


@require_POST
def preview(request: MemberRequest, project: ShownProject) -> HttpResponse:
    query, current = json_body(request, queries.Query), project.snapshot
    prepared, action = queries.prepare(project, query), current.by_id.get(query.action)
    context: dict[str, Any] = {"query": query, "action": action}
    if action and (sql := queries.previewed_sql(action, query)):
        context["ctes"] = cte_names(sql.text, prepared.script.dialect)
    started = time.monotonic()
    try:
        timeout = cancel_after(limits.PREVIEW_SECONDS, queries.cancel_of(request.user, query))
        with _open(project) as warehouse, timeout as cancel:
            context["grid"] = Grid(warehouse.execute(prepared.script, cancel))
    except Cancelled:
        context["stopped"] = _why_stopped(started)
    except WarehouseError as error:
        unbuilt = current.compilation.by_target.get(error.missing) if error.missing else None
        context |= {"error": error, "line": prepared.source_line(error.line), "unbuilt": unbuilt}
    context["took"] = duration(time.monotonic() - started)
    if "grid" in context:
        context |= _notes_on_inputs(project, query, prepared.script)
        shown = queries.Shown(context["grid"].result.columns, queries.digest_of(prepared.script))
        context["shown_json"] = msgspec.json.encode(shown).decode()
    context["query_json"] = msgspec.json.encode(query).decode()
    return render(request, "previews/result.html", context)


def _why_stopped(started: float) -> str:
    late = time.monotonic() - started >= limits.PREVIEW_SECONDS
    return f"Stopped at the limit of {limits.PREVIEW_SECONDS} s." if late else "Cancelled."


@require_POST
def profile(request: MemberRequest, project: ShownProject) -> HttpResponse:
    """Describes every row of a result that the grid shows only the start of."""
    asked, started = json_body(request, queries.Profiling), time.monotonic()
    context: dict[str, Any] = {}
    try:
        script = queries.prepare(project, asked.query).script
        if queries.digest_of(script) != asked.shown.digest:
            raise HeadwaterError("The query has changed since it ran. Run it again.")
        timeout = cancel_after(limits.PREVIEW_SECONDS, queries.cancel_of(request.user, asked.query))
        with _open(project) as warehouse, timeout as cancel:
            context["profiles"] = profile_whole(warehouse, script, asked.shown.columns, cancel)
    except Cancelled:
        context["failure"] = _why_stopped(started)
    except HeadwaterError as error:
        context["failure"] = str(error)
    context["took"] = duration(time.monotonic() - started)
    return render(request, "previews/profiles.html", context)


def _notes_on_inputs(project: ShownProject, query: queries.Query, script: Script) -> dict[str, Any]:
    from headwater.language.analysis.scripts import tables_named

    current = project.snapshot
    if action := current.by_id.get(query.action):
        reads_itself = query.incremental or not action.kind.is_runnable
        read = {*action.dependencies, *([action.target] if reads_itself else [])}
    else:
        named = tables_named(script.sql, script.dialect, script.default_database)
        names = {str(each).lower() for each in named}
        read = {
            target
            for target in current.graph.actions
            if f"{target.database or script.default_database}.{target.label}".lower() in names
        }
    workspace = project.environment.workspace
    states = states_in(workspace, read) if workspace else BuildStates()
    found = (states.outdated.get(target) for target in sorted(read))
    outdated = [each for each in found if each and each.exists]
    with project.environment.open() as warehouse:
        samples = samples_behind(current.compilation, warehouse, read, current.graph)
    return {
        "samples": samples_note(samples),
        "outdated": outdated,
        "rebuild": " ".join(f"+{quoted(str(each.action.target))}" for each in outdated),
        "needs_full_refresh": states.needs_full_refresh,
    }


@require_POST
def cancel(request: MemberRequest, project: ShownProject) -> HttpResponse:
    queries.cancel_of(request.user, json_body(request, queries.Query)).set()
    return HttpResponse(status=204)


@require_POST
def export(request: MemberRequest, project: ShownProject) -> StreamingHttpResponse:
    """Every row, not only those that the grid shows."""
    query = decode(request.POST["query"], queries.Query)
    script = queries.prepare(project, query, max_rows=None).script

    def chunks() -> Iterator[bytes]:
        timeout = cancel_after(limits.EXPORT_SECONDS)
        with _open(project) as warehouse, timeout as stop:
            yield from csv_chunks(warehouse, script, stop)

    rest = chunks()
    # Taken now, so that a failing query gives an error and not an empty download.
    first = next(rest)
    response = StreamingHttpResponse(chain([first], rest), content_type="text/csv; charset=utf-8")
    name = query.cte or query.action.rpartition(".")[2] or "result"
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.csv") or ""
    return response


def statements(request: MemberRequest, project: ShownProject) -> HttpResponse:
    current = project.snapshot
    action = asked_action(request, current)
    with _open(project) as warehouse:
        existing = warehouse.tables([action.target]).get(action.target)
        planned = statements_to_run(action, current.compilation.settings.warehouse, existing)
        scripts = as_sent(warehouse, planned, [action.target])
    return render(request, "previews/statements.html", {"scripts": scripts})


def console(request: MemberRequest, project: ShownProject) -> HttpResponse:
    return render(request, "previews/console.html", {"environment": project.environment})


def tables(request: MemberRequest, project: ShownProject) -> HttpResponse:
    compilation = project.snapshot.compilation
    dialect = compilation.settings.warehouse
    with project.environment.open() as warehouse:
        found = warehouse.all_tables(compilation.by_target)
    listed = [
        {"table": found[target], "quoted": quote(target, dialect)} for target in sorted(found)
    ]
    return json_reply(listed)
