"""Encryption at rest. One master key protects signing keys, profiles and secrets."""

import os
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.home import write_private

_FORMAT = b"\x01"
_NONCE_BYTES = 12
_SHORTEST_KEY = 32


class Cipher:
    """AES-256-GCM. `label` names what a value is and whose, so that it cannot be moved to another row."""

    def __init__(self, master_key: bytes) -> None:
        self._aead = AESGCM(HKDF(SHA256(), 32, salt=None, info=b"skillcell at rest").derive(master_key))

    def seal(self, plain: bytes, label: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return _FORMAT + nonce + self._aead.encrypt(nonce, plain, _FORMAT + label.encode())

    def open(self, sealed: bytes, label: str) -> bytes:
        version, nonce, body = sealed[:1], sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :]
        try:
            return self._aead.decrypt(nonce, body, version + label.encode())
        except (InvalidTag, ValueError):
            raise SkillcellError(
                Reason.STORE_UNAVAILABLE,
                f"The master key does not open the stored {label}",
                "Put back the master.key or SKILLCELL_KEY_FILE that this database was written with",
            ) from None


def key_path(key_file: Path | None, home: Path) -> Path:
    return key_file or home / "master.key"


def load_cipher(key_file: Path | None, home: Path) -> Cipher:
    """A key file that the operator named must exist; the home's own is made on first use."""
    path = key_path(key_file, home)
    hint = "Restore it from a backup. For a new database, make one with `openssl rand -hex 32`"
    try:
        if key_file is None and not path.exists():
            write_private(path, secrets.token_hex(32).encode() + b"\n")
        key = path.read_bytes().strip()
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_SETTING, f"The key {path} cannot be used: {error.strerror}", hint
        ) from None
    if len(key) < _SHORTEST_KEY:
        raise SkillcellError(
            Reason.BAD_SETTING, f"The key {path} is shorter than {_SHORTEST_KEY} bytes", hint
        )
    return Cipher(key)
