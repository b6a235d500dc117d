"""What a browse did, kept sealed for skillify: its steps and its HAR file."""

import asyncio
import json
import zlib
from dataclasses import dataclass
from typing import Any

from skillcell_server.auth.cipher import Cipher
from skillcell_server.store import browses as stored
from skillcell_server.store.database import Database


@dataclass(frozen=True)
class Transcript:
    steps: list[dict[str, Any]]  # each a browser Step, as a dict
    har: bytes


class Transcripts:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    async def save(self, browse_id: str, transcript: Transcript) -> None:
        def seal() -> dict[str, object]:
            plain = {"steps": json.dumps(transcript.steps).encode(), "har": transcript.har}
            return {
                f"sealed_{part}": self._cipher.seal(zlib.compress(data, 1), f"{part} of browse {browse_id}")
                for part, data in plain.items()
            }

        sealed = await asyncio.to_thread(seal)
        await self._database.call(lambda db: stored.update(db, browse_id, sealed))

    async def forget(self, browse_id: str) -> None:
        await self._database.call(
            lambda db: stored.update(db, browse_id, {"sealed_steps": None, "sealed_har": None})
        )

    async def load(self, browse_id: str) -> Transcript | None:
        """None when it is no longer kept, or when its browse died before saving."""
        sealed = await self._database.call(lambda db: stored.sealed_transcript(db, browse_id))
        if sealed is None:
            return None

        def unseal(blobs: tuple[bytes, bytes]) -> Transcript:
            steps, har = (
                zlib.decompress(self._cipher.open(blob, f"{part} of browse {browse_id}"))
                for part, blob in zip(("steps", "har"), blobs, strict=True)
            )
            return Transcript(json.loads(steps), har)

        return await asyncio.to_thread(unseal, sealed)
