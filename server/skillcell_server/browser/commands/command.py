"""What goes into a browser session and what comes out."""

from dataclasses import dataclass, field
from typing import Protocol

BEGIN_UNTRUSTED = "═══ BEGIN UNTRUSTED WEB CONTENT ═══"
END_UNTRUSTED = "═══ END UNTRUSTED WEB CONTENT ═══"


@dataclass(frozen=True)
class Command:
    name: str
    args: tuple[str, ...] = ()
    tab_id: int | None = None
    origin: str = field(default="", compare=False)
    """The file and line that sent it, by the script's own word."""


@dataclass(frozen=True)
class Reply:
    text: str
    untrusted: bool = False
    """The wire puts the text in the envelope."""
    quotes_page: bool = False
    """The page chose some of the text. True of more replies than get the envelope."""
    content_type: str = "text/plain; charset=utf-8"

    def wire_parts(self) -> tuple[str, ...]:
        return envelope_parts(self.text) if self.untrusted else (self.text,)


class Files(Protocol):
    """The caller's files. A path in a command never names a file of the server's."""

    async def read(self, path: str) -> bytes: ...

    async def write(self, path: str, data: bytes) -> str:
        """Returns the absolute path."""


def envelope_parts(payload: str) -> tuple[str, ...]:
    """Mark text as a page's. A marker inside it gets a zero-width space, and so closes nothing."""
    inert = payload.replace("UNTRUSTED WEB CONTENT", "UNTRUSTED WEB C\u200bONTENT")
    return f"{BEGIN_UNTRUSTED}\n", inert, f"\n{END_UNTRUSTED}"  # Joined, a long text would be copied.
