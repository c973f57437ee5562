"""The page on which a merge's conflicts are resolved."""

from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from accounts.http import go_to
from headwater.common.git import GitError
from workspace.access import MemberRequest, workspace_view
from workspace.git import conflicts
from workspace.git.conflicts import Block, Conflict, ConflictResolver
from workspace.models import Workspace

CONTEXT_LINES = 3


def _review_url(request: MemberRequest) -> str:
    return request.path.rpartition("/conflicts")[0] + "/review"


def _require_current(shown: str | None, now: str) -> None:
    if shown not in (None, now):
        raise GitError(
            "This merge has changed since the page was loaded, perhaps in another tab. "
            "Copy any edit of yours, and reload the page."
        )


def _blocks(conflict: Conflict) -> list[tuple[str, Block, str]]:
    """Each with the agreed lines just before and after it."""
    pieces = conflict.pieces
    return [
        (
            "".join(str(pieces[n - 1]).splitlines(keepends=True)[-CONTEXT_LINES:]),
            piece,
            "".join(str(pieces[n + 1]).splitlines(keepends=True)[:CONTEXT_LINES]),
        )
        for n, piece in enumerate(pieces)
        if isinstance(piece, Block)
    ]


@workspace_view(owner_only=True)
def page(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    if not conflicts.pending(workspace):
        return go_to(request, _review_url(request))
    resolver = ConflictResolver(workspace)
    if (path := request.GET.get("file", "")) not in resolver.conflicts:
        path = next(iter(resolver.unresolved or resolver.conflicts))
    conflict = resolver.conflict(path)
    context = {
        "resolver": resolver,
        "conflict": conflict,
        "blocks": _blocks(conflict),
        "resolution": resolver.resolution(path),
        "earlier": resolver.merge.resolutions.get(path, {}).get("earlier"),
        "file_state": resolver.state([path]),
        "merge_state": resolver.state(resolver.conflicts),
        "language": path.rpartition(".")[2],
    }
    return render(request, "git/conflicts.html", context)


@workspace_view(owner_only=True)
@require_POST
def resolve(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    resolver, form = ConflictResolver(workspace), request.POST
    path = form["file"]
    _require_current(form["theirs"], resolver.merge.theirs)
    _require_current(form.get("file_state"), resolver.state([path]))
    # Two sides put together often need an edit, so the result is shown before the next file.
    wanted = request.GET.get("show") or form.get("show") or ("both" in form.values() and path)
    if "side" in form:
        resolver.take_side(path, form["side"])
    elif "text" in form:
        resolver.take_text(path, form["text"])
    else:
        conflict = resolver.conflict(path)
        choices = [form.get(f"block-{n}", "") for n in range(len(conflict.pieces) // 2)]
        resolver.take_text(path, conflict.text_from(choices))
    shown = urlencode({"file": wanted or next(iter(resolver.unresolved), path)})
    return go_to(request, f"{request.path.removesuffix('/resolve')}?{shown}")


@workspace_view(owner_only=True)
@require_POST
def finish(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    """The text on the page goes into the merge, saved or not."""
    resolver, form = ConflictResolver(workspace), request.POST
    _require_current(form.get("merge_state"), resolver.state(resolver.conflicts))
    if any(name.startswith("block-") for name in form):
        raise GitError(
            "You have made new choices for this file. Press “Resolve this file” to use them, "
            "or reload the page to drop them."
        )
    if "text" in form:
        # Were it stored, a refusal below would leave the page stale, and a second try refused.
        resolver.take_text(form["file"], form["text"], store=False)
    resolver.finish(request.user)
    messages.success(request, f"Merged {resolver.merge.source}.")
    return go_to(request, _review_url(request))


@workspace_view(owner_only=True)
@require_POST
def abort(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    conflicts.abort(workspace)
    messages.info(request, "The merge was aborted. No file was changed.")
    return go_to(request, _review_url(request))
