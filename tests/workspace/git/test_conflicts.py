import pytest

from headwater.common.errors import HeadwaterError
from tests.git_server import commit_files, sh_git
from tests.helpers import write_files
from workspace.git.changes import changed_files
from workspace.git.conflicts import (
    Block,
    ConflictResolver,
    MergeConflict,
    abort,
    merge_into_workspace,
    pending,
)
from workspace.git.history import head_of
from workspace.workspaces import create_workspace

W = "/r/project/w/dev/"
LINES = "".join(f"line {n}\n" for n in range(10, 40))


@pytest.fixture
def conflicting(make_workspace, owner):
    def make(base, mine, theirs):
        dev = make_workspace(base)
        commit = commit_files(create_workspace(dev.repository, "other", owner).tree, theirs)
        commit_files(dev.tree, mine)
        write_files(dev.root, {"draft.txt": "uncommitted"})
        with pytest.raises(MergeConflict):
            merge_into_workspace(dev, commit, "other", owner)
        assert changed_files(dev) == {"draft.txt": "A"}
        return dev

    return make


def edited(who, *numbers):
    return "".join(f"{who if n in numbers else 'line'} {n}\n" for n in range(10, 40))


@pytest.mark.parametrize(
    "dress", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_each_block_is_resolved_by_itself(conflicting, as_owner, dress):
    versions = (LINES, edited("mine", 12, 20, 28), edited("theirs", 12, 20, 28, 38))
    dev = conflicting(*({"a.txt": dress(text)} for text in versions))
    page = as_owner.get(f"{W}conflicts").text
    assert "Block 3 of 3" in page
    assert as_owner.post(f"{W}conflicts/finish").status_code == 400
    form = {"file": "a.txt", "theirs": pending(dev).theirs, "block-0": "mine", "block-1": "theirs"}
    assert as_owner.post(f"{W}conflicts/resolve", form).status_code == 400
    as_owner.post(f"{W}conflicts/resolve", form | {"block-2": "both"})
    as_owner.post(f"{W}conflicts/finish")
    expected = edited("theirs", 20, 38).replace("line 12", "mine 12")
    expected = expected.replace("line 28", "mine 28\ntheirs 28")
    assert (dev.root / "a.txt").read_bytes() == dress(expected)
    assert len(sh_git(dev.tree, "log", "-1", "--format=%P").split()) == 2
    assert (changed_files(dev), pending(dev)) == ({"draft.txt": "A"}, None)


def test_a_file_may_hold_what_looks_like_markers(conflicting, owner):
    mine, theirs = "=======\n<<<<<<< x\n", ">>>>>>> y"
    dev = conflicting({"a.txt": "old\n"}, {"a.txt": mine}, {"a.txt": theirs})
    resolver = ConflictResolver(dev)
    assert resolver.conflict("a.txt").pieces == ["", Block(mine, f"{theirs}\n"), ""]
    resolver.take_text("a.txt", "typed\r\nby hand\r\n")
    resolver.finish(owner)
    assert (dev.root / "a.txt").read_bytes() == b"typed\nby hand\n"


@pytest.mark.parametrize("side", ["mine", "theirs"])
@pytest.mark.parametrize("sides", [(b"\0mine", b"\0theirs"), (None, b"theirs"), (b"mine", None)])
def test_binary_and_deleted_files_take_a_whole_side(conflicting, as_owner, sides, side):
    contents = dict(zip(("mine", "theirs"), sides, strict=True))
    dev = conflicting({"a": "old"}, {"a": contents["mine"]}, {"a": contents["theirs"]})
    assert "Choose one side" in as_owner.get(f"{W}conflicts").text
    as_owner.post(
        f"{W}conflicts/resolve", {"file": "a", "theirs": pending(dev).theirs, "side": side}
    )
    as_owner.post(f"{W}conflicts/finish")
    file = dev.root / "a"
    assert (file.read_bytes() if file.exists() else None) == contents[side]
    assert pending(dev) is None


def test_work_done_while_resolving_is_kept(conflicting, owner):
    dev = conflicting({"a.txt": "old\n"}, {"a.txt": "mine\n"}, {"a.txt": "theirs\n"})
    start, resolver = head_of(dev), ConflictResolver(dev)
    resolver.take_side("a.txt", "theirs")
    write_files(dev.root, {"a.txt": "newer\n"})
    with pytest.raises(HeadwaterError, match=r"not committed: a\.txt"):
        resolver.finish(owner)
    abort(dev)
    assert (head_of(dev), pending(dev)) == (start, None)
    assert (dev.root / "a.txt").read_text() == "newer\n"


def test_resolutions_outlast_a_commit_to_other_files(conflicting, as_owner, owner):
    dev = conflicting(*(dict.fromkeys("abc", f"{text}\n") for text in ("old", "mine", "theirs")))
    ConflictResolver(dev).take_text("a", "typed a\n")
    ConflictResolver(dev).take_text("b", "typed b\n")
    commit_files(dev.tree, {"unrelated": "kept"})
    assert ConflictResolver(dev).unresolved == ["c"]
    commit_files(dev.tree, {"b": "newer\n"})
    assert ConflictResolver(dev).unresolved == ["b", "c"]
    assert "typed b" in as_owner.get(f"{W}conflicts").text
    for path in "bc":
        ConflictResolver(dev).take_side(path, "mine")
    ConflictResolver(dev).finish(owner)
    found = [sh_git(dev.tree, "show", f"HEAD:{path}") for path in ("a", "b", "unrelated")]
    assert found == ["typed a", "newer", "kept"]


def test_a_commit_that_leaves_no_conflict_ends_the_pending_merge(conflicting):
    dev = conflicting({"b.txt": ""}, {"a.txt": "mine\n"}, {"a.txt": "theirs\n"})
    assert ConflictResolver(dev).conflict("a.txt").text_from(["both"]) == "mine\ntheirs\n"
    commit_files(dev.tree, {"a.txt": "theirs\n"})
    assert pending(dev) is None


def test_finishing_commits_the_text_on_the_page_or_nothing(conflicting, as_owner):
    dev = conflicting({"a": "old\n"}, {"a": "mine\n"}, {"a": "theirs\n"})

    def page(text):
        ConflictResolver(dev).take_text("a", text)
        return {"file": "a", "merge_state": as_owner.get(f"{W}conflicts").context["merge_state"]}

    stale, current = page("first\n"), page("from another tab\n")
    for refused in (stale, current | {"block-0": "mine"}):
        assert as_owner.post(f"{W}conflicts/finish", refused).status_code == 400
    as_owner.post(f"{W}conflicts/finish", current | {"text": "edited\r\n"})
    assert sh_git(dev.tree, "show", "HEAD:a") == "edited"


@pytest.mark.parametrize(
    ("mine", "theirs", "named"),
    [
        ({"a": None, "b": edited("mine", 12)}, {"a": None, "c": edited("theirs", 12)}, "b"),
        ({"a": None, "b": edited("mine", 12)}, {"a": edited("theirs", 12), "b": "new\n"}, "b"),
        ({"d": "a file\n"}, {"d/e": "in a folder\n"}, "d"),
    ],
)
def test_no_side_is_offered_that_git_made_up(make_workspace, owner, mine, theirs, named):
    """Git gives these a version with conflict markers in it, or a name that ends in a commit."""
    dev = make_workspace({"a": LINES})
    commit = commit_files(create_workspace(dev.repository, "other", owner).tree, theirs)
    commit_files(dev.tree, mine)
    with pytest.raises(HeadwaterError, match=f"^{named} .*[Rr]ename"):
        merge_into_workspace(dev, commit, "other", owner)
    assert pending(dev) is None


def test_a_resolved_file_keeps_the_mode_that_they_gave_it(make_workspace, owner):
    dev = make_workspace({"a.sh": "old\n"})
    other = create_workspace(dev.repository, "other", owner).tree
    (other / "a.sh").chmod(0o755)
    commit = commit_files(other, {"a.sh": "theirs\n"})
    commit_files(dev.tree, {"a.sh": "mine\n"})
    with pytest.raises(MergeConflict):
        merge_into_workspace(dev, commit, "other", owner)
    resolver = ConflictResolver(dev)
    resolver.take_text("a.sh", "both\n")
    resolver.finish(owner)
    assert sh_git(dev.tree, "ls-tree", "HEAD", "a.sh").startswith("100755")


def test_a_refused_finish_can_be_tried_again_from_the_same_page(conflicting, as_owner):
    dev = conflicting({"a.txt": "old\n"}, {"a.txt": "mine\n"}, {"a.txt": "theirs\n"})
    ConflictResolver(dev).take_text("a.txt", "both\n")
    state = as_owner.get(f"{W}conflicts").context["merge_state"]
    form = {"file": "a.txt", "text": "edited\n", "merge_state": state}
    write_files(dev.root, {"a.txt": "in the way\n"})
    assert as_owner.post(f"{W}conflicts/finish", form).status_code == 400
    write_files(dev.root, {"a.txt": "mine\n"})
    as_owner.post(f"{W}conflicts/finish", form)
    assert (dev.root / "a.txt").read_text() == "edited\n"
