"""Typing a secret, and keeping the field from giving it away."""

import asyncio
import time
from collections.abc import Mapping

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import ActionCall
from skillcell_server.browser.engine.keyboard import is_paste
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.target import Target
from skillcell_server.policy.secret_fields import (
    require_code_field,
    require_secret_field,
    require_secret_site,
    secret_refused,
)
from skillcell_server.secrets.secret import MENTION, REDACTED, Secret
from skillcell_server.secrets.totp import TotpKey

_CODE_TRAVEL_SECONDS = 3


def granted_secret(secrets: Mapping[str, Secret], name: str) -> Secret:
    secret = secrets.get(name)
    if secret is None:
        raise secret_refused(
            f"The secret {name[:64]} is not granted here",
            "your user stores it with `skillcell secret set`. A skill lists it under `secrets` and needs "
            "`skillcell trust`; a browse needs a token with the scope `secrets`",
        )
    return secret


async def fill_secret(call: ActionCall, selector: str, name: str) -> None:
    secret = granted_secret(call.secrets, name)

    def check(target: Target) -> None:
        require_secret_site(name, secret.sites, target.origin)
        if secret.totp:
            single_line = target.field.single_line if target.field else None
            require_code_field(name, selector, single_line=single_line, any_field=secret.any_field)
        else:
            is_masked = target.field.is_masked if target.field else None
            require_secret_field(name, selector, is_masked=is_masked, any_field=secret.any_field)

    async def act(target: Target) -> None:
        try:
            if secret.totp:
                typed = await _type_code(call, target, secret.totp)
            else:
                how = {
                    "value": secret.value,
                    "anyField": secret.any_field,
                    "standIn": secret.value == REDACTED,
                }
                typed = await ask(target.element, "typeSecret", how)
        except PlaywrightError:
            typed = False  # Its message quotes the call, value and all.
        if not typed:
            raise secret_refused(
                f"{selector} did not take the secret {name} as it is",
                "the field may limit its length, reformat it, or lie behind a dialog",
            )

    if secret.totp and (left := secret.totp.seconds_left(time.time())) < _CODE_TRAVEL_SECONDS:
        await asyncio.sleep(left)  # This code would expire before the form is sent.
    await call.actor.on_element(selector, act, check)


async def _type_code(call: ActionCall, target: Target, key: TotpKey) -> bool:
    code = key.code(time.time())
    half = len(code) // 2
    forms = [code[:half] + gap + code[half:] for gap in ("", " ", "-")]  # A field may group the digits.
    for form in forms:
        call.secret_guard.add(form)
    return bool(await ask(target.element, "typeCode", forms))


def refuse_mention(text: str) -> None:
    if MENTION.search(text):
        raise SkillcellError(
            Reason.BAD_USAGE,
            "A secret can only be the whole text of a `fill`",
            "use fill SELECTOR {{secret:NAME}}",
        )


async def refuse_editing(call: ActionCall, target: Target, key: Keystroke) -> None:
    """A secret that was cut short or copied would no longer be recognised in replies."""
    if is_paste(str(key)):
        call.secret_guard.refuse_pasting(call.keyboard.clipboard.texts().values())
    field = target.field
    if not field or key.kind in ("tab", "escape") or (key.kind == "enter" and field.single_line):
        return
    if field.holds_secret or await call.secret_guard.is_in(target.element):
        raise secret_refused(
            "A field that holds a secret takes only Enter, Tab and Escape", "`fill` replaces its value"
        )
