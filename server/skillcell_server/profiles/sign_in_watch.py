"""Notices when a site asks for a sign-in during a run, so that its sign-in page is never taken for data."""

import shlex

from playwright.async_api import Page

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import GuardedContext, PlainContext
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.requester import Requester
from skillcell_server.policy.sign_in import is_on_the_way, is_sign_in_form, is_sign_in_url, same_page
from skillcell_server.policy.sites import shown_url
from skillcell_server.profiles.round_trip import comes_back


class SignInWatch:
    def __init__(self, guarded: GuardedContext | PlainContext, requester: Requester) -> None:
        self.login: str | None = None  # The skill's `login:`. Without one, nothing is watched for.
        self._guarded, self._requester = guarded, requester
        self._asked_for = ""
        self._rested_at: dict[Page, str] = {}
        self._has_left = False  # A tab has been on the way to a sign-in, since a command last looked.

    def arrived(self, url: str) -> None:
        self._has_left |= self._is_away(url)

    def _is_away(self, url: str) -> bool:
        if not (self.login and is_on_the_way(url)) or same_page(url, self.login):
            return False
        return is_sign_in_form(url) or not same_page(url, self._asked_for)

    async def round_trips(self, asked_for: str | None, deadline: Deadline) -> bool:
        """Waits for each tab that is on its way through a sign-in. True if one has been there and back."""
        login, self._asked_for = self.login, asked_for or self._asked_for
        if not login or isinstance(self._guarded, PlainContext):
            return False
        for page in self._guarded.context.pages:
            if not self._is_away(page.url):
                continue
            if self._rested_at.get(page) == page.url:
                self._has_left = False
                continue
            deadline.restart()
            if not await comes_back(page, self._is_away, lambda: deadline.is_paused):
                self._has_left, self._rested_at[page] = False, page.url
                if is_sign_in_form(page.url):
                    raise self._signed_out(page.url, login)
            deadline.restart()
        has_left, self._has_left = self._has_left, False
        return has_left

    def check_page(self, url: str, *, asked_for: str | None, is_read: bool) -> None:
        """Refuse to give a sign-in page as data, unless it is the latest page that a command asked for."""
        login, self._asked_for = self.login, asked_for or self._asked_for
        if not (login and is_read and url.startswith("http")):
            return
        if not any(same_page(url, own) for own in (login, self._asked_for)) and is_sign_in_url(url):
            raise self._signed_out(url, login)

    def _signed_out(self, url: str, login: str) -> SkillcellError:
        slot = self._requester.slot
        command = ["skillcell", "login", login, *([] if slot == "default" else ["--slot", slot])]
        refusal = SkillcellError(
            Reason.SIGN_IN_NEEDED,
            f"The site asked for a sign-in during the run, and showed {shown_url(url)}",
            f"check what was done, then ask your user to run `{shlex.join(command)}`",
        )
        self._requester.turned_down(refusal)
        return refusal
