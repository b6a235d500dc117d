"""A secret, and how a command names one."""

import re
from dataclasses import dataclass, field

from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.totp import TotpKey

MENTION = re.compile(r"\{\{\s*secret\s*:\s*([^{}\s]*)\s*\}\}")
REDACTED = "[redacted]"


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    sites: Sites
    any_field: bool = False
    """The operator lets it go into fields other than password fields."""
    totp: TotpKey | None = None
    """Then `value` is empty. Values are sent to pages to be searched for, and a key must never be."""

    @classmethod
    def placeholder(cls) -> "Secret":
        """For a replay. Its value is what a recording holds in place of the real one."""
        return cls(REDACTED, Sites.anywhere(), any_field=True)
