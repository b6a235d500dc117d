"""Fetching files with the session's cookies, under the same rules as its pages."""

import base64
import mimetypes
import posixpath
import re
from contextlib import suppress
from urllib.parse import unquote, urljoin, urlsplit

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call, as_json
from skillcell_server.browser.commands.capture import data_url, kilobytes
from skillcell_server.browser.commands.http_call import HttpCall
from skillcell_server.browser.engine.downloads import DOWNLOAD_SECONDS, MAX_DOWNLOAD_BYTES
from skillcell_server.browser.engine.page_scripts import ask, script
from skillcell_server.browser.page.failures import failed
from skillcell_server.policy.site_rules import checked_url
from skillcell_server.policy.url_credentials import split_credentials

_START_SECONDS = 15
_URL = re.compile(r"\w+://|(blob|data|file|about|javascript):|/[^/]", re.IGNORECASE)
_SCRAPED = {"images": ["images"], "videos": ["videos"], "media": ["images", "videos", "audio"]}
_STEMS = {"images": "image", "videos": "video", "audio": "audio"}


def _referer(page_url: str, url: str) -> dict[str, str]:
    """As in a browser: whole to the page's origin, only the origin to others, and none from https to http."""
    page, target = urlsplit(split_credentials(page_url)[0]), urlsplit(split_credentials(url)[0])
    if page.scheme not in ("http", target.scheme):
        return {}
    shown = page if page[:2] == target[:2] else page._replace(path="/", query="")
    return {"referer": shown._replace(fragment="").geturl()}


async def _fetch(call: Call, url: str, max_bytes: int) -> tuple[str, bytes]:
    """Returns the media type and the body."""
    if not url.startswith(("blob:", "data:")):
        return await _fetch_url(call, url, max_bytes, call.tab.frame.url)
    call.state.deadline.restart(DOWNLOAD_SECONDS)
    answer = await call.tab.frame.evaluate(script("read_blob"), [url, max_bytes])
    try:
        content_type, body = answer[0], base64.b64decode(answer[1])
    except (ValueError, TypeError, LookupError):
        raise failed("Download failed: the page did not hand over the file") from None
    return await _received(call, content_type, body)


async def _fetch_url(call: HttpCall, url: str, max_bytes: int, page_url: str) -> tuple[str, bytes]:
    guarded = call.state.guarded
    call.state.deadline.restart(DOWNLOAD_SECONDS)
    url = checked_url(url, guarded.sites)
    fetched = await guarded.fetch(url, max_bytes, _referer(page_url, url) | call.session_headers(url))
    if not isinstance(call, Call):  # It has no page whose address would show a lost sign-in.
        call.notes.fetched = url, fetched.url
    if fetched.status >= 400:
        raise failed(f"Download failed: HTTP {fetched.status} {fetched.status_text}".strip())
    return await _received(call, fetched.content_type, fetched.body)


async def _received(call: HttpCall, content_type: object, body: bytes) -> tuple[str, bytes]:
    kind = re.match(r"[\w.+-]+/[\w.+-]+", str(content_type))
    return kind[0].lower() if kind else "application/octet-stream", await call.state.redactor.data_off_loop(
        body
    )


def _extension(content_type: str) -> str:
    return mimetypes.guess_extension(content_type) or ".bin"


async def download(call: Call) -> str:
    url = call.args["URL|SELECTOR"]
    if not _URL.match(url):
        if not (source := await ask(await call.element(url), "mediaSource")):
            raise failed(
                f"{url} has nothing to download",
                "give a URL, a link or media; for a button, `click` it, then `save-download`",
            )
        url = source
    return await _hand_over(call, url, *await _fetch(call, url, _limit(call)))


async def download_url(call: HttpCall) -> str:
    """`download` where there is no page."""
    url = call.args["URL|SELECTOR"]
    if not url.strip().lower().startswith(("http://", "https://")):
        raise call.args.misuse("with `browser: false` there is no page, so give an http or https URL")
    return await _hand_over(call, url, *await _fetch_url(call, url, _limit(call), call.state.url))


def _limit(call: HttpCall) -> int:
    return call.state.options.max_reply_bytes if "--base64" in call.args else MAX_DOWNLOAD_BYTES


async def _hand_over(call: HttpCall, url: str, content_type: str, body: bytes) -> str:
    if "--base64" in call.args:
        return data_url(content_type, body)
    return await _save(call, unquote(posixpath.basename(urlsplit(url).path)), content_type, body)


async def save_download(call: Call) -> str:
    state = call.state
    state.deadline.restart(DOWNLOAD_SECONDS)
    if "--poll" in call.args and not len(state.downloads):
        return as_json(None)
    started, body = await state.downloads.take(_START_SECONDS)
    name, body = started.suggested_filename, await state.redactor.data_off_loop(body)
    if "--poll" in call.args:
        path = await call.save(call.args.get("PATH") or "download", body)
        tab_id = next((tab.id for tab in state.tabs if tab.page is started.page), None)
        return as_json({"path": path, "name": name, "url": started.url, "tabId": tab_id}, own_keys=True)
    content_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return await _save(call, name, content_type, body)


async def _save(call: HttpCall, name: str, content_type: str, body: bytes) -> str:
    """`name` is the site's suggestion."""
    if not re.fullmatch(r"\w[\w .-]{0,100}\.\w{1,8}", name):
        name = "download" + _extension(content_type)
    path = await call.save(call.args.get("PATH") or call.state.redactor.text(name), body)
    return f"Downloaded: {path} ({kilobytes(len(body))}, {content_type})"


async def scrape(call: Call) -> str:
    kinds, limit = _SCRAPED.get(call.args["KIND"]), call.args.number("--limit", 50, 1, 200)
    if not kinds:
        raise call.args.misuse(f"KIND is one of {', '.join(_SCRAPED)}")
    media = await ask(await call.scope(call.args.get("--selector")), "media", kinds)
    stems = {}
    for kind in kinds:
        for item in media[kind]:
            if url := item["currentSrc"] or item["src"] or item.get("dataSrc"):
                with suppress(ValueError):
                    stems[urljoin(call.tab.frame.url, url)] = _STEMS[kind]
    wanted = list(stems.items())[:limit]
    folder = call.args.get("--dir") or "scraped"
    lines, sizes = [], []
    for number, (url, stem) in enumerate(wanted, 1):
        try:
            content_type, body = await _fetch(call, url, MAX_DOWNLOAD_BYTES)
        except SkillcellError as error:
            if error.reason is Reason.BROWSER_UNAVAILABLE:
                raise
            call.state.guarded.take_refusal()
            lines.append(f"  [{number}/{len(wanted)}] FAILED: {error}")
            continue
        name = f"{stem}-{number:03}{_extension(content_type)}"
        folder = posixpath.dirname(await call.save(posixpath.join(folder, name), body))
        sizes.append(len(body))
        lines.append(f"  [{number}/{len(wanted)}] {name} ({kilobytes(len(body))})")
    summary = (
        f"Summary: {len(sizes)} succeeded, {len(wanted) - len(sizes)} failed, {kilobytes(sum(sizes))} total"
    )
    return "\n".join([f"Scraped {len(sizes)} items to {folder.rstrip('/')}/", *lines, "", summary])
