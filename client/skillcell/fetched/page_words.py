"""What a page shows at one moment, and what it has come to say since an earlier one."""

import re
from collections.abc import Collection
from dataclasses import dataclass

# With more new lines than this it is another page, whose words are its content.
_FEW_LINES = 5
_REFUSES = re.compile(
    r"^(error|erro|sorry|oops)\b|\b(is|are) (required|taken|too (long|short))"
    r"|already (exists|(been )?taken|in use)|too many (requests|attempts)"
    r"|\b(could ?n[o'’]t|cannot be|can['’]t be|unable to|must (be|not)|not (allowed|saved|valid|sent))\b"
    r"|\b(not (a valid|permitted|authori[sz]ed)|(has|have|is) expired|insufficient)\b"
    r"|\b(invalid|incorrect|failed|rejected|declined|denied|try again|went wrong"
    r"|inv[aá]lid[oa]|obrigat[oó]rio)\b",
    re.IGNORECASE,
)
_CONFIRMS = re.compile(
    r"\b(success(ful(ly)?)?|saved|created|added|updated|changed|deleted|removed|sent|submitted|published"
    r"|thanks?|received|confirmed|sucesso|salv[oa]|obrigad[oa])\b",
    re.IGNORECASE,
)
# A site may report this as a success.
_DID_NOTHING = re.compile(
    r"(?<![\w.,])(0|no) (\w+ ){1,4}(affected|changed|updated|deleted|removed|added)\b"
    r"|\b(changed|updated|deleted|removed|added) 0 \w",
    re.IGNORECASE,
)
_NEGATES = re.compile(r"\b(not|no|nothing|never|n[aã]o)\b|n['’]t\b", re.IGNORECASE)
_NO_SUCH_PAGE = re.compile(
    r"(error )?(40[134]|410|50[0-4])\b.{0,40}|"
    r"(\w+ ){0,2}(not found|(does not|doesn['’]t) exist|n[aã]o encontrad[oa])\W*"
    r"|(no such|unknown) \w+\W*|access denied\W*|forbidden|(an? )?(\w+ ){0,2}error( occurred)?\W*"
    r"|(\w+\W+){0,4}page\b.{0,30}"
    r"(not found|(does not|doesn['’]t) exist|(can|could) ?(no|n?['’])t be found).{0,30}"
    r"|something went wrong\W*|.{0,30}\b(maintenance|unavailable)\W*",
    re.IGNORECASE,
)
# A real record may be titled "Not found", but hardly "This page does not exist".
_DENIES_ITSELF = re.compile(
    r"(this|that|the requested) (page|topic|article|entry|record|item|document) "
    r"((does not|doesn['’]t) exist( yet| any ?more)?|no longer exists)\W*",
    re.IGNORECASE,
)
NOTHING_FOUND = re.compile(
    r"\b(no (\w+ ){0,2}(results?|match\w*|found)|nothing|not found|nenhum\w*)\b", re.IGNORECASE
)
# These may stand anywhere on a page, so they count only where its data is lacking too.
_NO_SUCH_RECORD = re.compile(
    r"\b(404|not found|(does not|doesn['’]t|no longer) exists?|no longer available|n[aã]o encontrad[oa]"
    r"|(can|could) ?(no|n?['’])t (be found|find))\b",
    re.IGNORECASE,
)
_NO_ROWS = re.compile(r"\bno (such \w+|(matching )?(rows?|records?))\b", re.IGNORECASE)
_NOT_LOADED = re.compile(
    r"\b((could ?n[o'’]t|can ?(no|['’])t|failed to|unable to) (be )?(load|fetch|retrieve|connect)"
    r"|error (loading|fetching)|went wrong|an error (has )?occurred|session (has )?expired"
    r"|too many requests|try again later|temporarily unavailable)|^(loading|carregando)( \w+)?(\.{3}|…)$",
    re.IGNORECASE,
)
# Headings that a search for nothing does not have, though the site's search field may stand above them.
_TURNS_AWAY = re.compile(
    r"((error )?(40[13]|50[0-4])\W*)?(access denied|forbidden|unauthori[sz]ed|(\w+ )?server error|bad gateway"
    r"|gateway time-?out|(service|site|search) (is )?(\w+ly )?unavailable|maintenance( mode)?"
    r"|.{0,30}\b(down for|under|scheduled) maintenance"
    r"|(please |you (must|need to) )?(sign|log)[ -]?[io]n( to .{1,40}| required)?)\W*"
    r"|error (40[13]|50[0-4])\W*",
    re.IGNORECASE,
)
_SHORT_LINE = 120


@dataclass(frozen=True)
class Notice:
    kind: str  # error, success or notice
    text: str
    selector: str
    is_alert: bool = False
    """It is marked as a passing message, and so is not a record's status or a chat's message."""


