"""Questions for a person, and when a waiver or a grant answers one for them."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal
from urllib.parse import urlsplit

from skillcell_server.policy.caller import Caller
from skillcell_server.policy.sites import Sites


@dataclass(frozen=True)
class Question:
    kind: Literal["action", "sign_in", "profile", "write", "handoff"]
    action: str  # the command, or a write's method
    name: str  # the element's, the slot, the narrowest rule for a write, or a handoff's message
    url: str
    causes: tuple[str, ...] = ()
    screenshot: bytes = b""
    block_rule: str = ""

    @property
    def site(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2].lower()


@dataclass(frozen=True)
class HeldWrite:
    """A request that the guard holds, in the clear."""

    method: str  # the overriding one, if there is one
    url: str = field(repr=False)
    body: bytes = field(repr=False)
    content_type: str
    rules: tuple[str, ...]  # the narrowest lines of `writes:` that allow it; none if no line can
    page_url: str = field(repr=False)
    block_rule: str = ""  # the line that blocks its endpoint, if one can
    body_known: bool = True
    command: str = ""  # empty between commands
    awaits_trust: bool = False  # the manifest declares it, but the digest is not approved
    missing_resource: str = ""  # its host, if that is in neither `host` nor `resources`


class Decision(Enum):
    """What a person can answer."""

    ONCE = auto()
    ALWAYS = auto()
    UNTIL_CLOSED = auto()
    BLOCK = auto()
    NO = auto()


def is_waived(question: Question, caller: Caller) -> bool:
    """A waiver covers an action only if it names every cause for which it is held."""
    if question.kind != "action" or not question.causes or not caller.waived_hosts:
        return False
    named = set(question.causes) <= set(caller.waived_triggers)
    return named and Sites.of(caller.waived_hosts).covers(question.url)


def grant_id(question: Question, digest: str, owner_id: str = "") -> str:
    """Names the grant that would answer this question, or "" when only a person can.

    The element's name is part of it: a grant for "Send feedback" is none for "Send money".
    So is a write's rule. A browse has no digest, so the grant for its write is tied to the browse itself.
    """
    needs_hands = question.kind in ("sign_in", "handoff")
    if needs_hands or (question.kind == "action" and not digest) or not question.site:
        return ""
    if question.kind == "write":
        if not question.name:
            return ""
        digest = f"{digest or owner_id} {urlsplit(question.url).scheme}"
    facts = [question.kind, digest, question.action, question.name, question.site, sorted(question.causes)]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
