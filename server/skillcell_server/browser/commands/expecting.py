"""Commands that check what an action led to. Each waits for it, and fails with what the site said."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell.fetched.headings import MOVED_HINT
from skillcell.skills.writes import WriteRule, parse_rule
from skillcell_server.browser.commands.call import Call, as_json
from skillcell_server.browser.commands.data_failures import data_failure, missing_record
from skillcell_server.browser.commands.http_call import HttpCall
from skillcell_server.browser.commands.step_outcomes import current_news
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.browser.outcomes.answers import answer_difference
from skillcell_server.browser.outcomes.choices import carries, latest, sent_values
from skillcell_server.browser.outcomes.news import (
    NEW,
    NO_ALERT,
    NOTHING_MISSING,
    NOTHING_NEW,
    PageNews,
    lacking,
    unexpected,
)
from skillcell_server.browser.outcomes.page_patterns import match_page
from skillcell_server.browser.outcomes.page_view import NOTHING_FOUND, PageView, says_no_record, view_of
from skillcell_server.browser.outcomes.seen_writes import (
    SeenWrite,
    json_or_none,
    reports_failure,
    seen_write,
)
from skillcell_server.browser.page.frames import require_own
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import shown_url

_PAGE_SECONDS, _WRITE_SECONDS, _ANSWER_SECONDS = 10, 15, 30
_EXPLAIN_SECONDS = 1
_LOOK_AGAIN_SECONDS = 0.1
_BODY_SECONDS = 3
_SIGN_IN_HINT = "check the user name, and store the right password with `skillcell secret set`"


async def _for_up_to(call: Call, seconds: float) -> AsyncIterator[None]:
    """Time does not count while a write waits for a person."""
    state = call.state
    state.action.is_checked = True
    seconds = call.args.number("--timeout", int(seconds * 1000), 0, 300_000) / 1000
    end = time.monotonic() + seconds
    while True:
        if state.guard.outlet.is_waiting:
            with state.deadline.paused():
                if await state.guard.outlet.wait_for_answers():
                    end = time.monotonic() + seconds
        state.deadline.restart()
        is_last = time.monotonic() >= end
        yield
        if is_last:
            return
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)


async def _view(call: Call) -> PageView | None:
    if call.tab.entered:
        require_own(call.tab.entered, call.tab.sites)
    return await view_of(call.tab.frame, call.state.redactor.text)


def _unexpected(
    call: HttpCall, problem: str, said: str, *, at_sign_in: bool = False, hint: str = ""
) -> SkillcellError:
    action = call.state.action
    message = f"After `{action.line}`, {problem}" if action.line else problem[0].upper() + problem[1:]
    message += f". The site says: {json.dumps(said[:400], ensure_ascii=False)}" if said else ""
    if at_sign_in:
        return SkillcellError(Reason.SIGN_IN_NEEDED, f"The sign-in failed. {message}", _SIGN_IN_HINT)
    changed = "see what the site holds before you run it again" if action.claimed else ""
    return SkillcellError(Reason.COMMAND_FAILED, message, hint or changed)


def _wrong_status(call: HttpCall, status: int) -> bool:
    return status != call.args.number("--status", 0, 100, 999) if "--status" in call.args else status >= 400


def _is_led_to_sign_in(url: str, pattern: str) -> bool:
    return is_sign_in_url(url) and not is_sign_in_url(f"http://{'site' * pattern.startswith('/')}{pattern}")


async def expect_page(call: Call) -> str:
    action, pattern, problem, view = call.state.action, call.args["PATTERN"], "the page did not answer", None
    if "/" not in pattern:
        raise call.args.misuse("a pattern is a path, such as /orders/*")
    says, news, said = call.args.get("--says") or "", PageNews(), list[str]()
    async for _ in _for_up_to(call, _PAGE_SECONDS):
        if (view := await _view(call) or view) is None or view.loading:
            continue
        if _is_about_news(says):
            news = await current_news(call.state, call.tab, view, action.before, action.began)
            said = [*(news.alerts or news.messages)] or said  # A message may fade.
        if not (problem := await _page_problem(call, view, news)):
            return as_json(match_page(pattern, view.url))
        if _wrong_status(call, view.status) or _complaints(call, view) or unexpected(news, says):
            break
    view = view or PageView()
    signing_in = "--signed-in" in call.args
    if not signing_in and _is_led_to_sign_in(view.url, pattern):
        message = f"After `{action.line}`, the site asked for a sign-in at {shown_url(view.url)}"
        raise SkillcellError(Reason.SIGN_IN_NEEDED, message, "see what was done, and sign in again")
    raise _unexpected(
        call,
        problem,
        " | ".join(_complaints(call, view) or said) or view.summary(action.before),
        at_sign_in=signing_in and bool(view.passwords or view.offers_sign_in),
    )


def _complaints(call: Call, view: PageView) -> list[str]:
    """Only after a write: on the way to one, a form may well say what it still lacks."""
    action, known = call.state.action, call.args.all("--despite")
    found = view.complaints(action.before, action.typed) if action.claimed else []
    if call.args.get("--says") == NOTHING_MISSING:
        found += [one.text for one in view.notices if one.kind == "error" and says_no_record(one.text)]
    return [text for text in found if not any(_no_digits(one) in _no_digits(text) for one in known)]


def _no_digits(text: str) -> str:
    return re.sub(r"\d+", "", text)


def _is_about_news(says: str) -> bool:
    return says.startswith(NEW) or says in (NOTHING_NEW, NO_ALERT)


async def _page_problem(call: Call, view: PageView, news: PageNews) -> str:
    args, action, where = call.args, call.state.action, shown_url(view.url)
    pattern = args["PATTERN"]
    if _wrong_status(call, view.status):
        return f"{where} answered {view.status}"
    hides_sign_in = view.passwords and _is_led_to_sign_in(view.url, pattern)
    if match_page(pattern, view.url) is None or (hides_sign_in and "*" in pattern):
        return f"the page is {where}, not {pattern}"
    if "--moved" in args and view.url.partition("?")[0] == action.before.url.partition("?")[0]:
        return f"the page is still {where}"
    if "--signed-in" in args and view.passwords:
        return "the page still asks for a password"
    if "--signed-in" in args and view.offers_sign_in:
        return "the page still offers to sign in"
    if _complaints(call, view):
        return "the page shows an error"
    if (selector := args.get("--shows")) and not await is_shown(call, selector):
        return f"the page does not show {selector}"
    if (selector := args.get("--gone")) and await is_shown(call, selector):
        return f"the page still shows {selector}"
    words = args.get("--says") or ""
    if unexpected(news, words):
        return "the page shows a message that a success does not"
    if words.startswith(NEW) and (wording := lacking(news, view, action.before, words, action.entered)):
        return f'the page has no new line like "{wording}"'
    if words and not (_is_about_news(words) or words == NOTHING_MISSING or view.says(words, action.typed)):
        return f'the page does not say "{words}"'
    return ""


async def is_shown(call: Call, selector: str) -> bool:
    return bool(await (await call.tab.locate(selector)).filter(visible=True).count())


async def expect_write(call: Call) -> str:
    try:
        rule = parse_rule(call.args["RULE"])
    except ValueError as error:
        raise call.args.misuse(f"RULE is a line as in `writes:`, such as POST /orders/*: {error}") from None
    entry, seen = await _sent(call, rule)
    call.state.deadline.restart(_ANSWER_SECONDS)
    await call.state.journal.answered([entry], _ANSWER_SECONDS)
    call.state.action.claimed.add(entry.number)
    name, answer = f"{entry.method} {entry.shown_url}", await _answer(call, entry)
    if problem := _answer_problem(call, entry, answer):
        said = _quoted_answer(answer) or await _what_the_page_says(call)
        at_sign_in = "--sign-in" in call.args and 0 < (entry.status or 0) < 500
        raise _unexpected(call, f"{name} {problem}", said, at_sign_in=at_sign_in)
    if left_out := _lacking(call, seen):
        raise _unexpected(call, f"{name} was sent without {left_out}", "")
    if entry.command != "fetch":
        await call.state.waiter.settle()  # The page has yet to draw the answer.
    return f"{name} was answered {entry.status}"


async def _sent(call: Call, rule: WriteRule) -> tuple[JournalEntry, SeenWrite]:
    """The latest such write that has the text. An autosave that lacks it may be followed by another."""
    state, action, sites = call.state, call.state.action, call.tab.sites
    resources = state.guarded.network.rules.guard.resources
    read: dict[JournalEntry, SeenWrite] = {}
    fitting: list[JournalEntry] = []
    async for _ in _for_up_to(call, _WRITE_SECONDS):
        for entry in state.journal.since(action.mark):
            if (
                entry not in read
                and (entry.fate.goes or entry.is_over)
                and entry.number not in action.claimed
            ):
                # Redacted first, or a script could try out guesses at a secret.
                seen = read[entry] = await asyncio.to_thread(seen_write, entry, state.redactor.text)
                if seen.fits(rule, sites) and (sites.covers(seen.url) or resources.covers(seen.url)):
                    fitting.append(entry)
        went = [entry for entry in fitting if entry.fate.goes and entry.status not in (307, 308)]
        if final := [one for one in went if one.is_navigation or not _lacking(call, read[one])]:
            return final[-1], read[final[-1]]
    if went:
        return went[-1], read[went[-1]]
    problem = f"{rule} was {fitting[-1].fate}, and not sent" if fitting else f"the page did not send {rule}"
    raise _unexpected(call, problem, await _invalid_fields(call) or await _what_the_page_says(call))


def _lacking(call: Call, seen: SeenWrite) -> str:
    action = call.state.action
    choices, sent = latest(action.choices), sent_values(seen) if action.choices else {}
    for name, equals, text in (field.partition("=") for field in call.args.all("--field")):
        is_typed = text in action.typed and not any(one.is_named(name) for one in choices)
        if (carried := carries(sent, name, text, choices) if equals and not is_typed else None) is not None:
            if not carried:
                return f"what was chosen for its field {name}"
        elif equals and not seen.holds(text, name):
            return f"the text that was typed for its field {name}"
        if not equals and not any(one.name == name and one.value for one in seen.write.fields):
            return f"a value in its field {name}"
    missing = [text for text in call.args.all("--text") if not seen.holds(text)]
    return f"the text {json.dumps(missing[0][:60], ensure_ascii=False)}" if missing else ""


def _answer_problem(call: Call, entry: JournalEntry, answer: object) -> str:
    if not entry.status:
        return "got no answer, so it may or may not have been carried out"
    if _wrong_status(call, entry.status):
        return f"was answered {entry.status}" + (
            f", not {call.args['--status']}" if "--status" in call.args else ""
        )
    redirect = call.state.redactor.text(entry.redirect)
    if (pattern := call.args.get("--redirect")) and match_page(pattern, redirect) is None:
        return f"led to {shown_url(redirect) if redirect else 'no other page'}, not to {pattern}"
    if reports_failure(answer) and "--any-answer" not in call.args:
        return "was turned down"
    if not (expected := call.args.all("--answer")):
        return ""
    if answer is None:
        call.warn(f"The answer to {entry.method} {entry.shown_url} could not be read, so it was not checked")
        return ""
    difference = answer_difference(answer, expected, call.state.action.entered)
    return difference and f"was answered {difference}"


async def _answer(call: Call, entry: JournalEntry) -> object:
    """The site's answer to a page's script, if the browser still has it. Bytes, unless it is JSON."""
    if entry.command == "fetch":
        reply = json_or_none(call.state.action.reply)
        return _parsed(reply["body"].encode(errors="replace")) if isinstance(reply, dict) else None
    if (
        entry.is_navigation
        or not entry.write
        or not entry.status
        or not call.tab.sites.covers(entry.write.url)
    ):
        return None
    with suppress(PlaywrightError, TimeoutError):
        async with asyncio.timeout(_BODY_SECONDS):
            for request in reversed(await call.tab.page.requests()):
                is_it = request.url == entry.write.url and request.method not in ("GET", "OPTIONS")
                if is_it and (request.post_data_buffer in (None, entry.write.data) or not entry.write.data):
                    response = await request.response()
                    return _parsed(call.state.redactor.data(await response.body())) if response else None
    return None


def _quoted_answer(answer: object) -> str:
    if isinstance(answer, bytes):
        return "" if b"<" in answer else answer[:400].decode(errors="replace")
    return "" if answer is None else json.dumps(answer, ensure_ascii=False)


def _parsed(body: bytes) -> object:
    document = json_or_none(body)
    return body if document is None else document


async def _what_the_page_says(call: Call) -> str:
    """A script may draw its message a moment after the answer."""
    before, end = call.state.action.before, time.monotonic() + _EXPLAIN_SECONDS
    while True:
        view = await _view(call)
        if (view and view.complaints(before)) or time.monotonic() >= end:
            return view.summary(before) if view else ""
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)


async def _invalid_fields(call: Call) -> str:
    with suppress(PlaywrightError):
        return " | ".join(await ask(call.tab.frame, "invalidFields"))
    return ""


async def expect_rows(call: Call) -> str:
    state, args = call.state, call.args
    state.action.is_checked = True
    if state.extracted is None:
        raise args.misuse("run `extract` first")
    result, view = state.extracted[0], await _view(call) or PageView()
    items, where = result["items"], shown_url(view.url)
    said = view.summary(state.action.before)
    if not items:
        landmarks = [(await call.tab.locate(selector)).first for selector in args.all("--or-empty")]
        present = [one for one in landmarks if await one.count()]
        # A search for nothing may be headed "Not found", but then its field still holds the words.
        is_search = any([await ask(one, "holdsSearch") for one in present])
        if view.passwords and not is_search:
            raise SkillcellError(
                Reason.SIGN_IN_NEEDED, f"{where} asks for a password, and has no rows", _SIGN_IN_HINT
            )
        errors = [one.text for one in view.new_notices(state.action.before) if one.kind == "error"]
        is_error = any(not NOTHING_FOUND.search(text) for text in errors)
        if not present or is_error or (view.says_it_is_missing and not is_search):
            raise _unexpected(call, f"{where} has no rows, and does not look like an empty list", said)
        if problem := await data_failure(call, call.tab.frame, may_be_absent=is_search):
            raise _unexpected(call, f"{where} has no rows, and {problem}", said)
        if line := view.loading_problem(state.action.typed):
            raise _unexpected(call, f"{where} did not load its rows", line)
        return "No rows"
    if state.stale_because:
        raise _unexpected(call, f"the rows of {where} may be the earlier ones: {state.stale_because}", said)
    if problem := state.headings.moved(args.all("--column")):
        raise _unexpected(call, problem, "", hint=MOVED_HINT)
    empty = [name for name in items[0] if all(item[name] in (None, "", []) for item in items)]
    if absent := [name for name in args.all("--field") if name in empty or name not in items[0]]:
        raise _unexpected(call, f"no row of {where} has a {absent[0]}", said)
    if len(items) == 1 and view.lacks_record(items[0].values()):
        raise _unexpected(call, f"{where} is an error page", said)
    if len(items) == 1 and empty and (problem := missing_record(call, call.tab.frame)):
        raise _unexpected(call, f"{where} has no {empty[0]}, and {problem}", said)
    if "complete" not in result and (selector := (await ask(call.tab.frame, "nextControl"))["selector"]):
        hint = f"to read it all, give `extract` next={selector!r}"
        if "--whole" in args:
            raise _unexpected(call, f"the list goes on after the {len(items)} rows of {where}", "", hint=hint)
        if len(items) > 1:
            call.warn(f"These are the rows of one page, and the list goes on; {hint}")
    return f"{len(items)} rows"


async def expect_fetched_page(call: HttpCall) -> str:
    """`expect-page` with no browser, where the page is the last `fetch`'s answer."""
    args, url = call.args, _expected_reply(call)["url"]
    if unknown := set(args.positions) - {"PATTERN", "--status", "--moved", "--timeout"}:
        raise args.misuse(f"{min(unknown)} needs a browser")
    if "--moved" in args and url.partition("?")[0] == call.state.action.before.url.partition("?")[0]:
        raise _unexpected(call, f"the page is still {shown_url(url)}", "")
    return as_json(match_page(args["PATTERN"], url))


