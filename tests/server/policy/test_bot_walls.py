"""Which answers are bot walls. The pages are made for the purpose, around each service's known signs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell_server.policy.bot_walls import LARGEST_WALL, wall_in

ARTICLE = "<p>" + "A word on captchas and who sells them. " * 80
PX = '<div id="px-captcha"></div><p>Press &amp; Hold'
DATADOME = '<script data-cfasync="false" src="https://ct.captcha-delivery.com/c.js"></script>'
AKAMAI = "<H1>Access Denied</H1>Reference&#32;&#35;{}&#46;5ca3&#46;17"
BARE = '<meta name=robots content="noindex,nofollow">\n<script src="/_Incapsula_Resource?SW=50">\n</script>'

WALLS = [
    ("Cloudflare", 403, {"cf-mitigated": "challenge"}, ""),
    ("Cloudflare", 503, {}, "<title>Just a moment...</title>"),
    ("Cloudflare", 200, {}, "<script>(function(){window._cf_chl_opt={cType: 'managed'}})()</script>"),
    ("Cloudflare", 403, {}, '<h1 data-translate="block_headline">Sorry, you have been blocked</h1>'),
    ("AWS WAF", 202, {"x-amzn-waf-action": "challenge"}, ""),
    ("AWS WAF", 405, {"x-amzn-waf-action": "captcha"}, ""),
    ("AWS WAF", 202, {}, "<script type=text/javascript>\nwindow.gokuProps = {key: 1}</script>"),
    ("DataDome", 403, {"x-datadome": "protected"}, DATADOME),
    ("DataDome", 403, {}, "<script>var dd={'host':'geo.captcha-delivery.com'}</script>"),
    ("DataDome", 403, {}, '{"url":"https://geo.captcha-delivery.com/captcha/?initialCid=1"}'),
    ("PerimeterX", 200, {}, PX),
    ("PerimeterX", 403, {}, '{"appId": "PXab12", "blockScript": "/ab12/captcha/captcha.js"}'),
    ("Akamai", 403, {"server": "AkamaiGHost"}, AKAMAI.format(18)),
    ("Akamai", 403, {}, "<h1>Access Denied</h1>Reference #18.5ca3.17"),
    ("Akamai", 200, {}, "<div id=sec-if-cpt-container role=main></div>"),
    ("Imperva", 200, {}, '<iframe id="main-iframe" src="/_Incapsula_Resource?CWUDNSAI=9"></iframe>'),
    ("Imperva", 200, {}, f"<head>{BARE}\n<body>\n</body>"),
    ("Imperva", 200, {}, f"<head>{BARE}\n</head><body></body>"),
    ("Imperva", 200, {}, "<noscript>\n<title>Pardon Our Interruption</title></noscript>"),
    ("Akamai", 200, {}, "<script>asking.open('POST', '/_sec/verify?provider=interstitial')</script>"),
    ("Akamai", 200, {}, '<script src="/_sec/cp_challenge/sec-cpt-int-4-3.js"></script>'),
    ("Fastly", 200, {}, '<link href="/_fs-ch-1Ab/assets/styles.css" rel=stylesheet>'),
    ("Sucuri", 200, {}, "<script>var s={},sucuri_cloudproxy_js='';</script>"),
    ("SiteGround", 202, {"sg-captcha": "challenge"}, ""),
    ("SiteGround", 202, {}, '<meta http-equiv=refresh content="0;/.well-known/sgcaptcha/?r=%2F">'),
    ("Kasada", 429, {"x-kpsdk-ct": "0a"}, ""),
    ("Vercel", 429, {"x-vercel-mitigated": "challenge"}, ""),
    ("Anubis", 200, {}, '<script id="anubis_challenge" type="application/json">{}</script>'),
]
ORDINARY = [
    (200, {}, '<h1>Orders</h1><script src="/_sec/cp_challenge/sec-4-4.js"></script><div id=sec-overlay>'),
    (200, {}, f"<head>{BARE}</head><body><div id=app></div></body>"),
    (200, {}, '<h1>Shoes</h1><script src="/_fs-ch-1Ab/challenge.js"></script>'),
    (200, {}, "<title>Pardon our interruption</title>The shop is being repainted"),
    (403, {"server": "cloudflare", "cf-ray": "1"}, "<h1>Forbidden</h1>"),
    (522, {"server": "cloudflare"}, '<div id="cf-error-details"><h1>Connection timed out</h1></div>'),
    (200, {}, '<div id=app></div><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'),
    (200, {}, '<div id=app></div><script src="/_Incapsula_Resource?SWJIYLWA=71"></script>'),
    (200, {"x-datadome": "protected"}, '<script src="https://js.datadome.co/tags.js"></script>'),
    (404, {}, "<script>window._pxAppId = 'PXab12'</script><h1>No such page</h1>"),
    (200, {"x-kpsdk-ct": "0a"}, "<h1>Shoes</h1>"),
    (400, {"server": "AkamaiGHost"}, AKAMAI.format(9)),
    (200, {}, "<title>Just a moment...</title><p>Your file is being made"),
    (200, {}, '<form><div class="cf-turnstile"></div><div class="g-recaptcha"></div></form>'),
    (200, {}, f"<form><input name=email>{PX}</form>"),
    (200, {}, ARTICLE + PX + DATADOME),
    (200, {}, f"<pre>{(PX + DATADOME).replace('<', '&lt;')}</pre> Incapsula incident ID, cf-mitigated"),
    (200, {}, f"<textarea>{DATADOME}</textarea><!-- {PX} -->"),
    (200, {"content-type": "text/plain"}, DATADOME),
    (200, {}, '{"url":"https://geo.captcha-delivery.com/captcha/"}'),
]


def test_each_wall_is_named():
    found = [wall_in(status, headers, body.encode()) for _, status, headers, body in WALLS]
    assert [wall and wall.vendor for wall in found] == [row[0] for row in WALLS]


def test_a_page_that_embeds_a_captcha_or_talks_about_one_is_no_wall():
    assert [row for row in ORDINARY if wall_in(*row)] == []


@pytest.mark.parametrize("piece", ["<script>", "<a ", "<!--", "<script src=", "<input ", "<textarea>"])
def test_the_largest_page_of_half_tags_is_got_through(piece):
    assert wall_in(403, {}, (piece * LARGEST_WALL)[:LARGEST_WALL]) is None


@settings(max_examples=50)
@given(st.text().map(lambda text: text.replace("<", "&lt;")), st.sampled_from(WALLS))
def test_no_words_make_a_page_that_loaded_a_wall(words, wall):
    assert wall_in(200, {}, f"<p>{words}{wall[3].replace('<', '&lt;')}") is None
