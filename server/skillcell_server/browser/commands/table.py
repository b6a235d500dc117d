"""The one table of browser commands. It drives dispatch, scopes, the audit log and docs/commands.md."""

import difflib
from collections.abc import Callable

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands import (
    acting,
    admin,
    asserting,
    capture,
    choosing,
    configuring,
    downloads,
    expecting,
    fetching,
    handing_off,
    lists,
    logs,
    navigation,
    pointer,
    reading,
    snapshot,
)
from skillcell_server.browser.commands.row import (
    Acts,
    Composes,
    Configures,
    HandsOff,
    Navigates,
    Reads,
    Row,
    RunsScript,
    Sends,
    Trait,
)
from skillcell_server.policy.scopes import Scope

_READ, _WRITE, _ADMIN = Scope.READ, Scope.WRITE, Scope.ADMIN
_LOOK = Trait.LOOKS_ONLY | Trait.QUOTES_PAGE
_CONTENT = _LOOK | Trait.ENVELOPE

# fmt: off
TABLE = (
    Row(_READ, "goto URL", Navigates(navigation.goto),
        "Opens a page and waits for its DOM, 15 s at most. An HTTP error is a success: `Navigated to "
        "URL (404)`. After a redirect: `Navigated to URL → now at URL (200)`. See "
        "[HTTP authentication](#http-authentication)"),
    Row(_READ, "back", Navigates(navigation.back),
        "`Back → URL`"),
    Row(_READ, "forward", Navigates(navigation.forward),
        "`Forward → URL`"),
    Row(_READ, "reload", Navigates(navigation.reload, resends_form=True),
        "`Reloaded URL`. Sending a form again needs approval"),
    Row(_READ, "wait [SELECTOR] [MS] [--load] [--domcontentloaded] [--networkidle] [--timers]",
        Reads(navigation.wait),
        "Waits for a visible match or a load state, 15 s unless told: `Element S appeared`. "
        "`--timers MS` waits until the page's timers of up to MS have fired"),
    Row(_READ, "scroll [SELECTOR] [--times N] [--wait MS]", Navigates(navigation.scroll),
        "Scrolls the page, or else its largest pane, to the bottom; or to an element and to its bottom. "
        "`--times` repeats, a second apart unless told"),
    Row(_READ, "viewport [WxH] [--scale N]", Configures(configuring.viewport),
        "Sets every tab's size. `--scale`, from 1 to 3, multiplies the pixels of screenshots"),
    Row(_READ, "url", Reads(navigation.url),
        "The tab's URL", Trait.LOOKS_ONLY),
    Row(_READ, "status", Reads(navigation.status),
        "The URL and the number of tabs", Trait.LOOKS_ONLY),
    Row(_READ, "tabs", Reads(navigation.tabs),
        "Tabs and pop-ups: `→ [2] Title — URL`, with the arrow on the active one", _LOOK | Trait.ALL_TABS),
    Row(_READ, "newtab [URL]", Navigates(navigation.new_tab),
        'Opens a tab and makes it active: `{"tabId": 2}`', Trait.JSON | Trait.NO_ERROR_PAGE),
    Row(_READ, "tab ID", Navigates(navigation.switch_tab),
        "Makes a tab or a pop-up the active one"),
    Row(_READ, "closetab [ID]", Navigates(navigation.close_tab),
        "Closes a tab, by default the active one"),
    Row(_READ, "frame [SELECTOR] [--name NAME] [--url PART] [--with SELECTOR...] [--timeout MS]",
        Navigates(navigation.frame),
        "Sends the commands that follow to an iframe of the run's sites. `frame main` returns. `--with` "
        "waits for the one frame that has a match; with `--timeout 0` and no match, it is the main frame"),

    Row(_READ, "text [SELECTOR]", Reads(reading.text),
        "The visible text: a line for each block, and a tab between table cells", _CONTENT),
    Row(_READ, "html [SELECTOR] [--shadow]", Reads(reading.html),
        "The document, or the inner HTML of one element. `--shadow` puts the content of open shadow roots "
        "in place", _CONTENT, has_no_flags=lambda words: "--shadow" not in words),
    Row(_READ, "extract ROW_SELECTOR FIELD=SELECTOR... [--next SELECTOR] [--max-pages N] [--scroll] "
        "[--visible] [--any-status] [--quiet]", Composes(lists.extract),
        '`{"items": […], "count": N}`: an item for each row; see [extract](#extract)', _CONTENT,
        has_no_flags=lists.has_only_fields),
    Row(_READ, "details FIELD NAME=SELECTOR... [--any-status] [--quiet]", Composes(lists.details),
        "Opens the URL in that field of each row of the last `extract`, and adds fields from that page; "
        "see [details](#details)", _CONTENT),
    Row(_READ, "json [--any-status]", Reads(lists.json_document),
        "The JSON document that the tab shows, exactly as the site sent it", _CONTENT),
    Row(_READ, "snapshot [-i|--interactive] [-c|--compact] [-C|--cursor-interactive] [-d|--depth DEPTH] "
        "[-s|--selector SELECTOR] [-D|--diff] [-a|--annotate] [-H|--heatmap JSON] [-o|--output PATH] "
        "[--find TEXT] [--frames]",
        Reads(snapshot.snapshot),
        "The page as a tree with refs; see [snapshot](#snapshot)", _CONTENT),
    Row(_READ, "accessibility", Reads(reading.accessibility),
        "The ARIA tree as YAML", _CONTENT),
    Row(_READ, "links", Reads(reading.links),
        "Lines of `Text → URL`", _CONTENT),
    Row(_READ, "forms", Reads(reading.forms),
        "Forms and their fields as JSON, with passwords and tokens redacted", _CONTENT),
    Row(_READ, "attrs SELECTOR", Reads(reading.attrs),
        "The first match's attributes as JSON, or `Element not found: S`", _CONTENT),
    Row(_READ, "media [SELECTOR] [--images] [--videos] [--audio]", Reads(reading.media),
        "`{images, videos, audio, backgroundImages, total}`", _CONTENT),
    Row(_READ, "data [--jsonld] [--og] [--twitter] [--meta]", Reads(reading.data),
        "`{jsonLd, openGraph, twitterCards, meta}`, or the keys asked for", _CONTENT),
    Row(_READ, "css SELECTOR PROPERTY", Reads(reading.css),
        "The first match's computed value, or `Element not found: S`", _LOOK),
    Row(_READ, "is STATE SELECTOR", Reads(reading.is_in_state),
        "`true` or `false`, for `visible`, `hidden`, `enabled`, `disabled`, `checked`, `editable` or "
        "`focused`", Trait.LOOKS_ONLY),
    Row(_READ, "read PROPERTY [SELECTOR] [--name NAME] [--all]", Reads(asserting.read),
        "As JSON: an element's `text-content`, `inner-text`, `value` or `attribute`, the `count` of matches, "
        "or the page's `title`. `--all` lists the text of every match", _CONTENT),
    Row(_READ, "inspect [SELECTOR] [--all] [--history]", Reads(reading.inspect),
        "An element's size, box, matched rules and computed styles", _LOOK),
    Row(_READ, "perf", Reads(reading.perf),
        "The stages of the page's load, in milliseconds", Trait.LOOKS_ONLY),
    Row(_READ, "console [--errors] [--clear]", Reads(logs.console),
        "The tab's latest 200 console messages", _CONTENT),
    Row(_READ, "dialog [--clear]", Reads(logs.dialog),
        "The latest 200 dialogs, and how each was answered", _CONTENT),
    Row(_READ, "network [--clear] [--blocked] [--capture] [stop] [--filter REGEX] [--bodies] [--export PATH]",
        Reads(logs.network),
        "The tab's latest 100 requests. `--capture` keeps the bodies that the run's sites answer with, "
        "if the filter (RE2) is found in the URL; `--bodies` lists them and `--export` saves them"
        " as JSON lines. `--blocked` gives, as JSON, the tab's requests for scripts and data that failed "
        "because [a script](guard.md#scripts) had cut it off from their hosts", _LOOK),

    Row(_READ,
        "screenshot [SELECTOR] [PATH] [--viewport] [--selector SELECTOR] [--clip X,Y,W,H] [--base64]",
        Reads(capture.screenshot),
        "The whole page unless told: `Screenshot saved: PATH`, or a `data:` URL",
        Trait.LOOKS_ONLY | Trait.DATA_URL),
    Row(_READ, "pdf [PATH] [--format NAME] [--width SIZE] [--height SIZE] [--landscape] [--margins SIZE] "
        "[--margin-top SIZE] [--margin-right SIZE] [--margin-bottom SIZE] [--margin-left SIZE] "
        "[--header-template HTML] [--footer-template HTML] [--page-numbers] [--print-background] "
        "[--prefer-css-page-size] [--tagged] [--outline]", Reads(capture.pdf),
        "`PDF saved: PATH`"),
    Row(_READ, "archive [PATH]", Reads(capture.archive),
        "Saves the page as MHTML, without frames from other sites"),
    Row(_READ, "download URL|SELECTOR [PATH] [--base64] [--navigate]", Reads(downloads.download),
        "Fetches up to 100 MiB from the run's sites, with their cookies: `Downloaded: PATH (2KB, "
        "text/csv)`. `--navigate` changes nothing", Trait.DATA_URL | Trait.NO_ERROR_PAGE,
        without_browser=downloads.download_url),
    Row(_READ, "fetch URL [--method METHOD] [--header NAME:VALUE...] [--body TEXT]", Sends(fetching.fetch),
        "HTTP with the session's cookies: `{status, url, headers, body}`. A write needs `access: write`, and "
        "is [judged](guard.md#fetch) in every session",
        Trait.ENVELOPE | Trait.QUOTES_PAGE | Trait.ALL_TABS | Trait.NO_ERROR_PAGE,
        typed=("--header", "--body")),
    Row(_READ, "save-download [PATH] [--poll]", Reads(downloads.save_download),
        "Saves the next download that the page started, as after a `click` on Export. It waits 15 s for "
        "one to begin, and replies as `download` does. `--poll` does not wait, and replies `null` or "
        "`{path, name, url, tabId}`", has_no_flags=lambda words: "--poll" not in words),
    Row(_READ, "scrape KIND [--selector SELECTOR] [--dir PATH] [--limit N]", Reads(downloads.scrape),
        "Downloads the page's `images`, `videos` or `media`: 50 unless told, 200 at most",
        Trait.QUOTES_PAGE),
    Row(_READ, "expect CHECK [SELECTOR] [--value JSON] [--name NAME] [--not] [--ignore-case] [--inner-text] "
        "[--timeout MS]", Reads(asserting.expect),
        "Waits until one of Playwright's assertions holds, 5 s unless told, or fails; see [expect](#expect)",
        _LOOK, typed=("--value",)),
    Row(_READ, "expect-page PATTERN [--status N] [--moved] [--signed-in] [--shows SELECTOR] "
        "[--gone SELECTOR] [--says WORDS] [--despite TEXT...] [--timeout MS]", Reads(expecting.expect_page),
        "Waits until the tab shows that page, or fails; see [checks](skillify.md#checks). Replies with "
        "what stood at each `*`", _LOOK, without_browser=expecting.expect_fetched_page),
    Row(_READ, "expect-write RULE [--status N] [--redirect PATTERN] [--field NAME=TEXT...] [--text TEXT...] "
        "[--answer KEY=JSON...] [--any-answer] [--sign-in] [--timeout MS]", Reads(expecting.expect_write),
        "Waits until the latest action has sent that write and the site has accepted it, or fails",
        _LOOK, typed=("--field", "--text")),
    Row(_READ, "expect-rows [--field NAME...] [--column NAME=HEADING...] [--or-empty SELECTOR...] [--whole]",
        Reads(expecting.expect_rows),
        "Fails if the last `extract` read a wrong page or column, or with `--whole` only part of a list",
        _LOOK),
    Row(_READ, "expect-reply PATTERN [--status N] [--json] [--any-answer]", Reads(expecting.expect_reply),
        "The body of the last `fetch`, if it came from that address and is no error",
        _CONTENT | Trait.ALL_TABS, without_browser=expecting.expect_reply),
    Row(_READ, "dialog-dismiss", Configures(configuring.dismiss_dialogs),
        "Dismisses dialogs from now on, asking nobody"),
    Row(_READ, "handoff [MESSAGE...]", HandsOff(handing_off.handoff),
        "Waits while a person finishes a step, such as a captcha, in the live view: `Resumed at URL`. See "
        "[Handoff](handoff.md)"),

    Row(_WRITE, "click SELECTOR [--button NAME] [--count N] [--hold KEY...] [--at X,Y]", Acts(pointer.click),
        "`Clicked S → now at URL`. On an option, it selects it. The button is `left`, `right` or `middle`. "
        "`--hold` is `Shift`, `Control`, `Alt` or `Meta`, and `--at` counts from the top left corner",
        has_no_flags=lambda words: len(words) == 1),
    Row(_WRITE, "dblclick SELECTOR", Acts(pointer.double_click),
        "`Double-clicked S → now at URL`"),
    Row(_WRITE, "drag FROM TO", Acts(pointer.drag),
        "Drags one element to the middle of another: `Dragged FROM to TO`"),
    Row(_WRITE, "check SELECTOR", Acts(choosing.check),
        "Ticks a checkbox, radio button or switch, unless it is ticked: `Checked S`"),
    Row(_WRITE, "uncheck SELECTOR", Acts(choosing.uncheck),
        "Clears a checkbox or switch, unless it is clear: `Unchecked S`"),
    Row(_WRITE, "fill SELECTOR TEXT...", Acts(acting.fill),
        "Replaces a field's value. `{{secret:NAME}}` types a [secret](secrets.md)", typed=("TEXT",)),
    Row(_WRITE, "select SELECTOR VALUE... [--all]", Acts(choosing.select),
        "Chooses an option by value, or else by label. With `--all`, each word is an option of a multiple "
        "select, and exactly those are chosen", typed=("VALUE",),
        has_no_flags=lambda words: "--all" not in words or len(words) < 3),
    Row(_WRITE, "hover SELECTOR", Acts(pointer.hover),
        "Moves the pointer onto an element"),
    Row(_WRITE, "focus SELECTOR [--rewind]", Acts(acting.focus),
        "Gives an element the focus, for `press` or `type`. With `--rewind`, a field that lacked it gets the "
        "caret at its start"),
    Row(_WRITE, "type TEXT...", Acts(acting.type_text),
        "Types key by key where the focus is. A newline is Enter, and a tab is Tab", typed=("TEXT",)),
    Row(_WRITE, "press KEY", Acts(acting.press),
        "Presses one key, such as `Enter`, `a` or `Shift+Tab`", typed=("KEY",)),
    Row(_WRITE, "upload SELECTOR PATH...", Acts(acting.upload),
        "Gives files to a file input, or to the file chooser that a button opens, under 50 MiB in all"),
    Row(_WRITE, "dialog-accept [TEXT...]", Configures(configuring.accept_dialogs),
        "Accepts dialogs from now on, answering a prompt with the text. `confirm()` still needs "
        "approval", typed=("TEXT",)),

    Row(Scope.SCRIPT, "js SCRIPT...", RunsScript(admin.js),
        "Runs JavaScript in the page, `await` included. An object comes back as JSON", Trait.QUOTES_PAGE,
        typed=("SCRIPT",)),
    Row(Scope.SCRIPT, "eval PATH", RunsScript(admin.eval_file),
        "Like `js`, from a file", Trait.QUOTES_PAGE),
    Row(_ADMIN, "cookies", Reads(admin.cookies),
        "The cookies of the run's sites, as JSON", _LOOK),
    Row(_ADMIN, "cookie NAME=VALUE", Acts(admin.cookie),
        "Sets a cookie for the current page's host", typed=("NAME=VALUE",)),
    Row(_ADMIN, "storage [set] [KEY] [VALUE...]", Reads(admin.storage),
        "Local and session storage as JSON, or sets a key of local storage", Trait.QUOTES_PAGE,
        typed=("VALUE",), with_arguments=Acts(admin.set_storage)),
    Row(_ADMIN, "header NAME:VALUE...", Configures(configuring.header),
        "Adds a header to requests to the run's sites, and to no others", typed=("NAME:VALUE",)),
    Row(_ADMIN, "useragent AGENT...", Configures(configuring.user_agent),
        "Sets every tab's user agent"),
    Row(_ADMIN, "load-html [PATH] [--from-file PATH] [--wait-until STATE]", RunsScript(admin.load_html),
        'Replaces the page with an HTML file, or with `{"html": …}` from a JSON file. Its scripts run '
        "in the current page's origin", aliases=("setcontent", "set-content", "setContent")),
)
# fmt: on

_BY_NAME = {name: row for row in TABLE for name in (row.name, *row.aliases)}
_INSTEAD = {
    "chain": "send several commands to POST /batch",
    "diff": "read both pages with `text`, and compare them in the script",
    "responsive": "use `viewport` and then `screenshot`, once for each size",
    "skill": "one skill cannot run another; copy the code that it needs into its own folder",
    "cookie-import": "ask your user to run `skillcell profile import FILE`, and put `login:` in SKILL.md",
    "cookie-import-browser": "ask your user to run `skillcell login URL`, and put `login:` in SKILL.md",
    "resume": "`handoff` returns by itself, once the person says that they are done",
}


def look_up(name: str, redact: Callable[[str], str] = str) -> Row:
    if row := _BY_NAME.get(name):
        return row
    close = difflib.get_close_matches(name[:40].lower(), _BY_NAME, n=1)
    hint = (
        f"did you mean `{close[0]}`?" if close else "the commands are " + ", ".join(row.name for row in TABLE)
    )
    raise SkillcellError(
        Reason.UNKNOWN_COMMAND, f'Unknown command "{redact(name)[:40]}"', _INSTEAD.get(name, hint)
    )
