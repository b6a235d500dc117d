"""The checks and rules that follow from what a browse recorded, with no browser."""

import json
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring.replay_failures import replay_failure
from skillcell_server.authoring.trials import Trial
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.browser.outcomes.outcome import Outcome
from skillcell_server.browser.outcomes.page_patterns import match_page
from skillcell_server.browser.outcomes.page_view import Notice, PageView
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, seen_write
from skillcell_server.browser.recording.recording import FORM
from skillcell_server.policy.fates import Fate
from skillcell_server.policy.write import read_write
from skillcell_server.secrets.redaction import Redactor
from tests.server.authoring.test_generator import ROWS, SITE, draft, entry, manifest_of, steps_of

EDIT = f"{SITE}/items/blue/edit"


def form(url, status=302, to=f"{SITE}/items", **fields):
    return SeenWrite("POST", url, FORM, urlencode(fields), status, to * (status == 302), is_navigation=True)


def led_to(url, *writes, **seen):
    return {"url": url, "outcome": Outcome(url, 200, list(writes), **seen)}


def script_of(made):
    return "".join(made.files["script.py"].decode().split())


def test_rules_are_narrow_and_a_change_has_no_defaults():
    tracker = SeenWrite("POST", "https://stats.example.net/collect", went=False, blocked=True, own_site=False)
    saved = form(EDIT, action="rename", title="Navy")
    made = draft(
        ("goto", EDIT, led_to(EDIT, SeenWrite("POST", f"{SITE}/seen", status=200, touched=False))),
        ("fill", "#title", "Navy", led_to(EDIT)),
        ("click", "#save", led_to(f"{SITE}/items", tracker, saved)),
        params=["item=blue", "title=Navy"],
    )
    manifest = manifest_of(made)
    assert list(map(str, manifest.writes)) == [
        "POST /seen",
        "POST /items/*/edit action=rename",
        "block POST stats.example.net/collect",
    ]
    assert [(arg.required, arg.default) for arg in manifest.args] == [(True, None)] * 2
    assert not made.baseline.reads_only


def test_what_a_forms_page_gave_up_as_it_unloaded_is_blocked():
    write = read_write("POST", f"{SITE}/ajax", {"content-type": FORM}, b"call=draftdel")
    given_up = seen_write(JournalEntry(write, "POST", write.url, fate=Fate.ABANDONED), str)

    def rules(*writes):
        made = draft(("goto", EDIT, led_to(EDIT)), ("click", "#save", led_to(f"{SITE}/items", *writes)))
        return list(map(str, manifest_of(made).writes))

    assert rules(form(EDIT), given_up) == ["POST /items/blue/edit", "block POST /ajax call=draftdel"]
    assert rules(given_up, form(EDIT)) == ["POST /items/blue/edit"]


def test_a_skill_that_only_reads_may_send_nothing():
    made = draft(("goto", SITE), ROWS)
    assert (manifest_of(made).writes, made.baseline.reads_only) == ((), True)


def test_a_script_gets_its_access_and_the_hosts_that_its_pages_need():
    entries = [entry(0, SITE), entry(0, "https://cdn.example.net/app.js", "text/javascript")]
    made = draft(("goto", SITE), ("js", "state", {"output": '{"cart": []}'}), entries=entries)
    manifest = manifest_of(made)
    assert (manifest.access, manifest.resources) == ("script", ("cdn.example.net",))
    assert 'returnjson.loads(browse.js("state"))' in script_of(made)


def test_a_preview_does_not_stand_in_for_the_save():
    preview = SeenWrite("POST", f"{EDIT}/preview", FORM, "body=Hello", 200)
    made = draft(
        ("goto", EDIT),
        ("fill", "#body", "Hello", led_to(EDIT, preview)),
        ("click", "#save", led_to(f"{SITE}/items", form(EDIT, body="Hello"))),
    )
    assert 'redirect="/items",fields={"body":"Hello"}' in script_of(made)


def test_a_browse_whose_last_write_was_turned_down_is_refused():
    rejected = led_to(EDIT, form(EDIT, 200), complaints=["That name is taken"])
    with pytest.raises(
        SkillcellError, match=r"turned down step 2 .* That name is taken|'That name is taken'"
    ):
        draft(("goto", EDIT), ("click", "#save", rejected))


