"""Commands that choose an option or tick a box, and then check that the page kept the choice."""

from collections.abc import Sequence

from skillcell_server.browser.commands.call import ActionCall
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.outcomes.choices import CHECKED, UNCHECKED, ChosenValue
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.read_back import read_back
from skillcell_server.browser.page.target import SelectOption, Target

_MAX_DESCRIBED = 5
_LONGEST_OPTION = 2000


async def choose(call: ActionCall, target: Target) -> None:
    await ask(target.element, "watchField", True)
    indexes = [option.position for option in target.options]
    await target.element.select_option(index=indexes, timeout=call.actor.timeout_ms)


async def require_chosen(call: ActionCall, selector: str, target: Target) -> None:
    for field in [] if call.waiter.navigated else await read_back(target.frame):
        if set(field.chosen) != {option.value for option in target.options}:
            raise failed(
                f"The page undid the choice in {selector}",
                "it may refuse that option, or it acted on the choice and then reset the list: look at the "
                "page before you try again",
            )


async def note_choice(call: ActionCall, target: Target, words: Sequence[str]) -> None:
    """Before the action, which may take the control off the page."""
    control, redact = await ask(target.element, "choiceControl"), call.redactor.text
    options = [(one.value, one.label) for one in target.options] or [(control["value"], control["label"])]
    call.notes.choice = ChosenValue(
        kind=control["kind"],
        selector=redact(call.args["SELECTOR"]),
        words=[redact(word) for word in words],
        name=redact(control["name"]),
        hint=redact(f"{control['id']} {control['label']}"),
        options=[[redact(text)[:_LONGEST_OPTION] for text in option] for option in options],
        page=redact(target.frame.url.partition("?")[0]),
    )


async def select(call: ActionCall) -> str:
    selector, every = call.args["SELECTOR"], "--all" in call.args
    values = call.args.all("VALUE") if every else [call.args["VALUE"]]

    async def act(target: Target) -> None:
        await note_choice(call, target, values)
        await choose(call, target)

    target = await call.actor.on_element(selector, act, values=values, all=every)
    await require_chosen(call, selector, target)
    reply = "Selected " + ", ".join(f'"{value}"' for value in values) + f" in {selector}"
    if not target.rivals:
        return reply
    chosen, others = _described(call, target.options), _described(call, target.rivals)
    call.warn(f"`select` chose the option with {chosen}. The same words also fit the one with {others}")
    return f"{reply} ({chosen})"


def _described(call: ActionCall, options: Sequence[SelectOption]) -> str:
    redact = call.redactor.text
    return "; ".join(
        f'label "{redact(one.label)[:80]}", value "{redact(one.value)[:80]}"'
        for one in options[:_MAX_DESCRIBED]
    )


async def check(call: ActionCall) -> str:
    return await _set_checked(call, True)


async def uncheck(call: ActionCall) -> str:
    return await _set_checked(call, False)


async def _set_checked(call: ActionCall, checked: bool) -> str:
    selector, state = call.args["SELECTOR"], CHECKED if checked else UNCHECKED

    async def act(target: Target) -> None:
        await note_choice(call, target, [state])
        if target.point:
            await ask(target.element, "watchCheckbox")
            await target.element.click(position=target.point, timeout=call.actor.timeout_ms)

    target = await call.actor.on_element(selector, act, action="check", checked=checked)
    if not target.point:
        return f"{state.capitalize()} {selector} (it already was)"
    for field in [] if call.waiter.navigated else await read_back(target.frame):
        if field.checked is not checked:
            raise failed(
                f"{selector} was clicked, and is still not {state}", "the page may refuse the change"
            )
    return f"{state.capitalize()} {selector}"
