"""Typing a secret, and keeping the field from giving it away."""

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.target import Target
from skillcell_server.secrets.secret import MENTION


def _refused(message: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.SECRET_NOT_ALLOWED, message, hint)


async def fill_secret(call: Call, selector: str, name: str) -> None:
    secret = call.state.options.secrets.get(name)
    if secret is None:
        raise _refused(
            f"The secret {name[:64]} is not granted here",
            "your user stores it with `skillcell secret set`. A skill lists it under `secrets` and needs "
            "`skillcell trust`; a browse needs a token with the scope `secrets`",
        )

    def check(target: Target) -> None:
        if not secret.sites.covers(target.origin):
            raise _refused(
                f"The secret {name} is for {secret.sites}, and this field is on {target.origin}",
                f"the operator can bind it to more hosts with `skillcell secret set {name} --host HOST`",
            )
        if not target.field or not (secret.any_field or target.field.is_masked):
            raise _refused(
                f"The secret {name} goes only into a password field, and {selector} is not one",
                f"the operator can allow other text fields with `skillcell secret set {name} --any-field`",
            )

    async def act(target: Target) -> None:
        call.tab.secret_frames.add(target.frame)
        try:
            typed = await ask(
                target.element, "typeSecret", {"value": secret.value, "anyField": secret.any_field}
            )
        except PlaywrightError:
            typed = False  # Its message quotes the call, value and all.
        if not typed:
            raise _refused(
                f"{selector} did not take the secret {name} as it is",
                "the field may limit its length, reformat it, or lie behind a dialog",
            )

    await call.state.actor.on_element(call.tab, "fill", selector, act, check)


def refuse_mention(text: str) -> None:
    if MENTION.search(text):
        raise SkillcellError(
            Reason.BAD_USAGE,
            "A secret can only be the whole text of a `fill`",
            "use fill SELECTOR {{secret:NAME}}",
        )


def refuse_editing(target: Target, key: Keystroke) -> None:
    """A secret that was cut short or copied would no longer be recognised in replies."""
    if target.field and target.field.holds_secret:
        leaves_it_whole = key.kind in ("tab", "escape") or (key.kind == "enter" and target.field.single_line)
        if not leaves_it_whole:
            raise _refused(
                "A field that holds a secret takes only Enter, Tab and Escape", "`fill` replaces its value"
            )
