"""Telling the pages with which well-known services turn automated browsers away.

A sign is a header that only such a page has, or its markup. Words alone are none, since any page may say
them. Nor are the cookies and scripts that these services also put on the pages that they let through.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import shown_url

LARGEST_WALL = 64 * 1024
_MOST_WORDS = {True: 400, False: 120}  # By whether the status is an error.


@dataclass(frozen=True)
class BotWall:
    vendor: str
    is_challenge: bool = True  # Otherwise it is a flat refusal, with nothing for a person to do.

    def error(self, url: str, *, in_page: bool) -> SkillcellError:
        if not self.is_challenge:
            way = "The site refuses this browser or this network. Use its API, or ask its owner for access"
        elif in_page:
            way = "A person can pass it with `handoff`"
        else:
            way = "Open the site with `goto`, where a person can pass it with `handoff`, or use its API"
        return SkillcellError(
            Reason.BOT_WALL,
            f"{shown_url(url)} answered with {self.vendor}'s bot wall, and not with its content",
            f"{way}. skillcell does not evade such walls",
            {"wall": self.vendor},
        )


def _tag(name: str, attribute: str, value: str) -> str:
    return rf"<(?:{name})\s(?:[^<>]{{0,500}}\s)?{attribute}\s*=\s*[\"']?{value}"


def _loads(tags: str, address: str) -> str:
    return _tag(tags, "src", rf"[^\s<>\"']{{0,200}}{address}")


def _has_id(name: str) -> str:
    return _tag(r"\w{1,10}", "id", rf"(?:{name})[\"'\s>]")


def _runs(code: str) -> str:
    return rf"<script[^<>]{{0,500}}>[^<]{{0,2000}}?{code}"


def _titled(words: str) -> str:
    return rf"<title>\s{{0,20}}{words}"


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_BY_HEADER = {
    ("cf-mitigated", "challenge"): BotWall("Cloudflare"),
    ("x-amzn-waf-action", "challenge"): BotWall("AWS WAF"),
    ("x-amzn-waf-action", "captcha"): BotWall("AWS WAF"),
    ("sg-captcha", "challenge"): BotWall("SiteGround"),
    ("x-vercel-mitigated", "challenge"): BotWall("Vercel"),
    ("x-vercel-mitigated", "deny"): BotWall("Vercel", is_challenge=False),
}
_BY_HEADER_OF_ERROR = {"x-dd-b": BotWall("DataDome"), "x-px-blocked": BotWall("PerimeterX")}
# These count whatever the status, since several services send their walls as 200.
_BY_MARKUP = {
    BotWall("Cloudflare"): _any(
        _runs(r"\._cf_chl_opt\s?="), _loads("script", r"/cdn-cgi/challenge-platform/h/\w/orchestrate/")
    ),
    BotWall("Cloudflare", is_challenge=False): _any(_tag("h1", "data-translate", "block_headline")),
    BotWall("DataDome"): _any(_loads("script|iframe", r"\.captcha-delivery\.com/")),
    BotWall("PerimeterX"): _any(_has_id("px-captcha"), _loads("script", r"captcha\.px-(?:cdn|cloud)\.net/")),
    BotWall("Akamai"): _any(
        _has_id("sec-if-cpt-container|sec-cpt-if"),
        _loads("iframe", "/_sec/cp_challenge/"),
        _loads("script", "/_sec/cp_challenge/sec-cpt"),  # Its other files are on ordinary pages too.
        _runs(r"/_sec/verify\?provider=interstitial"),
    ),
    BotWall("AWS WAF"): _any(_runs(r"window\.gokuProps\s?=")),
    BotWall("Imperva"): _any(
        _loads("iframe", r"/_Incapsula_Resource\?"),
        r"<noscript>\s{0,20}" + _titled("Pardon Our Interruption"),
        # Ordinary pages have this script too, but have something else besides.
        r"nofollow[\"'/ ]{0,4}>\s*"
        + _loads("script", r"/_Incapsula_Resource\?")
        + r"[^<>]{0,500}>\s*</script>\s*(?:</head>\s*)?<body>\s*</body>",
    ),
    BotWall("Fastly"): _any(_tag("link", "href", r"/_fs-ch-\w{1,40}/assets/")),
    BotWall("Sucuri"): _any(_runs(r"sucuri_cloudproxy_js\s?=")),
    BotWall("SiteGround"): _any(_tag("meta", "content", r"0;\s?/\.well-known/sgcaptcha/")),
    BotWall("Anubis"): _any(_has_id("anubis_challenge")),
}
_BY_MARKUP_OF_ERROR = {
    BotWall("Cloudflare"): _any(_titled(r"Just a moment(?:\.\.\.|…)\s?<")),
    BotWall("Cloudflare", is_challenge=False): _any(_titled(r"Attention Required! \| Cloudflare")),
    BotWall("DataDome"): _any(_runs(r"geo\.captcha-delivery\.com")),
    BotWall("PerimeterX"): _any(_runs(r"\._pxAppId\s?=[^<]{0,2000}?captcha")),
    # Its other references, such as #9 and #97, are for bad URLs and outages.
    BotWall("Akamai", is_challenge=False): _any(r"Reference(?: |&#32;)(?:#|&#35;)18(?:\.|&#46;)[0-9a-f]"),
    BotWall("Imperva"): _any("Incapsula incident ID"),
}
# What a page's own request for data gets instead.
_BY_JSON_OF_ERROR = {
    BotWall("DataDome"): _any(r'\A\s*\{\s*"url"\s*:\s*"https:[\\/]+\w+\.captcha-delivery\.com'),
    BotWall("PerimeterX"): _any(r'\A(?=[\s\S]*"appId"\s*:\s*"PX)(?=[\s\S]*"blockScript"\s*:)'),
}
_UNSEEN = re.compile(
    r"<(script|style|svg)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*>", re.IGNORECASE | re.DOTALL
)
_QUOTED = re.compile(r"<(textarea|template)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_FIELD = re.compile(r"<input\b(?![^<>]{0,500}type\s?=\s?[\"']?(?:hidden|checkbox|submit))", re.IGNORECASE)


def wall_by_headers(status: int, headers: Mapping[str, str]) -> BotWall | None:
    """The names of `headers` are in lower case."""
    for (name, value), wall in _BY_HEADER.items():
        if headers.get(name, "").strip().lower() == value:
            return wall
    if status == 429 and "x-kpsdk-ct" in headers:  # Its other answers have the header too.
        return BotWall("Kasada")
    return next(
        (wall for name, wall in _BY_HEADER_OF_ERROR.items() if status >= 400 and name in headers), None
    )


def wall_in(status: int, headers: Mapping[str, str], body: str | bytes) -> BotWall | None:
    if (wall := wall_by_headers(status, headers)) or len(body) > LARGEST_WALL:
        return wall
    text, is_error = body if isinstance(body, str) else body.decode(errors="replace"), status >= 400
    if text.lstrip().startswith("{"):
        return _first_match(_BY_JSON_OF_ERROR, text) if is_error else None
    if "html" not in headers.get("content-type", "html").lower():
        return None
    text = _QUOTED.sub("", text)
    # A page with an article or a form of its own only embeds a captcha.
    if len(_UNSEEN.sub(" ", text).split()) > _MOST_WORDS[is_error] or (not is_error and _FIELD.search(text)):
        return None
    return _first_match(_BY_MARKUP, text) or (_first_match(_BY_MARKUP_OF_ERROR, text) if is_error else None)


def _first_match(signs: Mapping[BotWall, re.Pattern[str]], text: str) -> BotWall | None:
    return next((wall for wall, sign in signs.items() if sign.search(text)), None)
