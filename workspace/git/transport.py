"""Git commands that talk to a remote: with credentials, progress and explained errors."""

import os
import re
import select
import shlex
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from urllib.parse import quote, urlsplit

from headwater.common.git import Finished, GitError, start
from workspace.git.credentials import Credentials, parse_url
from workspace.limits import CONNECT_SECONDS, SILENT_SECONDS, TRANSFER_SECONDS

# Called a few times a second with git's latest progress line. An exception stops the transfer.
Progress = Callable[[str], None]

KEPT_BYTES = 1 << 20
PROGRESS_LINE = re.compile(r"(?:remote: )?([A-Z][a-z]+ (?:objects|deltas): .*)")
EXPLANATIONS = {
    "REMOTE HOST IDENTIFICATION HAS CHANGED": (
        "The host key of {host} is not the one that was trusted, so nothing was sent. "
        "If the host really has a new key, an admin can confirm it in the git settings."
    ),
    "Host key verification failed": (
        "The host key of {host} is not known. An admin can confirm it in the git settings."
    ),
    "could not read (Username|Password)": "{host} asks for credentials. Give a token for it.",
    "Authentication failed|returned error: 401": (
        "{host} refused the token. It may be mistyped or expired."
    ),
    "returned error: 403": "{host} does not allow this to the token's account.",
    r"Permission denied \(": "{host} refused the SSH key. Add its public key there.",
    "repository .*not found|does not appear to be a git repo|is this a git repository": (
        "There is no git repository at {url}, or the credentials may not see it."
    ),
    "Could not resolve host|Failed to connect|Connection (refused|timed out)|is unreachable": (
        "{host} cannot be reached. Check the URL and the network."
    ),
    "certificate": "The TLS certificate of {host} cannot be verified.",
}


class RemoteError(GitError):
    """The remote cannot be reached, or refuses the credentials."""


def no_progress(text: str) -> None:
    pass


class Transport:
    """`private` is a folder of its own, which holds the credentials while git runs."""

    def __init__(self, url: str, access: Credentials, private: Path, progress: Progress) -> None:
        self.url, self.access, self.private, self.progress = url, access, private, progress
        self.host = parse_url(url).host or url

    def attempt(self, folder: Path, *arguments: str) -> Finished:
        with (
            self._credentials() as (options, env),
            start(folder, [*options, *arguments], env, start_new_session=True) as process,
        ):
            try:
                output, stderr = self._read_output(process)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
                raise
        lines = re.split(r"[\r\n]+", self._readable(stderr))
        kept = (line.strip() for line in lines if not PROGRESS_LINE.match(line))
        return Finished(process.returncode, output, "\n".join(filter(None, kept))[-2000:])

    def run(self, folder: Path, *arguments: str) -> str:
        status, output, stderr = self.attempt(folder, *arguments)
        if status:
            raise self.explain(stderr)
        return output.decode(errors="replace")

    def explain(self, stderr: str) -> GitError:
        for pattern, text in EXPLANATIONS.items():
            if re.search(pattern, stderr, re.IGNORECASE):
                return RemoteError(text.format(host=self.host, url=self.url))
        return GitError(f"Git failed with {self.host}: {stderr.removeprefix('fatal: ')}")

    def _readable(self, output: bytes) -> str:
        text = output.decode(errors="replace")
        return text.replace(self.access.token, "[token]") if self.access.token else text

    def _read_output(self, process: Popen[bytes]) -> tuple[bytes, bytes]:
        assert process.stdout and process.stderr
        received = {process.stdout: b"", process.stderr: b""}
        pipes = list(received)
        began = last_output = time.monotonic()
        while pipes:
            for pipe in select.select(pipes, [], [], 0.2)[0]:
                if chunk := os.read(pipe.fileno(), 1 << 16):
                    received[pipe] = (received[pipe] + chunk)[-KEPT_BYTES:]
                    last_output = time.monotonic()
                else:
                    pipes.remove(pipe)
            latest = self._readable(received[process.stderr][-500:])
            steps = PROGRESS_LINE.findall(latest.replace("\r", "\n"))
            self.progress(steps[-1].strip() if steps else f"Waiting for {self.host}")
            if time.monotonic() > min(began + TRANSFER_SECONDS, last_output + SILENT_SECONDS):
                raise RemoteError(f"{self.host} took too long to answer.")
        return received[process.stdout], received[process.stderr]

    @contextmanager
    def _credentials(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """Git options and environment variables. They name files, so neither holds a secret."""
        if self.access.use_server_account:
            yield [], {}
            return
        shutil.rmtree(self.private, ignore_errors=True)
        self.private.mkdir(mode=0o700, parents=True)
        try:
            # An empty home has no .netrc, and an empty helper drops those of the machine.
            env = dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(self.private))
            env |= {"GIT_ASKPASS": "", "SSH_ASKPASS": "", "GIT_SSH_COMMAND": self._ssh_command()}
            helpers = ["", *([self._token_helper()] if self.access.token else [])]
            yield [word for each in helpers for word in ("-c", f"credential.helper={each}")], env
        finally:
            shutil.rmtree(self.private, ignore_errors=True)

    def _write(self, name: str, text: str) -> str:
        file = self.private / name
        file.touch(0o600)
        file.write_text(text)
        return str(file)

    def _token_helper(self) -> str:
        """Git's own store gives the token to this host alone, also after a redirect."""
        parts = urlsplit(self.url)
        user, token = (
            quote(t, safe="") for t in (self.access.username or "git", self.access.token)
        )
        file = self._write("token", f"{parts.scheme}://{user}:{token}@{parts.netloc}\n")
        return f"store --file={shlex.quote(file)}"

    def _ssh_command(self) -> str:
        settings = {
            "IdentityFile": self._write("key", self.access.private_key),
            "UserKnownHostsFile": self._write("hosts", f"{self.access.host_keys}\n"),
            "GlobalKnownHostsFile": os.devnull,
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "BatchMode": "yes",
            "ConnectTimeout": str(CONNECT_SECONDS),
        }
        options = (f'-o{key}="{value.replace("%", "%%")}"' for key, value in settings.items())
        return shlex.join(["ssh", "-F", os.devnull, *options])
