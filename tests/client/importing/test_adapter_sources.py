"""What an import takes from the disk, and what it asks for. Nothing runs here."""

import pytest

from skillcell.importing.helper_files import helpers_of
from skillcell.importing.project import SourceProject, UnusableFile
from skillcell.importing.sites import divide
from skillcell.skills.manifest import parse_manifest
from tests.support.adapters import bb_adapter, imported, write_project


def test_an_adapter_stays_unmodified_and_gets_only_its_hosts(tmp_path):
    source = bb_adapter(
        "await fetch('https://api.shop.test/a'); // see 'https://docs.test'\n"
        "fetch('https://cdn.test/b'); return {url: 'https://links.shop.test/1', hint: 'https://help.test'}",
        name="36shop/Hot_list",
        domain="www.shop.test",
        description="Hot\naccess: admin",
        args={"query": {"required": True, "description": "Words"}, "count": "How many"},
    )
    git = {".git/config": '[remote "origin"]\nurl = https://me:token@git.test/o/r.git', ".git/HEAD": "a" * 40}
    write_project(tmp_path, {"shop/hot.js": source, "LICENSE": "Terms", "notes.txt": "Private", **git})
    (skill,) = imported(tmp_path / "shop/hot.js").skills
    files, manifest = skill.folder.files, parse_manifest(skill.folder)
    theirs = {path: content.decode() for path, content in files.items() if path.startswith("source/")}
    assert theirs == {"source/shop/hot.js": source, "source/LICENSE": "Terms"}
    assert f"shop/hot.js in git.test/o/r, commit {'a' * 40}".encode() in files["SKILL.md"]
    assert b"token" not in files["SKILL.md"]
    assert (manifest.name, manifest.access, manifest.login) == ("site-36shop-hot-list", "script", None)
    assert (manifest.hosts, manifest.resources) == (("www.shop.test", "api.shop.test"), ("cdn.test",))
    assert manifest.writes == ()
    assert [(each.name, each.required) for each in manifest.args] == [("query", True), ("count", False)]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (bb_adapter("return bb.goto('/')", domain="a.test"), "bb.goto is not supported"),
        (bb_adapter("new WebSocket('wss://a.test')", domain="a.test"), "new WebSocket is not supported"),
        (bb_adapter("const {goto} = window['bb']", domain="a.test"), "bb is not supported"),
        (bb_adapter("const Socket = self.WebSocket", domain="a.test"), "new WebSocket is not supported"),
        (bb_adapter("return 1"), "give one with --host"),
        (bb_adapter("return 1", domain="a.test", args=["x"]), "`args` in its @meta block is not an object"),
        ("/* @meta {domain: 'a.test'} */ async function() {}", "its @meta block is not JSON"),
        ('/* @meta {"domain": "a.test"} */ let a = 1', "no function follows"),
    ],
)
def test_an_adapter_that_cannot_work_is_refused_with_the_cause(tmp_path, source, cause):
    conversion = imported(write_project(tmp_path, {"a.js": source}))
    assert not conversion.skills
    assert cause in conversion.refusals[0].cause


def test_an_adapter_that_only_reads_the_open_page_must_be_told_which(tmp_path):
    source = bb_adapter("return [location.search, document.title]", domain="a.test")
    (argument,) = imported(write_project(tmp_path, {"a.js": source})).skills[0].draft.args
    assert (argument.name, argument.type, argument.required) == ("start-url", "url", True)


@pytest.mark.parametrize(
    ("specifier", "cause"),
    [
        ("./inner.js", None),
        ("../../private.js", "outside the source's project"),
        ("./link.js", "a link that leads out"),
        ("./linked/private.js", "a link that leads out"),
        ("../.hidden/keys.json", "hidden"),
        ("./keys.pem", "neither a script nor JSON"),
    ],
)
def test_helpers_come_only_from_within_the_project(tmp_path, specifier, cause):
    (tmp_path / "private.js").write_text("")
    files = {"a/main.js": "import '../shared.js'", "shared.js": f"import {{ b }} from './a/{specifier}'"}
    others = dict.fromkeys(("a/inner.js", "a/unused.js", "a/keys.pem", ".hidden/keys.json"), "")
    root = write_project(tmp_path / "project", files | others)
    (root / "a/link.js").symlink_to(tmp_path / "private.js")
    (root / "a/linked").symlink_to(tmp_path)
    main = SourceProject(root).read("a/main.js")
    if cause:
        with pytest.raises(UnusableFile, match=cause):
            helpers_of(main)
    else:
        assert [file.path for file in helpers_of(main)] == ["a/inner.js", "shared.js"]


def test_a_mention_never_grants_an_address_a_public_suffix_or_this_machine():
    named = ["10.0.0.1", "localhost:8080", "other.localhost", "co.uk", "www.w3.org", "m.shop.test", "b.test"]
    assert divide(["shop.test"], named[:-1], named) == (["shop.test"], ["b.test"])


def test_a_neighbour_on_a_hosting_service_is_another_site():
    others = ["you.github.io", "github.io"]
    assert divide(["me.github.io"], [], others) == (["me.github.io"], others)


def test_a_file_in_no_project_takes_nothing_from_around_it(tmp_path):
    for name, text in {"a.js": "import './keys.json'", "keys.json": "{}", "LICENSE": "Another's"}.items():
        (tmp_path / name).write_text(text)
    alone, folder = (SourceProject.around(path, tmp_path) for path in (tmp_path / "a.js", tmp_path))
    assert not alone.licences
    with pytest.raises(UnusableFile, match="in no repository or package"):
        helpers_of(alone.read("a.js"))
    assert [file.path for file in helpers_of(folder.read("a.js"))] == ["keys.json"]


def test_a_folder_s_script_that_gives_no_skill_is_named(tmp_path):
    source = bb_adapter("return 1", domain="a.test")
    files = {"a.js": source, "b.js": source.replace("@meta", "meta")}
    assert imported(write_project(tmp_path, files)).passed_over == ["b.js"]