@dataclass(frozen=True)
class PageView:
    url: str = ""
    status: int = 0
    loading: bool = False
    heading: str = ""
    title: str = ""
    passwords: int = 0
    offers_sign_in: bool = False
    """It has a Sign in link or button, and none to sign out."""
    notices: tuple[Notice, ...] = ()
    lines: tuple[str, ...] = ()

    @property
    def says_it_is_missing(self) -> bool:
        said = self.heading or self.title or next(iter(self.lines), "")
        return self.denies_itself or bool(_NO_SUCH_PAGE.fullmatch(said))

    @property
    def denies_itself(self) -> bool:
        """It may have all of a record's fields, as a wiki's page for a missing topic does."""
        return bool(_DENIES_ITSELF.fullmatch(self.heading))

    def lacks_record(self, values: Collection[object]) -> bool:
        """Whether these values of one record were read from a page that says that there is none."""
        found = [value for value in values if value not in (None, "", [])]
        if len(values) > 1 and len(found) == len(values):
            return self.denies_itself
        lines = (self.heading, self.title, *self.lines)
        is_bare = len(found) <= 1 and all(value == self.heading for value in found)
        return self.says_it_is_missing or (
            is_bare and len(values) > 1 and bool(_short_match(_NO_SUCH_RECORD, lines))
        )

    def loading_problem(self, typed: Collection[str]) -> str:
        """A line by which a page with no rows says that it could not get them."""
        said = self.heading or self.title
        if _TURNS_AWAY.fullmatch(said) and said.casefold() not in map(str.casefold, typed):
            return said
        return _short_match(_NOT_LOADED, [_without(line, typed) for line in self.lines])

    def new_notices(self, before: "PageView") -> list[Notice]:
        return [notice for notice in self.notices if notice not in before.notices]

    def complaints(self, before: "PageView", typed: Collection[str] = ()) -> list[str]:
        """New messages that are marked as errors, or that read as a refusal in words that nobody typed."""
        notices, lines = self.new_notices(before), self._few_new_lines(before)
        worded = [notice.text for notice in notices if notice.kind == "notice"] + lines
        marked = [notice.text for notice in notices if notice.kind == "error"]
        marked += [notice.text for notice in notices if _DID_NOTHING.search(_without(notice.text, typed))]
        praised = " ".join(notice.text for notice in notices if notice.kind == "success")
        refusals = (text for text in worded if _REFUSES.search(_without(text, typed)) and text not in praised)
        return list(dict.fromkeys(marked or refusals))

    def confirmation(self, before: "PageView", typed: Collection[str] = ()) -> str:
        """A word such as "saved" that the page did not have before. The rest of its line may be data."""
        had = " ".join(before.lines).casefold()
        new = [notice.text for notice in self.new_notices(before)] + self._few_new_lines(before)
        for text in new:
            found = _CONFIRMS.search(re.sub(r"[“\"'‘].*[”\"'’]", "", _without(text, typed)))
            if found and found[0].casefold() not in had and self.says(found[0], typed):
                return found[0]
        return ""

    def says(self, words: str, typed: Collection[str] = ()) -> bool:
        """Not in a line that denies it, as "could not be saved" does."""
        wanted = re.compile(rf"(?<!\w){re.escape(' '.join(words.split()))}(?!\w)", re.IGNORECASE)
        return any(
            not _NEGATES.search(_without(line[: found.start()], typed)[-16:])
            for line in self.lines
            if (found := wanted.search(line))
        )

    def summary(self, before: "PageView") -> str:
        """What a person would read first."""
        said = self.complaints(before) or [notice.text for notice in self.new_notices(before)]
        said = said or self._few_new_lines(before) or [self.heading or self.title or " ".join(self.lines[:3])]
        return " | ".join(said[:4])[:400]

    def _few_new_lines(self, before: "PageView") -> list[str]:
        had = set(before.lines)
        new = [line for line in self.lines if line.strip() and line not in had]
        # A tab stands between a table's cells.
        return [line for line in new if "\t" not in line] if len(new) <= _FEW_LINES else []


def says_no_record(error: str) -> bool:
    return bool(_NO_SUCH_RECORD.search(error) or _NO_ROWS.search(error))


def _short_match(words: re.Pattern[str], lines: Collection[str]) -> str:
    return next((line for line in lines if len(line) < _SHORT_LINE and words.search(line.strip())), "")


def _without(text: str, typed: Collection[str]) -> str:
    for line in (line.strip() for one in typed for line in one.splitlines()):
        if len(line) > 2:
            text = "" if len(text) > 20 and text in line else text.replace(line, " ")
    return text
