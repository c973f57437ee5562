"""The verdict that leads a review, and what people do about its checks."""

from collections import Counter
from decimal import Decimal
from hashlib import sha256
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from accounts.http import go_to
from execution.models.workflows import releases_of_default
from execution.views.forms import whole_number
from headwater.changes.report import markdown_section
from headwater.common.errors import HeadwaterError
from review import reviews
from review.access import review_view
from review.checks import queue
from review.checks.budget import set_budget
from review.checks.outcome import current_run, is_outdated, why_not_passed
from review.limits import LISTED_FINDINGS, TABLES_PER_PAGE
from review.models import CheckBudget, CheckRun, ComparedTable, ReviewRequest
from review.models.verdict import NAMES, Check, Summary
from review.views.data import sample_rows
from workspace.access import MemberRequest, repository_view
from workspace.models import Repository, Role

Outcome = ComparedTable.Outcome


def _checks(run: CheckRun) -> dict[str, Check]:
    """A check that had not ended when the rest did is not shown as under way."""
    found = {name: run.verdict.checks.get(name, Check()) for name in NAMES}
    if run.is_active or run.state == CheckRun.State.WAITING:
        return found
    unfinished = [name for name, check in found.items() if check.status in ("QUEUED", "RUNNING")]
    return found | dict.fromkeys(unfinished, Check("SKIPPED", "Not finished"))


def _outcomes(run: CheckRun | None) -> Counter[str]:
    counted = run.tables.order_by().values_list("outcome").annotate(Count("pk")) if run else ()
    return Counter(dict(counted))


def _progress(run: CheckRun | None, outcomes: Counter[str], *more: object) -> str:
    """It differs whenever there is more to show."""
    facts = run and (run.pk, run.shown_state, run.verdict, sorted(outcomes.items()))
    return sha256(repr((more, facts)).encode()).hexdigest()[:16]


@review_view(Role.VIEWER)
def verdict(request: MemberRequest, asked: ReviewRequest) -> HttpResponse:
    """Polled with `seen` while the checks run."""
    return _verdict(request, asked)


def _verdict(request: MemberRequest, asked: ReviewRequest) -> HttpResponse:
    run = current_run(asked)
    outcomes = _outcomes(run)
    has_moved = bool(run and is_outdated(asked, run))
    if (progress := _progress(run, outcomes, asked.state, has_moved)) == request.GET.get("seen"):
        return HttpResponse(status=204)
    summary = run.verdict.summary if run else None
    context: dict[str, Any] = {
        "review_request": asked,
        "run": run,
        "progress": progress,
        "outcomes": dict(outcomes),
        "summary": summary or Summary.of(reviews.of_request(asked).as_merged.comparison),
        "files_url": f"{asked.repository.get_absolute_url()}at/{asked.head}/files/",
    }
    if run:
        differing = run.tables.filter(outcome__in=(Outcome.CHANGED, Outcome.NEW))
        same = run.tables.filter(outcome=Outcome.SAME).values_list("name", flat=True)
        context |= {
            "checks": (checks := _checks(run)),
            "failed": {name: check for name, check in checks.items() if check.failures},
            "differing": differing[:LISTED_FINDINGS],
            "differing_count": outcomes[Outcome.CHANGED] + outcomes[Outcome.NEW],
            "unknown": run.tables.filter(outcome=Outcome.UNKNOWN)[:LISTED_FINDINGS],
            "same": same[:LISTED_FINDINGS],
            "has_moved": has_moved,
        }
    if asked.state == ReviewRequest.State.MERGED:
        started = asked.runs_after_merge.select_related("run__repository").order_by("pk")
        context["runs"] = [each.run for each in started.defer("run__stored_plan")]
        context["releases"] = releases_of_default(asked.repository)
    response = render(request, "review/checks/verdict.html", context)
    if request.method == "POST" or ("seen" in request.GET and not (run and run.is_active)):
        trigger_client_event(response, "checks-finished")
    return response


@review_view(Role.RUNNER)
@require_POST
def control(request: MemberRequest, asked: ReviewRequest) -> HttpResponse:
    match request.POST.get("do"):
        case "again":
            queue.run_again(request.user, asked)
        case "stop":
            queue.stop(request.user, asked)
        case "accept":
            queue.accept_cost(request.user, asked, whole_number(request.POST, "run") or 0)
        case _:
            raise HeadwaterError("Say what to do with the checks.")
    return _verdict(request, asked)


@review_view(Role.VIEWER)
def markdown(request: MemberRequest, asked: ReviewRequest) -> HttpResponse:
    """For a pull request at the git host. Everyone gets counts, and nobody rows or sums."""
    run = current_run(asked)
    checks = _checks(run) if run else {}
    lines = [f"{name}: {each.status.lower()}. {each.note}".strip() for name, each in checks.items()]
    failed = [each.name for check in checks.values() for each in check.failures.first]
    link = f"[{asked}]({request.build_absolute_uri(asked.get_absolute_url())})"
    state = why_not_passed(asked, asked.head) or f"The checks of {asked.head[:8]} passed."
    blocks = [
        f"### {link}\n\n{state}",
        "\n".join(f"- {line}" for line in lines),
        markdown_section("Failures", failed),
        run.markdown if run else "",
    ]
    context = {"markdown": "\n\n".join(filter(None, blocks))}
    return render(request, "review/checks/markdown_dialog.html", context)


def data_pane(request: MemberRequest, asked: ReviewRequest) -> dict[str, Any]:
    if not (run := current_run(asked)):
        return {}
    tables = run.tables.all()
    if name := request.GET.get("table"):
        tables = tables.filter(name=name)
    page = Paginator(tables, TABLES_PER_PAGE).get_page(request.GET.get("page"))
    may_read = request.access.is_runner
    shown = [
        (each, sample_rows(each.found.diff) if may_read and each.found.diff else {})
        for each in page
    ]
    return {"run": run, "page": page, "compared": shown, "chosen_table": name}


class BudgetForm(forms.Form):
    dollars = forms.DecimalField(min_value=0, max_digits=9, decimal_places=2, required=False)
    covers_unestimated = forms.BooleanField(required=False)


@repository_view(Role.ADMIN)
def budget(request: MemberRequest, repository: Repository) -> HttpResponse:
    if request.method != "POST":
        return render(request, "review/checks/budget.html", {"budget": CheckBudget.of(repository)})
    form = BudgetForm(
        {**request.POST.dict(), "dollars": request.POST.get("dollars", "").strip("$ ")}
    )
    if not form.is_valid():
        raise HeadwaterError("Give the budget in dollars and cents, from 0 to 9999999.99.")
    given = form.cleaned_data
    set_budget(request.user, repository, given["dollars"] or Decimal(), given["covers_unestimated"])
    messages.success(request, "The budget for checks is saved.")
    return go_to(request, request.htmx.current_url_abs_path or repository.get_absolute_url())
