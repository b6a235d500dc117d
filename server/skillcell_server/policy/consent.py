"""Questions for a person, and when a waiver or a grant answers one for them."""

import hashlib
import json
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from skillcell_server.policy.caller import Caller
from skillcell_server.policy.sites import Sites


@dataclass(frozen=True)
class Question:
    kind: Literal["action", "sign_in", "profile"]
    action: str
    name: str  # the element's, or the slot
    url: str
    causes: tuple[str, ...] = ()
    screenshot: bytes = b""

    @property
    def site(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2].lower()


def is_waived(question: Question, caller: Caller) -> bool:
    """A waiver covers an action only if it names every cause for which it is held."""
    if question.kind != "action" or not question.causes or not caller.waived_hosts:
        return False
    named = set(question.causes) <= set(caller.waived_triggers)
    return named and Sites.of(caller.waived_hosts).covers(question.url)


def grant_id(question: Question, digest: str) -> str:
    """Names the grant that would answer this question, or "" when only a person can.

    The element's name is part of it: a grant for "Send feedback" is none for "Send money".
    """
    if question.kind == "sign_in" or (question.kind == "action" and not digest) or not question.site:
        return ""
    facts = [question.kind, digest, question.action, question.name, question.site, sorted(question.causes)]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
