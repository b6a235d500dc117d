"""Why a connection was refused or failed, in words."""

import os
import socket

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.policy.addresses import Address
from skillcell_server.policy.domains import is_address

_UNDER_COMPOSE = ". Under docker compose, your own machine is host.docker.internal instead"


def unreachable(host: str, cause: str) -> SkillcellError:
    return SkillcellError(
        Reason.SITE_UNREACHABLE,
        f"{host} cannot be reached: {cause}",
        "check the address and the server's network, then try again",
    )


def cause_of(error: OSError | UnicodeError) -> str:
    if isinstance(error, OSError) and error.errno:
        return str(error.strerror) if isinstance(error, socket.gaierror) else os.strerror(error.errno)
    return str(error)


def own_listener(name: str, port: int) -> SkillcellError:
    return SkillcellError(
        Reason.ADDRESS_NOT_ALLOWED,
        f"{join_host(name, port)} is skillcell's own listener, which its browser may never reach",
        "use another port for the site",
    )


def not_public(name: str, address: Address) -> SkillcellError:
    subject = f"{name} is" if is_address(name) else f"{name} resolves to {address}, which is"
    aside = _UNDER_COMPOSE if address.is_loopback else ""
    return SkillcellError(
        Reason.ADDRESS_NOT_ALLOWED,
        f"{subject} not a public address",
        f"an operator can allow it: add {join_host(name, None)} to the server's SKILLCELL_ALLOW_PRIVATE"
        + aside,
        {"host": name},
    )
