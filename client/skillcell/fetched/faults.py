"""How reading a fetched page fails."""

USE_A_BROWSER = "remove `browser: false` from SKILL.md"


class PageFault(Exception):
    """The SDK raises it as a BrowseError."""

    def __init__(self, error: str, hint: str = "", reason: str = "COMMAND_FAILED", status: int = 422) -> None:
        super().__init__(error)
        self.error, self.hint, self.reason, self.status = error, hint, reason, status


class Unreadable(PageFault):
    """A browser might give another result."""

    def __init__(self, why: str, other_way: str = "") -> None:
        super().__init__(
            f"This needs a browser: {why}", "; or ".join(filter(None, (other_way, USE_A_BROWSER)))
        )


def misuse(cause: str) -> PageFault:
    return PageFault(cause, reason="BAD_USAGE", status=400)


def shown(url: str) -> str:
    """A query may hold what does not belong in a log."""
    return url.partition("#")[0].partition("?")[0][:200]
