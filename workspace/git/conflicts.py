"""Resolving a merge's conflicts, block by block. No file changes until the merge is finished."""

import hashlib
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from accounts import audit
from accounts.models import User
from headwater.common.git import GitError, attempt, git, git_bytes, nul_separated
from workspace.files import NotText, as_text, in_style_of
from workspace.git.changes import current_branch, in_project, locked
from workspace.git.history import contains, head_of
from workspace.git.merging import (
    BASE,
    MINE,
    THEIRS,
    Versions,
    commit_merge,
    fast_forward,
    require_no_overlap,
    try_merge,
)
from workspace.git.signals import announce
from workspace.models import Workspace
from workspace.models.remotes import PendingMerge

SIDES = {"mine": MINE, "theirs": THEIRS}
# Long enough that no line of a real file is taken for a marker.
MARKER_SIZE = 173


class MergeConflict(GitError):
    """The merge has conflicts, which the user must resolve."""


@dataclass(frozen=True)
class Block:
    """Lines on which the two sides disagree."""

    mine: str
    theirs: str

    def resolved(self, choice: str) -> str:
        choices = {"mine": self.mine, "theirs": self.theirs, "both": self.mine + self.theirs}
        if choice not in choices:
            raise GitError("Choose Mine, Theirs or Both for every block.")
        return choices[choice]


@dataclass
class Conflict:
    home: Path
    path: str
    versions: Versions

    @property
    def deleted_by(self) -> list[str]:
        return [name for name, side in SIDES.items() if side not in self.versions]

    @property
    def original(self) -> str:
        return self.texts[BASE]

    @property
    def surviving(self) -> str:
        """The text of the side that did not delete it."""
        return self.texts[MINE] or self.texts[THEIRS]

    def content(self, side: int) -> bytes:
        blob = self.versions[side][1] if side in self.versions else None
        return git_bytes(self.home, "cat-file", "blob", blob) if blob else b""

    @cached_property
    def texts(self) -> dict[int, str]:
        """Each version's text. Empty unless all of them are plain text files."""
        if any(not mode.startswith("100") for mode, _ in self.versions.values()):
            return {}
        try:
            return {n: as_text(self.path, self.content(n)).text for n in (MINE, BASE, THEIRS)}
        except NotText:
            return {}

    @cached_property
    def pieces(self) -> list[str | Block]:
        """Merged text alternating with blocks. Empty where only a whole side can be chosen."""
        if self.deleted_by or not self.texts:
            return []
        with tempfile.TemporaryDirectory() as scratch:
            for side, text in self.texts.items():
                Path(scratch, str(side)).write_bytes(text.encode())
            options = ("-c", "merge.conflictStyle=merge", "merge-file", "--stdout")
            sizes = (f"--marker-size={MARKER_SIZE}", *map(str, self.texts))
            merged = attempt(Path(scratch), *options, *sizes).output.decode()
        first, *rest = merged.split(f"{'<' * MARKER_SIZE} {MINE}\n")
        pieces: list[str | Block] = [first]
        for marked in rest:
            block, agreed = marked.split(f"{'>' * MARKER_SIZE} {THEIRS}\n")
            pieces += [Block(*block.split(f"{'=' * MARKER_SIZE}\n")), agreed]
        return pieces

    def text_from(self, choices: Sequence[str]) -> str:
        remaining = iter(choices)
        return "".join(
            piece.resolved(next(remaining, "")) if isinstance(piece, Block) else piece
            for piece in self.pieces
        )

    def entry(self, resolution: dict[str, str]) -> str:
        """Its mode and blob once resolved, as git's index takes them."""
        if "side" in resolution:
            nothing = "0", "0" * len(next(iter(self.versions.values()))[1])
            return " ".join(self.versions.get(SIDES[resolution["side"]], nothing))
        content = in_style_of(self.content(MINE), resolution["text"])
        blob = git(self.home, "hash-object", "-w", "--stdin", stdin=content)
        mine, theirs = self.versions[MINE][0], self.versions[THEIRS][0]
        is_unchanged = BASE in self.versions and self.versions[BASE][0] == mine
        return f"{theirs if is_unchanged else mine} {blob}"


def merge_into_workspace(workspace: Workspace, commit: str, source: str, user: User) -> str:
    """Return a message for the user. `source` is the name by which they know the commit."""
    home = workspace.repository.git_home
    with locked(workspace):
        if pending(workspace):
            raise MergeConflict("Resolve the conflicts of the earlier merge first, or abort it.")
        ours, made = head_of(workspace), ""
        if ours and contains(home, ours, commit):
            return f"Already up to date with {source}."
        if ours and not contains(home, commit, ours):
            merged = try_merge(home, ours, commit)
            if merged.conflicts:
                require_no_overlap(workspace, ours, merged.tree)
                if why := _why_unresolvable(workspace, merged.conflicts, ours, commit):
                    raise GitError(f"{why} Nothing was changed.")
                PendingMerge.objects.filter(workspace=workspace).delete()
                PendingMerge.objects.create(
                    workspace=workspace, ours=ours, theirs=commit, source=source
                )
                raise MergeConflict(f"Your commits and those of {source} conflict.")
            commit = made = commit_merge(
                home, merged.tree, ours, commit, _message(workspace, source), user
            )
        fast_forward(workspace, ours, commit)
    audit.record(user, workspace.repository.name, "pulled", f"{source} into {workspace}")
    announce(workspace.repository, user, made)
    return f"Merged {source} into {current_branch(workspace)}."