def _words_of(body: str) -> str:
    return " ".join(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^<>]*>", " ", body[:20_000]).split())


def _expected_reply(call: HttpCall) -> dict[str, Any]:
    reply = json_or_none(call.state.action.reply)
    if not isinstance(reply, dict):
        raise call.args.misuse("run `fetch` first")
    pattern, where, body = call.args["PATTERN"], shown_url(reply["url"]), reply["body"]
    if _is_led_to_sign_in(reply["url"], pattern) or (reply["status"] == 401 and _wrong_status(call, 401)):
        raise SkillcellError(Reason.SIGN_IN_NEEDED, f"{where} asks for a sign-in", "sign in again")
    if _wrong_status(call, reply["status"]):
        raise _unexpected(call, f"{where} answered {reply['status']}", _words_of(body))
    if match_page(pattern, reply["url"]) is None:
        raise _unexpected(call, f"the answer came from {where}, not {pattern}", _words_of(body))
    return reply


async def expect_reply(call: HttpCall) -> str:
    reply = _expected_reply(call)
    where, body = shown_url(reply["url"]), reply["body"]
    document = json_or_none(body)
    if "--json" not in call.args:
        return as_json({key: reply[key] for key in ("body", "encoding") if key in reply})
    if document is None or (reports_failure(document) and "--any-answer" not in call.args):
        raise _unexpected(
            call, f"{where} answered with {'an error' if document else 'no JSON'}", _words_of(body)
        )
    return str(body)
