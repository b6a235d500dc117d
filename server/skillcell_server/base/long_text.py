"""Encoding long text in steps, since one call would hold the interpreter even in a thread."""

import asyncio
import io
from collections.abc import Iterable, Iterator

_STEP = 256 * 1024


async def utf8(*parts: str) -> bytes:
    """Half of a surrogate pair becomes a question mark."""
    if sum(map(len, parts)) <= _STEP:
        return "".join(parts).encode(errors="replace")
    return await asyncio.to_thread(joined, (step.encode(errors="replace") for step in _steps(parts)))


async def utf8_size(text: str) -> int:
    if text.isascii() or len(text) <= _STEP:
        return len(text if text.isascii() else text.encode(errors="replace"))
    return await asyncio.to_thread(sum, (len(step.encode(errors="replace")) for step in _steps([text])))


async def encodable(text: str) -> str:
    """A plain string, with a question mark for half of a surrogate pair."""
    if text.isascii() or (len(text) > _STEP and await asyncio.to_thread(_can_be_encoded, text)):
        return str(text)
    return (await utf8(text)).decode()


def joined(pieces: Iterable[bytes]) -> bytes:
    """Unlike `bytes.join`, it does not hold all the pieces beside the result."""
    whole = io.BytesIO()
    whole.writelines(pieces)
    return whole.getvalue()


def _can_be_encoded(text: str) -> bool:
    try:
        for step in _steps([text]):
            step.encode()
    except UnicodeEncodeError:
        return False
    return True


def _steps(parts: Iterable[str]) -> Iterator[str]:
    return (part[at : at + _STEP] for part in parts for at in range(0, len(part), _STEP))
