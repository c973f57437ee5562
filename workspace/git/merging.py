"""Merges are computed without a working tree, which is then fast-forwarded to the result."""

import re
from dataclasses import dataclass
from pathlib import Path

from accounts.models import User
from headwater.common.git import UNDECODED, GitError, attempt, git
from workspace.git.authors import author_env
from workspace.git.changes import (
    changed_between,
    current_branch,
    locked,
    stage,
    status,
    write_tree_with,
)
from workspace.git.history import head_of, merge_base
from workspace.git.protection import require_may_move
from workspace.models import Repository, Workspace

BASE, MINE, THEIRS = 1, 2, 3
# The mode and blob id of a file, for each of those three sides that has it.
Versions = dict[int, tuple[str, str]]


@dataclass(frozen=True)
class MergeResult:
    tree: str
    # By path from the top of the repository.
    conflicts: dict[str, Versions]


def try_merge(home: Path, ours: str, theirs: str) -> MergeResult:
    if not merge_base(home, ours, theirs):
        raise GitError("The two branches share no history, so they cannot be merged.")
    ended = attempt(home, "merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs)
    if ended.status > 1 or not ended.output:
        version = re.findall(r"\d+", git(home, "version"))
        too_old = [*map(int, version[:2])] < [2, 38]
        raise GitError("Merging needs git 2.38 or later." if too_old else ended.stderr)
    tree, *entries = filter(None, ended.output.decode(errors="replace").split("\0"))
    conflicts: dict[str, Versions] = {}
    for entry in entries:
        facts, path = entry.split("\t", 1)
        mode, blob, side = facts.split()
        conflicts.setdefault(path, {})[int(side)] = mode, blob
    if odd := [path for path in conflicts if UNDECODED in path]:
        raise GitError(f"{odd[0]} conflicts, and its name is not UTF-8. Merge with git.")
    if ended.status and not conflicts:
        raise GitError("The two branches moved folders in ways that conflict. Merge them with git.")
    return MergeResult(tree, conflicts)


def commit_merge(home: Path, tree: str, ours: str, theirs: str, message: str, user: User) -> str:
    parents = ("-p", ours, "-p", theirs)
    return git(home, "commit-tree", *parents, tree, stdin=message.encode(), env=author_env(user))


def fast_forward(workspace: Workspace, start: str, commit: str, *, reviewed: bool = False) -> None:
    """Move a workspace from `start` to a later commit, unless uncommitted work is in the way."""
    with locked(workspace):
        if head_of(workspace) != start:
            raise GitError("The workspace got a new commit meanwhile. Try again.")
        if not reviewed:
            require_may_move(workspace.repository, current_branch(workspace), commit)
        arrived = require_no_overlap(workspace, start, commit)
        stage(workspace.tree, arrived)
        safely = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures")
        git(workspace.tree, "merge", "--quiet", *safely, commit)


def require_no_overlap(workspace: Workspace, start: str, commit: str) -> list[str]:
    """Refuse uncommitted files that `commit` changes. Return those that already match it.

    An interrupted fast-forward leaves such files.
    """
    incoming = changed_between(workspace.repository, start, commit)
    touched = sorted(status(workspace).keys() & incoming.keys())
    if touched and (in_the_way := _differing(workspace.tree, touched, commit)):
        names = ", ".join(
            path.removeprefix(workspace.repository.prefix) for path in in_the_way[:10]
        )
        raise GitError(
            f"The incoming commits change files that you have not committed: {names}. "
            "Commit or discard those first. Nothing was changed."
        )
    return touched


def _differing(top: Path, paths: list[str], commit: str) -> list[str]:
    staged = write_tree_with(top, commit, paths)
    return git(top, "diff-tree", "-r", "-z", "--name-only", commit, staged).split("\0")[:-1]


def workspace_on_default(repository: Repository) -> Workspace | None:
    """The user's own folder, if the default branch is checked out there."""
    own = repository.workspaces.filter(in_place=True).first()
    return own if own and current_branch(own) == repository.default_branch else None


def advance_default(
    repository: Repository, start: str, commit: str, *, reviewed: bool = False
) -> None:
    """`reviewed` says that the commit is the merge of a review that meets the rules."""
    if not reviewed:
        require_may_move(repository, repository.default_branch, commit)
    if holder := workspace_on_default(repository):
        fast_forward(holder, start, commit, reviewed=reviewed)
        return
    # Unlike update-ref, this refuses to go back, and to move a branch that is checked out.
    spec = f"{commit}:refs/heads/{repository.default_branch}"
    git(repository.git_home, "fetch", "--quiet", "--no-write-fetch-head", ".", spec)
