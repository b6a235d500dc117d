"""When two alike things say that they are for different purposes. Pure."""

import re
from collections.abc import Iterable

from skillcell_server.authoring.repair.outline import PageNode, words

Name = frozenset[str]

_NEGATIONS = words("no not don never without undo cancel stop não nao nunca sem desfazer cancelar parar")
_WIDENINGS = words(
    "all every everyone everywhere and then as copy permanently forever "
    "todos todas tudo e como cópia permanentemente definitivamente"
)
_UNDOING_PREFIXES = ("un", "dis", "de", "des")
_PAIRS = (
    "accept/reject accept/decline approve/reject approve/deny allow/deny allow/block add/remove on/off "
    "enable/disable open/close reopen/close show/hide start/pause resume/pause buy/sell join/leave yes/no "
    "in/out next/previous archive/restore aceitar/recusar aprovar/rejeitar abrir/fechar reabrir/fechar "
    "entrar/sair comprar/vender adicionar/remover sim/não"
)
_OPPOSITES = frozenset(map(words, _PAIRS.split()))
_NAMES_A_RECORD = re.compile(r"(?i:(\D*[-_.\[])?(id|pk)\]?)|\D*[a-z]Id")  # Not a list's `form-0-id`.
_CONSTANT = re.compile(r"[a-z_-]{2,24}|[A-Z_-]{2,24}|[A-Z][a-z]{1,23}")


def is_other_name(one: Name, other: Name) -> bool:
    """Each has a word of its own, as "Buy price" and "Sell price" have. A number does not count."""
    return all(any(not word.isdigit() for word in own) for own in (one - other, other - one))


def are_opposites(old: Name, new: Name) -> bool:
    lost, gained = old - new, new - old
    if bool(old & _NEGATIONS) != bool(new & _NEGATIONS):
        return True
    return any(
        {one, other} in _OPPOSITES or any(p + one == other or p + other == one for p in _UNDOING_PREFIXES)
        for one in lost
        for other in gained
    )


def does_more_or_less(old: Name, new: Name) -> bool:
    """As "Archive all" and "Save and publish" do, beside "Archive" and "Save"."""
    return bool((old ^ new) & _WIDENINGS)


def is_for_another_record(old_address: str, new_address: str) -> bool:
    """An address may move, as from /orders/51 to /v2/order/51, but it keeps its record's number."""
    before, now = (set(re.findall(r"\d+", one.partition("?")[0])) for one in (old_address, new_address))
    return bool(before - now and now - before)


def hidden_constants(controls: Iterable[PageNode]) -> dict[str, str]:
    """What a form says unseen about its action and its record. Tokens and times are left out."""
    return {
        name: value
        for one in controls
        if one.get("type").lower() == "hidden"
        and (name := one.get("name"))
        and (
            _CONSTANT.fullmatch(value := one.get("value"))
            or (value.isdigit() and _NAMES_A_RECORD.fullmatch(name))
        )
    }
