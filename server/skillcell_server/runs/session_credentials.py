"""A session's cookies and tokens, which a trace and a failure's screenshot must not show."""

import asyncio
from urllib.parse import unquote

from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.recording.redaction import CREDENTIAL_HEADER
from skillcell_server.secrets.redaction import MAX_LENGTH, Redactor
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.session.session import AnySession

MOST_CREDENTIALS = 2000
_SHORTEST = 8  # Anything shorter, such as a language or `true`, is an ordinary word of the page.
_BROWSER_SECONDS = 5


class SessionCredentials(Redactor):
    def __init__(self, session: AnySession) -> None:
        super().__init__()
        self._session = session

    @property
    def is_full(self) -> bool:
        return len(self) > MOST_CREDENTIALS

    def learn(self, value: str) -> None:
        """In pieces, since the redactor goes by the start of a long value."""
        for start in range(0, len(value), MAX_LENGTH):
            piece = value[start : start + MAX_LENGTH].strip('"')
            if len(piece) >= _SHORTEST and not self.is_full:
                self.add(piece)
                self.add(unquote(piece))  # A page may show a cookie decoded.

    def learn_header(self, name: str, value: str) -> None:
        if CREDENTIAL_HEADER.search(name) and value.strip():
            self.learn(value.split()[-1])  # without `Bearer`

    async def learn_current(self) -> bool:
        """The cookies and added headers of now. False if some are not known, so that no picture is safe."""
        if isinstance(self._session, BrowserSession):
            for name, value in self._session.state.overrides.headers.items():
                self.learn_header(name, value)
        try:
            cookies = await asyncio.wait_for(self._session.guarded.jar.cookies(), _BROWSER_SECONDS)
        except (PlaywrightError, TimeoutError):
            return False
        for cookie in cookies:
            self.learn(cookie["value"])
        return not self.is_full
