"""Commands that change a page. Each goes through the `Actor`, and so through the gate."""

import mimetypes
import posixpath
import re
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import FilePayload

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import ActionCall
from skillcell_server.browser.commands.secret_fields import fill_secret, refuse_editing, refuse_mention
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.target import Target
from skillcell_server.secrets.redaction import MAX_LENGTH
from skillcell_server.secrets.secret import MENTION

_MAX_TYPED_CHARACTERS = 10_000
_MAX_PASSWORDS = 100
_MAX_UPLOAD_BYTES = 50 * 1024 * 1024


async def _choose(call: ActionCall, target: Target) -> None:
    assert target.option
    await target.element.select_option(index=target.option[0], timeout=call.actor.timeout_ms)


async def click(call: ActionCall) -> str:
    async def act(target: Target) -> None:
        if target.option:
            await _choose(call, target)
        else:
            await target.element.click(position=target.point, timeout=call.actor.timeout_ms)

    selector = call.args["SELECTOR"]
    target = await call.actor.on_element(selector, act)
    option, call.notes.clicked_link = target.option, target.is_link
    done = f'Selected "{option[1]}" (auto-routed from click on <option>)' if option else f"Clicked {selector}"
    return f"{done} → now at {call.actor.page_url}"


async def hover(call: ActionCall) -> str:
    actor, selector = call.actor, call.args["SELECTOR"]
    await actor.on_element(
        selector,
        lambda target: target.element.hover(position=target.point, timeout=actor.timeout_ms),
    )
    return f"Hovered {selector}"


async def select(call: ActionCall) -> str:
    selector, value = call.args["SELECTOR"], call.args["VALUE"]
    await call.actor.on_element(selector, lambda target: _choose(call, target), value=value)
    return f'Selected "{value}" in {selector}'


def _note_password(call: ActionCall, target: Target, text: str) -> None:
    if target.field and target.field.is_password and text:
        # Each one is searched for in every later reply.
        if len(text) > MAX_LENGTH or len(call.redactor) > _MAX_PASSWORDS + 2 * len(call.secrets):
            raise SkillcellError(
                Reason.TOO_LARGE,
                f"A run may type {_MAX_PASSWORDS} passwords, each of up to {MAX_LENGTH:,} characters",
                "split the work into several runs",
            )
        call.redactor.add(text)
        call.notes.password_field = target.field.name or "password"


async def fill(call: ActionCall) -> str:
    selector, text = call.args["SELECTOR"], call.args["TEXT"]
    if mention := MENTION.fullmatch(text):
        await fill_secret(call, selector, mention[1])
        return f"Filled {selector}"
    refuse_mention(text)

    async def act(target: Target) -> None:
        value = text
        if target.field and target.field.single_line:
            # The field cannot hold a line break, and Chromium would take a lone one for Enter.
            value = re.sub(r"[\r\n]+", " ", text.rstrip("\r\n"))
        _note_password(call, target, value)
        if not await ask(target.element, "takeFocus"):
            raise failed(
                f"{selector} is not a field that can take the focus", "a dialog may be in front of it"
            )
        await target.element.fill(value, timeout=call.actor.timeout_ms)
        if target.field and target.field.holds_secret:
            await ask(target.element, "forgetSecret")

    await call.actor.on_element(selector, act, lambda target: _note_password(call, target, text))
    return f"Filled {selector}"


async def _press(call: ActionCall, key: Keystroke, typed: str) -> None:
    """`typed` is the text that this key is part of, in case it goes into a password field."""

    def check(target: Target) -> None:
        refuse_editing(target, key)
        _note_password(call, target, typed)

    async def act(target: Target) -> None:
        try:
            await target.element.press(str(key), timeout=call.actor.timeout_ms)
        except PlaywrightError:
            # Playwright leaves them down when the key after them is unknown.
            for modifier in key.modifiers:
                with suppress(PlaywrightError):
                    await target.frame.page.keyboard.up(modifier)
            raise

    await call.actor.on_focus(key, act, check)


async def press(call: ActionCall) -> str:
    key = Keystroke.parse(call.args["KEY"])
    await _press(call, key, key.character or "")
    return f"Pressed {key}"


async def type_text(call: ActionCall) -> str:
    """Each key is judged where the focus then is: a page may move it, and a space presses a button."""
    text = call.args["TEXT"]
    refuse_mention(text)
    if len(text) > _MAX_TYPED_CHARACTERS:
        raise SkillcellError(
            Reason.TOO_LARGE, f"`type` takes {_MAX_TYPED_CHARACTERS} characters at most", "use `fill`"
        )
    parts = [part for part in re.split(r"(\r\n|[\r\n\t])", text) if part]
    for part in parts:
        call.deadline.restart()
        if part[0] in "\r\n\t":
            await _press(call, Keystroke((), "Tab" if part == "\t" else "Enter"), "")
            continue
        for count, character in enumerate(part, 1):
            await _type_character(call, character, part, settle=count == len(part))
    return f"Typed {len(text)} characters"


async def _type_character(call: ActionCall, character: str, part: str, settle: bool) -> None:
    key = Keystroke((), character)

    def check(target: Target) -> None:
        refuse_editing(target, key)
        _note_password(call, target, part)

    call.deadline.restart()
    await call.actor.on_focus(key, lambda target: target.frame.page.keyboard.type(character), check, settle)


async def upload(call: ActionCall) -> str:
    payloads: list[FilePayload] = []
    for path in call.args.all("PATH"):
        kind = mimetypes.types_map.get(posixpath.splitext(path)[1].lower(), "application/octet-stream")
        payloads.append(
            {"name": posixpath.basename(path), "mimeType": kind, "buffer": await call.files.read(path)}
        )
        if sum(len(payload["buffer"]) for payload in payloads) >= _MAX_UPLOAD_BYTES:
            raise SkillcellError(
                Reason.TOO_LARGE, "An upload must be under 50 MiB in all", "upload fewer files at once"
            )
    await call.actor.on_element(
        call.args["SELECTOR"],
        lambda target: target.element.set_input_files(payloads, timeout=20_000),
    )
    return "Uploaded: " + ", ".join(f"{payload['name']} ({len(payload['buffer'])}B)" for payload in payloads)
