"""agent.token and operator.token, which a server keeps fresh in its home."""

import time
from contextlib import suppress
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.api_tokens import ApiTokens, new_token_id
from skillcell_server.base.home import write_private
from skillcell_server.policy.caller import Caller, Role

_LIFETIME = 24 * 3600


async def refresh_home_tokens(home: Path, tokens: ApiTokens) -> None:
    for role in Role:
        path = home / f"{role}.token"
        if not await _is_fresh(path, role, tokens):
            token = await tokens.issue(Caller(new_token_id(), role.value, role, int(time.time()) + _LIFETIME))
            write_private(path, token.encode() + b"\n")


async def _is_fresh(path: Path, role: Role, tokens: ApiTokens) -> bool:
    with suppress(OSError, UnicodeError):
        try:
            holder = await tokens.verify(path.read_text().strip())
        except SkillcellError as error:
            if error.reason is not Reason.BAD_TOKEN:
                raise
            return False
        return holder.role is role and holder.expires_at - time.time() > _LIFETIME / 2
    return False
