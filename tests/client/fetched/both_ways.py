"""The same commands, given to a real browser and to the reader of fetched pages."""

import asyncio
import json

from skillcell.errors import SkillcellError
from skillcell.fetched.reader import PageReader
from tests.support.site import Response

REFUSED = "This needs a browser"


class BothWays:
    def __init__(self, site, browser):
        self.site, self.browser = site, browser

    def page(self, body, content_type="text/html; charset=utf-8", path=None, headers=None):
        path = path or f"/list/{len(self.site.pages)}/page"
        self.site.pages[path] = Response(body, headers={"Content-Type": content_type, **(headers or {})})
        return self.site.url(path)

    async def in_browser(self, *commands):
        """The last command's JSON."""
        return json.loads([await self.browser(*command) for command in commands][-1])

    async def fetched(self, *commands, may_fail=(), **options):
        """The last command's JSON, or the message of the first that fails and is not in `may_fail`."""
        loop = asyncio.get_running_loop()

        def send(name, words):
            try:
                return {"text": asyncio.run_coroutine_threadsafe(self.browser(name, *words), loop).result()}
            except SkillcellError as error:
                return {"error": error.message, "reason": error.reason.name, "hint": "", "status": 500}

        reader = PageReader(send, **options)
        for name, *words in commands:
            answer = await asyncio.to_thread(reader.answer, name, words)
            if "error" in answer and (name, *words) not in may_fail:
                return answer["error"]
        return json.loads(answer["text"])

    async def agree(self, *commands, **options):
        expected = await self.in_browser(*commands)
        got = await self.fetched(*commands, **options)
        assert isinstance(got, dict), got
        assert not [pair for pair in zip(got["items"], expected["items"], strict=True) if pair[0] != pair[1]]
        assert got == expected
        return expected