def test_a_step_of_the_first_release_gets_its_rule_and_check_from_the_recording():
    posted = entry(1, EDIT, to="/items")
    posted["request"] |= {"method": "POST", "postData": {"mimeType": FORM, "text": "action=hide"}}
    posted["response"]["status"] = 303
    made = draft(("goto", EDIT), ("click", "#hide", {"url": f"{SITE}/items"}), entries=[posted])
    assert list(map(str, manifest_of(made).writes)) == ["POST /items/blue/edit action=hide"]
    assert 'status=303,redirect="/items"' in script_of(made)


def test_the_new_acting_commands():
    acts = [("dblclick", "#a"), ("drag", "text=Milk", "#done"), ("click", "#b", "--button", "right")]
    script = script_of(
        draft(
            ("goto", SITE),
            *acts,
            ("select", "#c", "x", "y", "--all"),
            ("uncheck", "#d"),
            params=["card=Milk"],
        )
    )
    for line in (
        'browse.dblclick("#a")',
        '{escaped(card)}"i\',"#done")',
        'browse.command("click","#b","--button","right")',
        'browse.command("select","#c","x","y","--all")',
        'browse.uncheck("#d")',
    ):
        assert line in script


def test_a_failed_replay_names_the_browses_step_and_the_request():
    commands = [("goto", SITE), ("snapshot",), ("click", "#more"), ROWS]
    lacked = "a sub-resource is missing: replay.har has no GET https://shop.example.com/api with that query"
    failure = SkillcellError(Reason.COMMAND_FAILED, "no element matches #more")
    trial = Trial(failure=failure, failed_command="click #more", failed_number=3)
    alone = replay_failure(draft(*commands), trial, steps_of(*commands))
    assert ("step 3, click #more" in alone.message, "--from" in alone.hint) == (True, True)
    trial = Trial(failure=failure, failed_command="extract li", failed_number=4, warnings=(lacked,))
    error = replay_failure(draft(*commands), trial, steps_of(*commands))
    assert ("step 4, extract" in error.message, lacked in error.message) == (True, True)
    assert error.hint != alone.hint


@pytest.mark.parametrize(
    ("pattern", "path", "found"),
    [
        ("/a/*/", "/a/7?x=1#top", ["7"]),
        ("/a/*", "/a/7/edit", None),
        ("/a/**", "/a", [""]),
        ("/**/issues", "/me/site/issues", ["me/site"]),
        ("/s?q=*", "/s", None),
        ("/#/users/*", "/#/users/ana", ["ana"]),
        ("/", "/#/login", None),
        ("other.example.com/a", "/a", None),
    ],
)
def test_page_patterns(pattern, path, found):
    assert match_page(pattern, SITE + path) == found


@given(st.text(min_size=1))
def test_any_argument_is_one_segment(value):
    assert match_page("/a/*/b", f"{SITE}/a/{quote(value, safe='', errors='replace')}/b") is not None


@given(st.text(st.characters(categories=("L", "N", "P", "Zs")), min_size=1).filter(str.strip))
def test_typed_text_is_found_however_an_editor_wraps_it(text):
    blocks = json.dumps({"blocks": [{"text": text}, {"text": "Second"}]})
    for sent in (
        SeenWrite("POST", EDIT, FORM, urlencode({"body": blocks})),
        SeenWrite("POST", EDIT, "application/json", json.dumps({"page": {"body": blocks}})),
    ):
        assert sent.holds(f"{text}\nSecond")
        assert not sent.holds(f"{text}\nA line that was lost")


def test_a_check_cannot_guess_at_a_secret():
    write = read_write("POST", EDIT, {"content-type": FORM}, b"note=Tr0ub4dor&title=Plain")
    seen = seen_write(JournalEntry(write, "POST", EDIT), Redactor(["Tr0ub4dor"]).text)
    assert (seen.holds("Plain"), seen.holds("Tr0ub"), seen.holds("Tr0ub4dor", "note")) == (True, False, False)


def test_what_a_page_says():
    before = PageView(lines=("Notes",), notices=(Notice("error", "Trial ends soon", "p.error"),))
    after = PageView(lines=("Notes", "It could not be saved", "Login failed"), notices=before.notices)
    assert after.complaints(before, typed=["Login failed"]) == ["It could not be saved"]
    assert not after.says("saved")
    assert PageView(lines=("Notes", "Ana was saved")).confirmation(before) == "saved"
    for count, is_complaint in (("0 rows", True), ("1 row", False), ("10 rows", False)):
        said = Notice("success", f"Query executed, {count} affected", "p.info")
        assert bool(PageView(notices=(said,)).complaints(before)) is is_complaint
