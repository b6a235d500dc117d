"""How releases are found in git history, and the check of the protos against them."""

import shutil

import pytest

from tests.releases.release import ROOT, extract
from tests.support.packaging import commit_all, program, run


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    for name in ("scripts", "proto"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "buf.yaml", root)
    (root / "tests/releases").mkdir(parents=True)
    (root / "tests/releases/commits.txt").write_text("# A comment\n\n")
    commit_all(root)
    return root


def add_release(checkout, version, commit=None):
    commit = commit or run("git", "rev-parse", "HEAD", cwd=checkout).ok().out.strip()
    with (checkout / "tests/releases/commits.txt").open("a") as listed:
        listed.write(f"{version} {commit}\n")
    commit_all(checkout)
    return commit


@pytest.mark.usefixtures("release")
def test_todays_protos_break_no_release():
    program("buf")
    run(ROOT / "scripts/check-api").ok()


def test_the_api_check_fails_for_a_break_of_any_release(checkout):
    program("buf")
    proto = checkout / "proto/skillcell/v1/server.proto"

    def change(old, new):
        assert old in proto.read_text()
        proto.write_text(proto.read_text().replace(old, new))
        commit_all(checkout)
        return run(checkout / "scripts/check-api")

    add_release(checkout, "1.0")
    change("message GetStatusRequest {}", "message GetStatusRequest { bool added = 99; }").ok()
    change("bool added", "bytes added").ok()  # The field has not been released.
    add_release(checkout, "1.1")
    broken = change("bytes added", "bool added")
    assert broken.code != 0
    assert "changed type" in broken.out

    change("uint32 pid = 2;", "")
    add_release(checkout, "1.2")  # Releasing a break does not excuse it.
    broken = run(checkout / "scripts/check-api")
    assert broken.code != 0
    assert "was deleted" in broken.out


def test_an_empty_list_or_an_unknown_commit_fails(checkout, tmp_path):
    empty = run(checkout / "scripts/check-api")
    assert (empty.code, "names no release" in empty.err) == (1, True)

    commit = add_release(checkout, "1.0", "1" * 40)
    unknown = run(checkout / "scripts/check-api")
    assert (unknown.code, "has no commit" in unknown.err) == (1, True)
    with pytest.raises(pytest.fail.Exception, match="has no commit"):
        extract(commit, tmp_path, checkout)


def test_a_shallow_clone_is_told_what_to_do(checkout, tmp_path, monkeypatch):
    commit = add_release(checkout, "1.0")
    clone = tmp_path / "clone"
    run("git", "clone", "-q", "--depth", "1", checkout.as_uri(), clone).ok()

    refused = run(clone / "scripts/check-api")
    assert (refused.code, "git fetch --unshallow" in refused.err) == (1, True)
    monkeypatch.setenv("TESTS_MUST_NOT_SKIP", "1")
    with pytest.raises(pytest.fail.Exception, match="git fetch --unshallow"):
        extract(commit, tmp_path, clone)
