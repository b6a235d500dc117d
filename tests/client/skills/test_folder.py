import os
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell.skills import summary
from skillcell.skills.folder import (
    FolderLimits,
    folder_from_files,
    read_folder,
    read_found,
    replay_har,
    safe_relative_path,
    scan_folder,
)
from skillcell.skills.lookup import find_callers_skill
from skillcell.v1.common_pb2 import TIER_BUNDLED, TIER_DIRECTORY, TIER_GLOBAL, TIER_PROJECT
from skillcell_server.library.library import Library
from tests.support.library import write_skill

LEAST = [("SKILL.md", b"---\nhost: a.test\n---\n"), ("script.py", b"")]


@pytest.fixture
def folder(tmp_path):
    return write_skill(tmp_path / "probe")


def digest(*files):
    return folder_from_files("probe", [*LEAST, *files]).digest


def test_the_digest_follows_every_byte_and_name_but_not_the_order():
    assert digest(("a", b"1"), ("b", b"2")) == digest(("b", b"2"), ("a", b"1"))
    alike = [(), [("a", b"")], [("b", b"")], [("a", b"b")], [("a", b""), ("b", b"")], [("a", b"b\x000\x00")]]
    assert len({digest(*files) for files in alike}) == len(alike)


def test_litter_and_modes_are_no_part_of_a_skill(folder):
    before = read_folder(folder)
    for path in (
        ".git/config",
        "__pycache__/script.pyc",
        ".DS_Store",
        "script.py~",
        ".script.py.swp",
        "x/Thumbs.db",
    ):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text("litter")
    (folder / ".#script.py").symlink_to("someone@host.123")
    (folder / "script.py").chmod(0o4755)
    assert read_folder(folder) == before
    assert digest(("__pycache__/script.pyc", b"x")) == digest()
    (folder / ".env").write_text("A=1")
    assert ".env" in read_folder(folder).files


def test_a_link_within_the_folder_reads_as_its_target(folder):
    write_skill(folder, data__a_txt="a")
    (folder / "alias").symlink_to("data")
    assert read_folder(folder).files["alias/a.txt"] == b"a"
    with pytest.raises(SkillcellError, match="with links cannot be installed"):
        read_folder(folder, links=False)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("../canary", "outside"),
        ("../probe-too", "outside"),
        ("..", "outside"),
        (".git/config", "outside"),
        ("missing", "nowhere"),
        (".", "loop"),
        ("link", "loop"),
    ],
)
def test_other_links_are_refused(folder, target, cause):
    for path in ("../canary", "../probe-too", ".git/config"):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text("canary")
    (folder / "link").symlink_to(target)
    with pytest.raises(SkillcellError, match=cause) as caught:
        read_folder(folder)
    assert caught.value.reason is Reason.BAD_SKILL


def test_a_file_swapped_after_the_scan_is_not_read(folder):
    script = scan_folder(folder)[1]
    (folder.parent / "canary").write_text("canary")
    (folder / "script.py").unlink()
    (folder / "script.py").symlink_to(folder.parent / "canary")
    with pytest.raises(SkillcellError, match=r"script\.py"):
        read_found("probe", script)


def test_a_pipe_is_refused_and_not_waited_for(folder):
    os.mkfifo(folder / "pipe")
    with pytest.raises(SkillcellError, match="pipe"):
        read_folder(folder)


def test_limits_are_exact_and_nothing_is_read_past_them(folder):
    sizes = [len(content) for content in read_folder(folder).files.values()]
    exact = {"max_bytes": sum(sizes), "max_files": 2, "max_manifest_bytes": sizes[0]}
    assert read_folder(folder, FolderLimits(**exact))
    for name in exact:
        with pytest.raises(SkillcellError) as caught:
            read_folder(folder, FolderLimits(**exact | {name: exact[name] - 1}))
        assert caught.value.reason is Reason.TOO_LARGE
    with (folder / "huge").open("wb") as sparse:
        sparse.truncate(2**36)
    with pytest.raises(SkillcellError, match="huge takes it over"):
        read_folder(folder)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (LEAST[:1], "no script"),
        ([("skill.md", b""), LEAST[1]], "Rename skill.md"),
        ([*LEAST, ("script.ts", b"")], "both"),
        ([*LEAST, LEAST[1]], "twice"),
        ([*LEAST, ("script.py/x", b"")], "both a file and a folder"),
        *(
            ([*LEAST, (path, b"")], "safe")
            for path in ("../x", "/x", "a//b", "a\\b", "a\nb", "", "x" * 256, "\udcff")
        ),
    ],
)
def test_unsound_folders(files, cause):
    with pytest.raises(SkillcellError, match=cause):
        folder_from_files("probe", files)


