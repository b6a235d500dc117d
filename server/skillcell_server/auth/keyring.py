"""The Ed25519 keys that sign tokens. They live sealed in the database, so replicas share them."""

import secrets
from collections.abc import Mapping
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.cipher import Cipher
from skillcell_server.store import tokens as stored
from skillcell_server.store.database import Database

_ALGORITHM = "EdDSA"
_ISSUER = "skillcell"
_LONGEST_TOKEN = 8000


def bad_token(fault: str) -> SkillcellError:
    return SkillcellError(
        Reason.BAD_TOKEN, f"The token {fault}", "Ask an operator for `skillcell token issue`"
    )


class Keyring:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher
        self._keys: dict[str, Ed25519PrivateKey] = {}
        self.current_id = ""

    async def load(self) -> None:
        sealed = await self._database.call(stored.sealed_keys)
        if not sealed:
            await self.rotate(retire_old=False)
            return
        self._keys = {
            key_id: self._keys.get(key_id)
            or Ed25519PrivateKey.from_private_bytes(self._cipher.open(blob, f"signing key {key_id}"))
            for key_id, blob in sealed
        }
        self.current_id = sealed[-1][0]

    async def rotate(self, *, retire_old: bool) -> str:
        key_id = secrets.token_hex(6)
        sealed = self._cipher.seal(Ed25519PrivateKey.generate().private_bytes_raw(), f"signing key {key_id}")
        await self._database.call(lambda db: stored.add_key(db, key_id, sealed, retire_others=retire_old))
        await self.load()
        return key_id

    def sign(self, claims: Mapping[str, object], audience: str) -> str:
        payload = {**claims, "iss": _ISSUER, "aud": audience}
        token = jwt.encode(payload, self._keys[self.current_id], _ALGORITHM, headers={"kid": self.current_id})
        if len(token) > _LONGEST_TOKEN:
            raise SkillcellError(
                Reason.TOO_LARGE, f"The token would pass {_LONGEST_TOKEN} bytes", "Name fewer skills or hosts"
            )
        return token

    async def verify(self, token: str, audience: str) -> dict[str, Any]:
        """The claims of a genuine token that has not expired."""
        if len(token) > _LONGEST_TOKEN or not token.isascii():
            raise bad_token("is not a skillcell token")
        try:
            key_id = str(jwt.get_unverified_header(token).get("kid"))
            if key_id not in self._keys and self._database.shared:
                await self.load()  # another replica may have rotated
            if key_id not in self._keys:
                raise bad_token("was signed by a key that this server does not have")
            return jwt.decode(
                token,
                self._keys[key_id].public_key(),
                algorithms=[_ALGORITHM],
                audience=audience,
                issuer=_ISSUER,
                options={"require": ["exp", "jti", "sub"]},
            )
        except jwt.ExpiredSignatureError:
            raise bad_token("has expired") from None
        except jwt.InvalidAudienceError:
            raise bad_token("is meant for something else") from None
        except (jwt.PyJWTError, RecursionError):
            raise bad_token("is not genuine") from None
