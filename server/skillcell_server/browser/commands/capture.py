"""A page as an image, a PDF or an archive, saved among the caller's files."""

import asyncio
import base64
import re
from functools import partial
from typing import Any, Literal

from playwright.async_api import FloatRect, Locator, Page

from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.engine.page_scripts import SCRIPT_TIMEOUT_MS, ask
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.frames import foreign_url
from skillcell_server.policy.site_rules import may_read_part
from skillcell_server.secrets.mhtml import cleaned_archive
from skillcell_server.secrets.redaction import Redactor

_IMAGE_PATH = re.compile(r".*\.(png|jpe?g|webp)|(?!//)[^=\[]*/[^=\[]*", re.IGNORECASE | re.DOTALL)
_PAGE_NUMBERS = (
    '<div style="width: 100%; font-size: 9px; text-align: center">'
    '<span class="pageNumber"></span> / <span class="totalPages"></span></div>'
)
_SIDES = ("top", "right", "bottom", "left")


def kilobytes(size: int) -> str:
    return f"{round(size / 1024)}KB"


def data_url(content_type: str, data: bytes) -> str:
    return f"data:{content_type};base64,{base64.b64encode(data).decode()}"


def _image_type(path: str) -> Literal["png", "jpeg", "webp"]:
    ending = path.lower().rpartition(".")[2]
    return "jpeg" if ending in ("jpg", "jpeg") else "webp" if ending == "webp" else "png"


async def page_image(
    call: Call, path: str, element: Locator | None = None, clip: FloatRect | None = None, whole: bool = True
) -> bytes:
    kind, page = _image_type(path), call.tab.page
    async with call.state.secrets.hidden(page):
        if call.state.overrides.scale != 1:
            return await _scaled_image(call, kind, element, clip, whole)
        if element:
            return await element.screenshot(type=kind, caret="initial", timeout=SCRIPT_TIMEOUT_MS)
        return await page.screenshot(
            type=kind, clip=clip, full_page=whole, caret="initial", timeout=SCRIPT_TIMEOUT_MS
        )


async def _scaled_image(
    call: Call, kind: str, element: Locator | None, clip: FloatRect | None, whole: bool
) -> bytes:
    """Playwright fixes a context's scale when it makes it, and ours wait ready-made in a pool."""
    box = await element.bounding_box() if element else None
    devtools = await call.tab.devtools()
    metrics = await devtools.send("Page.getLayoutMetrics")
    view = metrics["cssVisualViewport"]
    if box:
        clip = {**box, "x": box["x"] + view["pageX"], "y": box["y"] + view["pageY"]}
    visible = {
        "x": view["pageX"],
        "y": view["pageY"],
        "width": view["clientWidth"],
        "height": view["clientHeight"],
    }
    area = {
        **(clip or (metrics["cssContentSize"] if whole else visible)),
        "scale": call.state.overrides.scale,
    }
    shot = await devtools.send(
        "Page.captureScreenshot", {"format": kind, "clip": area, "captureBeyondViewport": whole}
    )
    return base64.b64decode(shot["data"])


async def screenshot(call: Call) -> str:
    args = call.args
    selector, path = args.get("SELECTOR"), args.get("PATH")
    if path is None and selector and ("--selector" in args or _IMAGE_PATH.fullmatch(selector)):
        selector, path = None, selector
    if sum([selector is not None, "--selector" in args, "--clip" in args, "--viewport" in args]) > 1:
        raise args.misuse("give at most one of a selector, --clip and --viewport")
    selector, path = selector or args.get("--selector"), path or "screenshot.png"
    element, clip, kind = None, None, ""
    if selector:
        element, kind = await call.element(selector), " (element)"
        if not await element.is_visible():
            raise failed(f"{selector} is not visible", "`wait` for it first")
    elif "--clip" in args:
        if not re.fullmatch(r"[0-9]{1,6},[0-9]{1,6},[1-9][0-9]{0,4},[1-9][0-9]{0,4}", args["--clip"]):
            raise args.misuse("--clip takes four whole numbers, such as 0,0,400,300")
        x, y, width, height = map(int, args["--clip"].split(","))
        clip, kind = FloatRect(x=x, y=y, width=width, height=height), f" (clip {args['--clip']})"
    elif "--viewport" in args:
        kind = " (viewport)"
    image = await page_image(call, path, element, clip, whole="--viewport" not in args)
    if "--base64" in args:
        return data_url(f"image/{_image_type(path)}", image)
    return f"Screenshot saved{kind}: {await call.save(path, image)}"


async def _would_print_secret(page: Page, redactor: Redactor) -> bool:
    """A PDF keeps the title among its properties and each link's URL, and a header may print the page's."""
    links = [url for _, url in await ask(page.main_frame, "links")]
    texts = [page.url, await page.title(), await ask(page.main_frame, "text"), *links]
    return await asyncio.to_thread(redactor.finds, "\n".join(texts))


async def pdf(call: Call) -> str:
    args = call.args
    if "--format" in args and ("--width" in args or "--height" in args):
        raise args.misuse("give --format, or --width and --height")
    redactor, page = call.state.redactor, call.tab.page
    tagged = "--tagged" in args or "--outline" in args
    if redactor and (
        await _would_print_secret(page, redactor)
        or await call.state.secrets.is_kept_in_pdf(page, tagged=tagged)
    ):
        raise failed(
            "The page shows a secret or a password, which a PDF would keep", "use `text`, which redacts it"
        )
    header = args.get("--header-template")
    footer = args.get("--footer-template") or (_PAGE_NUMBERS if "--page-numbers" in args else None)
    margin: Any = {side: args.get(f"--margin-{side}") or args.get("--margins") or "0" for side in _SIDES}
    async with call.state.secrets.hidden(page):
        document = await page.pdf(
            format=None if "--width" in args or "--height" in args else args.get("--format") or "letter",
            width=args.get("--width"),
            height=args.get("--height"),
            margin=margin,
            display_header_footer=bool(header or footer),
            header_template=header or "<span></span>",
            footer_template=footer or "<span></span>",
            landscape="--landscape" in args,
            print_background="--print-background" in args,
            prefer_css_page_size="--prefer-css-page-size" in args,
            tagged=tagged,
            outline="--outline" in args,
        )
    return f"PDF saved: {await call.save(args.get('PATH') or 'page.pdf', document)}"


async def archive(call: Call) -> str:
    tab = call.tab
    captured = await (await tab.devtools()).send("Page.captureSnapshot", {"format": "mhtml"})
    has_foreign = any(foreign_url(frame, tab.sites) for frame in tab.page.frames)
    may_read = partial(may_read_part, sites=tab.sites, has_foreign_frames=has_foreign)
    data = await asyncio.to_thread(cleaned_archive, captured["data"], may_read, call.state.redactor)
    path = await call.save(call.args.get("PATH") or "page.mhtml", data)
    return f"Archive saved: {path} ({kilobytes(len(data))}, MHTML)"
