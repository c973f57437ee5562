"""Where a repository's alerts go, the buttons that test that, and checking freshness on demand."""

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from accounts import audit
from accounts.http import go_to
from execution import channels, freshness, notices
from execution.models import Channel
from execution.project_rules import released_code, rules_of
from headwater.common.wording import counted
from headwater.language.project_file.rules import Owner
from workspace.access import MemberRequest, repository_view
from workspace.models import Repository, Role


def _owners(repository: Repository) -> dict[str, tuple[list[str], list[str]]]:
    """The addresses and the channels of each owner that production's code names."""
    found: dict[str, tuple[list[str], list[str]]] = {}
    for stored in released_code(repository):
        for owner in rules_of(stored).file.rules(Owner):
            emails, names = found.setdefault(owner.name, ([], []))
            emails[:] = dict.fromkeys((*emails, *owner.email))
            names[:] = dict.fromkeys((*names, *owner.channels))
    return found


@repository_view(Role.ADMIN)
def page(request: MemberRequest, repository: Repository) -> HttpResponse:
    listed = list(repository.channels.all())
    known = {channel.name for channel in listed}
    workflows = [each for each in repository.workflows.all() if each.emails or each.sealed_webhook]
    owners = [
        (name, emails, names, [each for each in names if each not in known])
        for name, (emails, names) in _owners(repository).items()
    ]
    has_emails = any(owner[1] for owner in owners) or any(each.emails for each in workflows)
    context = {
        "channels": listed,
        "owners": owners,
        "workflows": workflows,
        "undelivered": repository.notices.exclude(error="").select_related("to_channel")[:10],
        "no_mail": has_emails and not settings.EMAIL_HOST and notices.NO_MAIL_SERVER,
    }
    return render(request, "alerts/page.html", context)


def _to_page(request: MemberRequest, repository: Repository) -> HttpResponse:
    return go_to(request, reverse("alerts", args=[repository.name]))


@repository_view(Role.ADMIN)
def edit(request: MemberRequest, repository: Repository, number: int = 0) -> HttpResponse:
    new = Channel(repository=repository, name=request.GET.get("name", ""))
    channel = get_object_or_404(repository.channels, pk=number) if number else new
    if request.method != "POST":
        return render(request, "alerts/channel_dialog.html", {"channel": channel})
    given = request.POST
    channel.name = given.get("name", "").strip()
    channel.gets_all_alerts, channel.gets_reviews = "all_alerts" in given, "reviews" in given
    channels.save(request.user, channel, given.get("url", "").strip())
    return _to_page(request, repository)


@repository_view(Role.ADMIN)
@require_POST
def delete(request: MemberRequest, repository: Repository, number: int) -> HttpResponse:
    channels.delete(request.user, get_object_or_404(repository.channels, pk=number))
    return _to_page(request, repository)


@repository_view(Role.ADMIN)
@require_POST
def send_test(request: MemberRequest, repository: Repository) -> HttpResponse:
    kind, name = request.GET.get("kind"), request.GET.get("name", "")
    workflow, emails, names = None, list[str](), [name] * (kind == "channel")
    if kind == "workflow":
        workflow = get_object_or_404(repository.workflows, name=name)
    elif kind == "owner":
        emails, names = _owners(repository).get(name, ([], []))
    known = list(repository.channels.filter(name__in=names))
    errors = notices.send_test(repository, workflow=workflow, emails=emails, channels=known)
    errors |= {each: "There is no such channel." for each in names if each not in errors}
    if not errors:
        raise Http404(f"{name} has nowhere to be told.")
    audit.record(request.user, repository.name, "sent a test alert", name)
    checks = [
        {"outcome": "failed", "text": f"Not sent to {to}. {error}"}
        if error
        else {"outcome": "passed", "text": f"Sent to {to}."}
        for to, error in errors.items()
    ]
    return render(request, "connections/tested.html", {"checks": checks})


@repository_view(Role.RUNNER)
@require_POST
def check_freshness(request: MemberRequest, repository: Repository) -> HttpResponse:
    checked = {target for stored in released_code(repository) for target in freshness.check(stored)}
    messages.success(request, f"Checked the freshness of {counted(len(checked), 'table')}.")
    came_from = request.htmx.current_url or request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(came_from, {request.get_host()})
    return go_to(request, came_from if is_ours else repository.get_absolute_url())