def _message(workspace: Workspace, source: str) -> str:
    return f"Merge {source} into {current_branch(workspace)}\n"


def _why_unresolvable(
    workspace: Workspace, conflicts: dict[str, Versions], ours: str, theirs: str
) -> str:
    """Empty if a choice between the sides settles each conflict."""
    repository = workspace.repository
    if len(in_project(repository, dict.fromkeys(conflicts, "U"))) < len(conflicts):
        return (
            "The branches conflict in files outside this project. Push your branch "
            "and merge them with git."
        )
    for path, versions in conflicts.items():
        conflict = Conflict(repository.git_home, path.removeprefix(repository.prefix), versions)
        # Git moves a file out of the way to such a name, and labels its markers with the commit.
        if path.endswith((f"~{ours}", f"~{theirs}")):
            return (
                f"{conflict.path.rpartition('~')[0]} is a file on one side, and a folder or link "
                "on the other. Rename yours, commit, and merge again."
            )
        marker = f"<<<<<<< {ours}".encode()
        if BASE not in versions and any(marker in conflict.content(side) for side in versions):
            return (
                f"{conflict.path} has conflicting edits, and the sides disagree on its name. "
                "Rename your file to suit theirs, commit, and merge again."
            )
    return ""


def pending(workspace: Workspace) -> PendingMerge | None:
    """The merge that waits for its conflicts, carried over any commits made since it began."""
    merge = PendingMerge.objects.filter(workspace=workspace).first()
    if merge is None or merge.ours == (head := head_of(workspace)):
        return merge
    home, stored = (
        workspace.repository.git_home,
        PendingMerge.objects.filter(pk=merge.pk, ours=merge.ours),
    )
    if not contains(home, head, merge.ours):
        # Another branch is checked out. The merge comes back with its own branch.
        return None
    before, now = (try_merge(home, ours, merge.theirs).conflicts for ours in (merge.ours, head))
    if not now or _why_unresolvable(workspace, now, head, merge.theirs):
        stored.delete()
        return None
    prefix = workspace.repository.prefix
    for path, resolution in merge.resolutions.items():
        if before.get(prefix + path) != now.get(prefix + path):
            # Using it would undo the new commit. Its text stays, for the user to copy from.
            merge.resolutions[path] = {"earlier": resolution.get("text", resolution.get("earlier"))}
    merge.ours = head
    stored.update(ours=head, resolutions=merge.resolutions)
    return merge


class ConflictResolver:
    """A workspace's pending merge."""

    def __init__(self, workspace: Workspace) -> None:
        if not (merge := pending(workspace)):
            raise GitError("This workspace has no conflicts to resolve.")
        self.workspace, self.merge = workspace, merge
        self.home, self.prefix = workspace.repository.git_home, workspace.repository.prefix
        self.merged = try_merge(self.home, merge.ours, merge.theirs)
        self.conflicts = {
            (short := path.removeprefix(self.prefix)): Conflict(self.home, short, versions)
            for path, versions in self.merged.conflicts.items()
        }

    @property
    def unresolved(self) -> list[str]:
        return [path for path in self.conflicts if not self.resolution(path)]

    def resolution(self, path: str) -> dict[str, str]:
        """Holds `side` or `text`, or is empty."""
        stored = self.merge.resolutions.get(path, {})
        return {key: value for key, value in stored.items() if key != "earlier"}

    def state(self, paths: Collection[str]) -> str:
        """Differs once these conflicts or their resolutions do, so that a stale page is refused."""
        facts = [(path, self.conflict(path).versions, self.resolution(path)) for path in paths]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def conflict(self, path: str) -> Conflict:
        if path not in self.conflicts:
            raise GitError(f"{path} has no conflict.")
        return self.conflicts[path]

    def take_side(self, path: str, side: str) -> None:
        if side not in SIDES:
            raise GitError("Choose Mine or Theirs.")
        self._record(self.conflict(path), {"side": side})

    def take_text(self, path: str, text: str, *, store: bool = True) -> None:
        if not self.conflict(path).pieces:
            raise GitError(f"Only a whole side can be chosen for {path}.")
        self.merge.resolutions[path] = resolution = {"text": as_text(path, text.encode()).text}
        if store:
            self._record(self.conflict(path), resolution)

    def _record(self, conflict: Conflict, resolution: dict[str, str]) -> None:
        with locked(self.workspace):
            self.merge.refresh_from_db()
            self.merge.resolutions[conflict.path] = resolution
            self.merge.save()

    def finish(self, user: User) -> None:
        if self.unresolved:
            raise GitError(f"{self.unresolved[0]} is not resolved yet.")
        merge, entries = self.merge, []
        for path, conflict in self.conflicts.items():
            entries.append(f"{conflict.entry(merge.resolutions[path])}\t{self.prefix}{path}")
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            git(self.home, "read-tree", self.merged.tree, env=env)
            listed = nul_separated(entries)
            git(self.home, "update-index", "-z", "--index-info", stdin=listed, env=env)
            tree = git(self.home, "write-tree", env=env)
        message = _message(self.workspace, merge.source)
        commit = commit_merge(self.home, tree, merge.ours, merge.theirs, message, user)
        fast_forward(self.workspace, merge.ours, commit)
        abort(self.workspace)
        detail = f"{merge.source} into {self.workspace}, with conflicts resolved"
        audit.record(user, self.workspace.repository.name, "pulled", detail)
        announce(self.workspace.repository, user, commit)


def abort(workspace: Workspace) -> None:
    PendingMerge.objects.filter(workspace=workspace).delete()