@given(st.text("a./\\\0", max_size=8))
def test_a_safe_path_stays_inside(text):
    try:
        path = safe_relative_path(text)
    except SkillcellError:
        return
    assert os.path.normpath(f"/root/{path}") == f"/root/{text}"


def test_the_skills_own_har():
    def chosen(*paths):
        return replay_har(folder_from_files("probe", [*LEAST, *((path, b"") for path in paths)]))[0]

    assert chosen("fixtures/site.HAR") == "fixtures/site.HAR"
    assert chosen("fixtures/a.har", "fixtures/replay.har") == "fixtures/replay.har"
    for paths, cause in [((), "no HAR"), (("a.har", "b.har"), "several")]:
        with pytest.raises(SkillcellError, match=cause):
            chosen(*paths)


def test_lookup_goes_through_the_tiers_in_order(tmp_path):
    name, user, project = "page-tables", tmp_path / "user", tmp_path / "project"
    (project / "deep").mkdir(parents=True)
    (project / ".git").write_text("gitdir: elsewhere")
    library = Library(tmp_path / "global", FolderLimits())

    def found():
        own = find_callers_skill(name, project / "deep", user)
        skill = library.resolve(
            name, list(read_folder(own[0]).files.items()) if own else [], own[1] if own else 0
        )
        return skill.tier, skill.manifest.version, skill.held_by_server

    assert found() == (TIER_BUNDLED, "1.0.0", True)
    for version, (folder, tier) in enumerate(
        [
            (user / ".gstack/browser-skills", TIER_GLOBAL),
            (library.global_dir, TIER_GLOBAL),
            (project / ".gstack/browser-skills", TIER_PROJECT),
            (project / ".skillcell/skills", TIER_PROJECT),
        ]
    ):
        write_skill(folder / name, f"host: a.test\nversion: {version}")
        assert found() == (tier, str(version), folder == library.global_dir)


def test_a_folder_is_named_by_a_path_and_a_name_never_is_one(folder, tmp_path):
    assert find_callers_skill("probe", tmp_path, tmp_path) is None
    assert find_callers_skill("./probe", tmp_path, tmp_path) == (folder, TIER_DIRECTORY)
    with pytest.raises(SkillcellError, match="neither"):
        find_callers_skill("./missing", tmp_path, tmp_path)
    library = Library(tmp_path / "global", FolderLimits())
    for name in ("../probe", "", "x" * 5000):
        with pytest.raises(SkillcellError, match="no skill named"):
            library.resolve(name, [], 0)


def test_the_global_folders_are_no_project_when_seen_from_the_home_folder(tmp_path):
    write_skill(tmp_path / ".gstack/browser-skills/old")
    write_skill(tmp_path / ".skillcell/skills/new")
    assert find_callers_skill("old", tmp_path, tmp_path, tmp_path / ".skillcell")[1] == TIER_GLOBAL
    assert find_callers_skill("new", tmp_path, tmp_path, tmp_path / ".skillcell") is None


def test_a_caller_cannot_claim_the_bundled_tier(tmp_path):
    with pytest.raises(SkillcellError, match="tier"):
        Library(tmp_path, FolderLimits()).resolve("page-tables", LEAST, TIER_BUNDLED)


def test_an_edit_is_seen_at_once(folder):
    library = Library(folder.parent, FolderLimits())
    for number in range(5):
        (folder / "script.py").write_text(str(number))
        assert library.resolve("probe", [], 0).folder.files["script.py"] == str(number).encode()


def test_a_listing_parses_only_what_changed(tmp_path, monkeypatch):
    parse = Mock(wraps=summary.read_manifest)
    monkeypatch.setattr(summary, "read_manifest", parse)
    folders = [(write_skill(tmp_path / f"skill-{n}"), TIER_GLOBAL) for n in range(50)]
    survey = summary.Survey(FolderLimits())
    survey.of(folders)
    write_skill(folders[7][0], "host: changed.test")
    assert survey.of(folders)[7].hosts == ["changed.test"]
    assert parse.call_count == 51
