"""The one way to call git."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import NamedTuple

from headwater.common.errors import HeadwaterError
from headwater.common.limits import GIT_SECONDS

# A repository's own files and settings must not be able to run a program.
CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "commit.gpgSign": "false",
    "gc.autoDetach": "false",
    "log.showSignature": "false",
    "protocol.ext.allow": "never",
    "submodule.recurse": "false",
}
OPTIONS = [word for key, value in CONFIG.items() for word in ("-c", f"{key}={value}")]
ENVIRONMENT = {
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # Its messages are matched in English.
    "LANGUAGE": "C",
    "LC_ALL": "C",
}
PATHS_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
SUBMODULE = "160000"
# What stands in git's output for bytes that are not UTF-8.
UNDECODED = "\ufffd"


class GitError(HeadwaterError):
    pass


class Finished(NamedTuple):
    status: int
    output: bytes
    stderr: str


def start(
    folder: Path,
    arguments: Sequence[str],
    env: Mapping[str, str],
    *,
    stdin: int = DEVNULL,
    start_new_session: bool = False,
) -> Popen[bytes]:
    if not folder.is_dir():
        raise GitError(f"The folder {folder} is gone.")
    if any("\0" in argument for argument in arguments):
        raise GitError("Git takes no text that holds a NUL character.")
    try:
        return Popen(
            ["git", *OPTIONS, *arguments],
            cwd=folder,
            env={**os.environ, **ENVIRONMENT, **env},
            stdin=stdin,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=start_new_session,
        )
    except OSError as error:
        raise GitError(f"Git could not be started: {error}") from None


def attempt(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> Finished:
    with start(folder, arguments, env or {}, stdin=PIPE) as process:
        try:
            output, stderr = process.communicate(stdin, GIT_SECONDS)
        except TimeoutExpired:
            # Unlike a kill, this lets git remove its lock files.
            process.terminate()
            raise GitError(f"git {arguments[0]} took over {GIT_SECONDS:,} s.") from None
    return Finished(process.returncode, output, stderr.decode(errors="replace").removesuffix("\n"))


def git_bytes(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    quiet_failure: bool = False,
) -> bytes:
    """Git's output. With `quiet_failure`, a failure gives no output in place of a GitError."""
    status, output, stderr = attempt(folder, *arguments, stdin=stdin, env=env)
    if status and not quiet_failure:
        reason = stderr or output.decode(errors="replace")
        raise GitError(f"git {arguments[0]} failed: {reason.strip().removeprefix('fatal: ')}")
    return b"" if status else output


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    quiet_failure: bool = False,
) -> str:
    output = git_bytes(folder, *arguments, stdin=stdin, env=env, quiet_failure=quiet_failure)
    return output.decode(errors="replace").removesuffix("\n")


def find_commit(folder: Path, revision: str) -> str:
    """The full id of the commit that a revision names; empty if there is none."""
    if not revision.isprintable() or revision.startswith("^") or len(revision) > 1000:
        return ""
    name = f"{revision}^{{commit}}"
    return git(folder, "rev-parse", "--verify", "--end-of-options", name, quiet_failure=True)


def or_empty_tree(folder: Path, commit: str) -> str:
    return commit or git(folder, "hash-object", "-t", "tree", "--stdin")


def nul_separated(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\0" for item in items).encode()
