"""Which skills fit a task. Pure functions, with no model: an agent reads the few that are left."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from skillcell.hosts import normalize_host, split_host
from skillcell.skills.manifest import FROM_ARGS
from skillcell.v1.common_pb2 import TIER_GLOBAL, TIER_PROJECT
from skillcell.v1.library_pb2 import SkillMatch, SkillSummary
from skillcell_server.library.words import Phrase, phrase
from skillcell_server.policy.sites import Sites

MOST_MATCHES = 10
# Enough to settle a near tie for the narrower tier, too little to outweigh a better fit.
_TIER_BONUS = {TIER_PROJECT: 0.1, TIER_GLOBAL: 0.05}
_DESCRIPTION_WEIGHT = 0.85
_ADDRESS = re.compile(r"https?://\S+|(?<![\w@.-])[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:/\S*)?", re.IGNORECASE)
# Without a scheme, "notes.md" and "node.js" look like hosts too.
_SURELY_A_HOST = re.compile(
    r"^https?://|^www\.|\.(com|org|net|gov|edu|io|br|pt|localhost)([:/]|$)", re.IGNORECASE
)


def names_host(skill: SkillSummary, host: str) -> bool:
    """Whether the skill is made for this host, or for a part of it."""
    with suppress(ValueError):
        name, port = split_host(host)
        hosts = [entry for entry in skill.hosts if entry != FROM_ARGS]
        sites = Sites.of(hosts)
        covered = sites.covers_target(name, port) if port else sites.covers_name(name)
        return covered or any(map(Sites.of([host]).includes, hosts))
    return False


def rank(text: str, host: str, skills: Sequence[SkillSummary]) -> list[SkillMatch]:
    """The skills that fit, best first. A host in the text counts as `host` does."""
    text, named = _without_hosts(text, skills)
    hosts = [host] if host else named
    task = phrase(text)
    matches = []
    for skill in skills:
        on_host = any(names_host(skill, wanted) for wanted in hosts)
        if hosts and not on_host and FROM_ARGS not in skill.hosts:
            continue
        if fit := _fit(task, skill, on_host):
            matches.append(
                SkillMatch(skill=skill, score=0.8 * fit + 0.1 * on_host + _TIER_BONUS.get(skill.tier, 0))
            )
    # Stems tie `save` with `saved`. The name that the task spells out goes first.
    spelt = set(re.findall(r"\w+", text.casefold()))
    matches.sort(key=lambda m: (-m.score, not spelt.issuperset(m.skill.name.split("-")), m.skill.name))
    return matches[:MOST_MATCHES]


def _fit(task: Phrase, skill: SkillSummary, on_host: bool) -> float:
    """From 0 to 1, where 0 means that to offer the skill would be a guess."""
    labels = [phrase(text) for text in (skill.name, *skill.triggers)]
    description = phrase(skill.description)
    known = dict.fromkeys(description.weights, _DESCRIPTION_WEIGHT)
    known |= {stem: 1.0 for label in (*labels, phrase(_site_words(skill.hosts))) for stem in label.weights}

    # A skill that deletes invoices is no answer to "list invoices", nor the other way round.
    actions = {label.action for label in (*labels, description)}
    if task.action and task.action not in actions and not set(phrase(task.action).weights) <= known.keys():
        return 0
    asked = dict.fromkeys(task.weights, 1.0)
    said_whole = [label for label in labels if len(label.weights) > 1 and label.share_in(asked) == 1]
    changes = skill.access != "read" and all(label.action for label in labels[1:] or [description])
    if changes and not task.action and not any(label.action for label in said_whole):
        return 0

    of_task = task.share_in(known)
    of_label = max(label.share_in(asked) for label in labels)
    shared = (task.telling & known.keys()) - set(phrase(task.action or "").weights)
    # The rest of a long task may be its arguments, so a whole trigger within it is enough.
    if said_whole or (on_host and _says_command(task, skill.name)):
        sure = True
    elif shared:
        sure = of_task >= (0.4 if on_host else 0.55) or (of_label >= 0.79 and (len(shared) > 1 or on_host))
    else:
        sure = on_host and not task.telling
    return max(0.6 * of_task + 0.4 * of_label, 0.1) if sure else 0


def _says_command(task: Phrase, name: str) -> bool:
    """Where the host says which site, `search` is enough for `twitter-search`."""
    return phrase(name.partition("-")[2]).share_in(dict.fromkeys(task.weights, 1.0)) == 1


def _site_words(hosts: Iterable[str]) -> str:
    return " ".join(host.rpartition(".")[0] for host in hosts if not host[:1].isdigit())


def _without_hosts(text: str, skills: Sequence[SkillSummary]) -> tuple[str, list[str]]:
    hosts: list[str] = []

    def take(match: re.Match[str]) -> str:
        with suppress(ValueError):
            host = normalize_host(match[0].rstrip(".,;:!?)\"'"))
            if len(hosts) < 5 and (
                _SURELY_A_HOST.search(match[0]) or any(names_host(s, host) for s in skills)
            ):
                hosts.append(host)
                return " "
        return match[0]

    return _ADDRESS.sub(take, text, count=10), hosts
