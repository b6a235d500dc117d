"""What the page must say after a write, where a refusal could land in the same place. Pure."""

import re
from collections.abc import Collection, Sequence

from skillcell_server.browser.outcomes.news import AND, NEW, NO_ALERT, NOTHING_NEW, PageNews
from skillcell_server.browser.outcomes.wording import TYPED, has_fixed_words, has_wording, wording_of


def expected_words(
    news: PageNews, typed: Collection[str], data: Collection[str], output: Sequence[str], *, is_told: bool
) -> str:
    """For `says`. `is_told` if the answer or the landing already differs from a refusal's, as a rule.

    `output` has the values that the skill goes on to read from this page.
    """

    def wordings(lines: Sequence[str]) -> list[str]:
        found = ((line, wording_of(line, typed, data)) for line in lines)
        return [wording for line, wording in found if has_wording(line, wording, typed)]

    def is_read(line: str) -> bool:
        return any(line in value or (len(value) > 1 and value in line) for value in output)

    # The write only asked for something, as a search does, and the page shows the answer.
    if any(map(is_read, (*news.alerts, *news.messages, *([] if news.echoes else news.rows)))):
        return ""
    if news.alerts:
        return next((NEW + one for one in wordings(news.alerts) if has_fixed_words(one)), "")
    if is_told:
        return NO_ALERT
    echoes = sorted((one for one in wordings(news.echoes) if TYPED in one), key=len)[:1]
    messages = [one for one in wordings(news.messages) if has_fixed_words(one)]
    if echoes and (len(messages) > 1 or news.is_redrawn or re.search(r"[#*]", "".join(messages))):
        messages = []  # They describe the new record.
    if wanted := [*messages[:1], *echoes]:
        return NEW + AND.join(wanted)
    return NO_ALERT if news.is_redrawn or news.messages else NOTHING_NEW
