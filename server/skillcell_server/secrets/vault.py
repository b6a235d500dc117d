"""Keeps secrets encrypted, and opens them only for a browser session."""

import json
import re
import time
from collections.abc import Collection, Sequence

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.cipher import Cipher
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.redaction import MAX_LENGTH, MIN_LENGTH
from skillcell_server.secrets.secret import Secret
from skillcell_server.secrets.totp import TotpKey
from skillcell_server.store import secrets as stored
from skillcell_server.store.database import Database
from skillcell_server.store.secrets import StoredSecret

_MAX_HOSTS = 100


class SecretVault:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    async def put(
        self, name: str, value: str, hosts: Sequence[str], any_field: bool, *, totp: bool = False
    ) -> StoredSecret:
        _check_name(name)
        (TotpKey.parse if totp else _check_value)(value)
        bound = _checked_hosts(hosts)
        sealed = self._cipher.seal(value.encode(), _label(name, bound, any_field, totp))
        secret = StoredSecret(name, bound, any_field, sealed, time.time(), totp)
        await self._database.call(lambda db: stored.put(db, secret))
        return secret

    async def listing(self) -> list[StoredSecret]:
        return await self._database.call(lambda db: stored.find(db, None))

    async def remove(self, name: str) -> None:
        _check_name(name)
        if not await self._database.call(lambda db: stored.remove(db, name)):
            raise SkillcellError(
                Reason.NOT_FOUND, f"There is no secret {name}", "See `skillcell secret list`"
            )

    async def open(self, names: Collection[str] | None, *, replay: bool = False) -> dict[str, Secret]:
        """For `SessionOptions.secrets`. None means all that are stored; no names cost no query."""
        if replay or (names is not None and not names):
            return {name: Secret.placeholder() for name in names or ()}
        found = await self._database.call(lambda db: stored.find(db, names))
        if missing := sorted(set(names or ()) - {secret.name for secret in found}):
            raise SkillcellError(
                Reason.SECRET_NOT_ALLOWED,
                f"The skill needs a secret that is not stored: {', '.join(missing)}",
                f"Ask your user to run `skillcell secret set {missing[0]} --host HOST`",
            )
        return {secret.name: self._unsealed(secret) for secret in found}

    def _unsealed(self, secret: StoredSecret) -> Secret:
        label = _label(secret.name, secret.hosts, secret.any_field, secret.totp)
        value, sites = self._cipher.open(secret.sealed, label).decode(), Sites.of(secret.hosts)
        if secret.totp:
            return Secret("", sites, secret.any_field, TotpKey.parse(value))
        return Secret(value, sites, secret.any_field)


def _label(name: str, hosts: list[str], any_field: bool, totp: bool) -> str:
    """Sealed in with the value, so that whoever can write to the database cannot rebind it."""
    kind = "TOTP key" if totp else "secret"
    return f"{kind} {name} for {json.dumps(hosts)}{' in any field' if any_field else ''}"


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}", name):
        raise SkillcellError(
            Reason.BAD_USAGE, "That is not a secret's name", "Use up to 64 letters, digits, _, . and -"
        )


def _check_value(value: str) -> None:
    if value.lstrip().lower().startswith("otpauth://"):
        raise SkillcellError(
            Reason.BAD_USAGE, "That is a key for one-time codes, which must not be typed", "Add --totp"
        )
    if len(" ".join(value.split())) < MIN_LENGTH or len(value) > MAX_LENGTH:
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"A secret has {MIN_LENGTH} to {MAX_LENGTH:,} characters",
            "A shorter one would match ordinary text, so it could not be removed from replies",
        )
    if re.search(r"[\x00-\x1f\x7f]", value):
        raise SkillcellError(
            Reason.BAD_USAGE, "A secret is one line, with no control characters", "Give the value alone"
        )


def _checked_hosts(hosts: Sequence[str]) -> list[str]:
    hint = "Name the site whose sign-in page takes it, such as --host example.com"
    if not 0 < len(hosts) <= _MAX_HOSTS:
        raise SkillcellError(Reason.BAD_USAGE, f"A secret is bound to 1 to {_MAX_HOSTS} hosts", hint)
    try:
        return list(Sites.of(hosts).hosts)
    except ValueError as error:
        raise SkillcellError(Reason.BAD_USAGE, f"Bad host: {error}", hint) from None
