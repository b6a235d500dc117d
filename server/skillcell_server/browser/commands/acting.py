"""Commands that type and upload. Each goes through the `Actor`, and so through the gate."""

import asyncio
import mimetypes
import posixpath
import re

from playwright.async_api import FileChooser, FilePayload

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import ActionCall
from skillcell_server.browser.commands.secret_fields import fill_secret, refuse_editing, refuse_mention
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.read_back import cannot_fill, check_filled, check_typed, read_back
from skillcell_server.browser.page.target import Target
from skillcell_server.secrets.redaction import MAX_LENGTH
from skillcell_server.secrets.secret import MENTION

_MAX_TYPED_CHARACTERS = 10_000
_MAX_PASSWORDS = 100
_MAX_UPLOAD_BYTES = 50 * 1024 * 1024
_UPLOAD_TIMEOUT_MS = 20_000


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

    value = text

    async def act(target: Target) -> None:
        nonlocal value
        if target.field and target.field.single_line:
            # The field cannot hold a line break, and Chromium would take a lone one for Enter.
            value = re.sub(r"[\r\n]+", " ", text.rstrip("\r\n"))
        _note_password(call, target, value)
        prepared = await ask(target.element, "prepareFill", value)
        if problem := prepared.get("problem"):
            raise cannot_fill(selector, problem)
        if prepared.get("focused"):
            prepared = await ask(target.element, "prepareFill", value, call.actor.timeout_ms)
        if target.field and target.field.is_editor:
            # An editor keeps a selection of its own, and learns of ours only with the next frame.
            await target.element.select_text(timeout=call.actor.timeout_ms)
            await call.waiter.until_idle(target.frame)
        if prepared.get("selected"):  # Playwright's `fill` would take three round trips to get this far.
            await call.keyboard.insert(target.frame.page, value)
        else:
            await target.element.fill(value, timeout=call.actor.timeout_ms)
        if target.field and target.field.holds_secret:
            await ask(target.element, "forgetSecret")

    target = await call.actor.on_element(selector, act, lambda target: _note_password(call, target, text))
    fields = [] if call.waiter.navigated else await read_back(target.frame)
    return f"Filled {selector}" + "".join(
        check_filled(selector, value, one, call.redactor.text) for one in fields
    )


async def _press(call: ActionCall, key: Keystroke, typed: str) -> None:
    """`typed` is the text that this key is part of, in case it goes into a password field."""

    def check(target: Target) -> None:
        _note_password(call, target, typed)

    async def act(target: Target) -> None:
        await refuse_editing(call, target, key)
        await call.keyboard.press(target.frame, str(key), target.element, call.actor.timeout_ms)

    await call.actor.on_focus(key, act, check)


async def focus(call: ActionCall) -> str:
    async def act(target: Target) -> None:
        if "--rewind" in call.args:
            # Playwright moves the caret in this way before it types.
            await target.element.press_sequentially("", timeout=call.actor.timeout_ms)
        else:
            await target.element.focus(timeout=call.actor.timeout_ms)

    await call.actor.on_element(call.args["SELECTOR"], act)
    return f"Focused {call.args['SELECTOR']}"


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
    remarks = ""
    for part in parts:
        call.deadline.restart()
        if part[0] in "\r\n\t":
            await _press(call, Keystroke((), "Tab" if part == "\t" else "Enter"), "")
            continue
        remarks += await _type_part(call, part)
    return f"Typed {len(text)} characters{remarks}"


async def _type_part(call: ActionCall, part: str) -> str:
    """Types text that has no Enter or Tab, and reads it back. Returns what the reply must add."""
    fields: dict[str, Target] = {}
    arrived = ""
    for count, character in enumerate(part, 1):
        target = await _type_character(call, character, part, fields, settle=count == len(part))
        arrived += character if target.field else ""
    if not fields:
        if part.strip():
            call.warn("`type` sent its keys to the page, since no text field had the focus")
        return ""
    if arrived.strip() != part.strip() and not part.endswith(arrived):  # A first key may open a search box.
        raise failed("Not all of the text arrived: the focus left the field", "`snapshot` shows the fields")
    frames = [] if call.waiter.navigated else dict.fromkeys(target.frame for target in fields.values())
    states = [state for frame in frames for state in await read_back(frame)]
    return check_typed(arrived, states, call.redactor.text) if len(states) == len(fields) else ""


async def _type_character(
    call: ActionCall, character: str, part: str, fields: dict[str, Target], settle: bool
) -> Target:
    """`fields` gathers the text fields that got a key."""
    key = Keystroke((), character)

    def check(target: Target) -> None:
        _note_password(call, target, part)

    async def act(target: Target) -> None:
        await refuse_editing(call, target, key)
        if target.field and target.pin not in fields:
            await ask(target.element, "watchField", all(one.frame != target.frame for one in fields.values()))
            fields[target.pin] = target
        await call.keyboard.type(target.frame.page, character)

    call.deadline.restart()
    return await call.actor.on_focus(key, act, check, settle)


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

    async def act(target: Target) -> None:
        if target.point:
            await (await _open_chooser(call, target)).set_files(payloads, timeout=_UPLOAD_TIMEOUT_MS)
        else:
            await target.element.set_input_files(payloads, timeout=_UPLOAD_TIMEOUT_MS)

    await call.actor.on_element(call.args["SELECTOR"], act)
    return "Uploaded: " + ", ".join(f"{payload['name']} ({len(payload['buffer'])}B)" for payload in payloads)


async def _open_chooser(call: ActionCall, target: Target) -> FileChooser:
    page, opened = target.frame.page, asyncio.Queue[FileChooser]()

    def note(chooser: FileChooser) -> None:
        opened.put_nowait(chooser)

    page.on("filechooser", note)
    try:
        await target.element.click(position=target.point, timeout=call.actor.timeout_ms)
        chooser = await asyncio.wait_for(opened.get(), call.actor.timeout_ms / 1000)
    except TimeoutError:
        raise failed(
            f"{call.args['SELECTOR']} is not a file input, and a click on it opened no file chooser",
            "name the file input, even a hidden one, or the button that opens the chooser",
        ) from None
    finally:
        page.remove_listener("filechooser", note)
    # Any frame of the tab may open a chooser, and one of another site must not get the files.
    if await chooser.element.owner_frame() is not target.frame:
        raise failed(
            "Another frame opened the file chooser, so it got no file", "enter it with `frame` first"
        )
    return chooser
