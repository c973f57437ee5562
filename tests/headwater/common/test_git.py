import pytest

from headwater.common import git as module
from headwater.common.git import GitError, git


def test_a_command_that_takes_too_long_is_never_taken_for_an_empty_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "GIT_SECONDS", 0.1)
    with pytest.raises(GitError, match="took over"):
        git(tmp_path, "-c", "alias.wait=!sleep 2", "wait", quiet_failure=True)


def test_a_machine_without_git_gets_a_plain_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="Git could not be started"):
        git(tmp_path, "status")
