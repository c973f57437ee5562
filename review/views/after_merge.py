"""The dialog that takes a merged review to production."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from accounts.http import go_to
from execution.leftovers.views import offer_to_carry
from execution.limits import STEPS_SHOWN
from execution.models.workflows import releases_of_default
from execution.views.release_choice import ReleaseChoice
from headwater.compiler.model import Kind
from headwater.runner.model import PlanError, Work
from review.access import review_view
from review.checks.after_merge import AfterMerge
from review.models import ReviewRequest
from workspace.access import MemberRequest
from workspace.environments import Environment
from workspace.models import Role


@review_view(Role.ADMIN)
def dialog(request: MemberRequest, asked: ReviewRequest) -> HttpResponse:
    """Each choice asks for the dialog again. A submission runs only what it had shown."""
    given = request.POST if request.method == "POST" else request.GET
    releases = releases_of_default(asked.repository)
    if not releases and ReleaseChoice.of(Environment(asked.repository)).releases:
        raise PlanError(
            f"No release follows {asked.repository.default_branch}. Choose what to release under "
            "Workflows."
        )
    chosen = (each for each in releases if each.name == given.get("release"))
    release = next(chosen, releases[0] if releases else None)
    step = AfterMerge(asked, release, given.get("digest", ""))
    refreshed = given.getlist("refresh")
    if given.get("digest") != step.draft.digest:
        refreshed = [str(each.action.target) for each in step.offers if each.refresh.needed]
    planned = step.planned(refreshed)
    token = planned.token if planned else step.draft.digest
    if request.method == "POST" and given.get("shown") == token:
        wanted = None if "only_release" in given else planned
        if run := step.start(request.user, wanted, given.get("consent", "")):
            return go_to(request, run.get_absolute_url())
        messages.success(request, f"Released {step.draft.commit[:8]}.")
        return go_to(request, asked.get_absolute_url())
    context: dict[str, Any] = {
        "review_request": asked,
        "step": step,
        "releases": releases,
        "planned": planned,
        "token": token,
        "outdated": request.method == "POST",
    }
    if planned:
        steps = [each for each in planned.plan.steps if each.runs]
        context |= {"consent": planned.consent, "count": len(steps), "steps": steps[:STEPS_SHOWN]}
        if new := [s.target for s in steps if s.kind is Kind.INCREMENTAL and s.work is Work.CREATE]:
            context |= offer_to_carry(step.draft.environment, new) | {"new_increments": new}
    return render(request, "review/checks/after_merge_dialog.html", context)
