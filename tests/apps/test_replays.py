"""Skills saved from the applications replay, from small recordings and with selectors that last."""

import json
import re

import pytest

pytestmark = pytest.mark.slow


def ref_of(browse, pattern):
    snapshot = browse("snapshot", "-i")
    found = re.search(rf"(@[ec]\d+) {pattern}", snapshot)
    assert found, snapshot
    return found[1]


def last_step(cli, browse):
    return cli("skillify", "--steps", "--id", browse.id).ok().out.strip().splitlines()[-1]


def test_a_gitea_list_with_ages_replays_from_a_small_file(gitea, signed_in, cli, tmp_path):
    browse = signed_in(gitea)
    browse("goto", gitea.url("/maria/tracker"))
    browse("click", ref_of(browse, r'\[link\] "Issues \d+'))
    assert "55" not in last_step(cli, browse)
    fields = ("title=.issue-title", "age=relative-time")
    seen = json.loads(
        browse("extract", "#issue-list .flex-item", *fields, "--next", "a.navigation:has-text('Next')")
    )
    assert seen["count"] == len(gitea.issues("tracker"))
    print(cli("skillify", "ages", "--id", browse.id, "--out", str(tmp_path)).ok().err)
    [har] = tmp_path.rglob("replay.har")
    print(har.stat().st_size, seen["items"][0])
    assert har.stat().st_size < 1_000_000


def test_giteas_label_picker_is_found_by_its_text(gitea, signed_in, cli):
    browse = signed_in(gitea)
    browse("goto", gitea.url("/maria/tracker/issues/new"))
    browse("click", ref_of(browse, r"\[combobox\](?!: No Branch)"))
    print(step := last_step(cli, browse))
    assert "Labels" in step
    assert "nth-of-type" not in step


def test_wagtails_editor_is_found_by_its_label(wagtail, signed_in, cli):
    (page,) = (page for page in wagtail.pages() if page["slug"] == "sailing")
    browse = signed_in(wagtail)
    browse("goto", wagtail.url(f"/admin/pages/{page['id']}/edit/"))
    browse("wait", ".public-DraftEditor-content")
    browse("click", ref_of(browse, r"\[textbox\](?! \")"))
    print(step := last_step(cli, browse))
    assert "body" in step.lower()
    assert not re.search("nth-of-type|notranslate", step)


def test_jupyterlabs_file_list_replays(jupyterlab, signed_in, cli, tmp_path):
    browse = signed_in(jupyterlab)
    browse("wait", ".jp-DirListing-item >> nth=0")
    browse("extract", ".jp-DirListing-item", "name=.jp-DirListing-itemText")
    print(cli("skillify", "files", "--id", browse.id, "--out", str(tmp_path)).ok().err)
