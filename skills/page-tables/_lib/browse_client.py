"""The skillcell SDK for Python. Do not edit a skill's copy: `skillcell upgrade` replaces it.

    from _lib.browse_client import args, browse, emit

    browse.goto(args()["url"])
    emit({"title": browse.text("h1")})

Methods return a command's payload, without the envelope that marks page content as untrusted.
A `target` is a selector, or a ref from `snapshot`. A path is a path in the cell.
"""

import _thread
import json
import os
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any

Word = str | int | Path | None

_BEGIN = "═══ BEGIN UNTRUSTED WEB CONTENT ═══\n"
_END = "\n═══ END UNTRUSTED WEB CONTENT ═══"


class BrowseError(Exception):
    """A command failed. `status` is the HTTP status, 0 with no answer; `reason` is a stable code."""

    def __init__(self, command: str, message: str, status: int = 0, reason: str = "", hint: str = "") -> None:
        super().__init__(f"{command}: {message}" + (f" ({hint})" if hint else ""))
        self.command, self.message, self.status, self.reason, self.hint = (
            command,
            message,
            status,
            reason,
            hint,
        )


def args() -> dict[str, str]:
    """The run's `--arg NAME=VALUE` pairs. Of a repeated name, the last counts."""
    pairs = (
        pair.partition("=") for flag, pair in zip(sys.argv, sys.argv[1:], strict=False) if flag == "--arg"
    )
    return {name: value for name, _, value in pairs}


def emit(document: Any) -> None:
    """Print the skill's result. Call it once."""
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, indent=2)
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    sys.stdout.buffer.flush()


def secret(name: str) -> str:
    """The placeholder that `fill` takes for a stored secret. The value never enters the cell."""
    return "{{secret:" + name + "}}"


def input_path(name: str) -> Path:
    """Where a file given with `--input` is."""
    return Path(os.environ.get("SKILLCELL_IN", "."), name)


def input_paths() -> list[Path]:
    """Every file given with `--input`, by name. With none, the script ends with an error."""
    folder = os.environ.get("SKILLCELL_IN")
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file()) if folder else []
    return paths or sys.exit("This skill needs a file: give it with --input FILE")


def output_path(name: str) -> Path:
    """Where to write a file that should come back under `--out`."""
    return Path(os.environ.get("SKILLCELL_OUT", "."), name)


def _unwrap(text: str) -> str:
    body = text.partition("\n")[2] if text.startswith("⚠ CONTENT WARNINGS:") else text
    return body[len(_BEGIN) : -len(_END)] if body.startswith(_BEGIN) and body.endswith(_END) else text


def _fields(fields: Mapping[str, str]) -> list[str]:
    return [f"{name}={selector}" for name, selector in fields.items()]


def _flags(**options: str | int | None) -> list[Word]:
    words: list[Word] = []
    for name, value in options.items():
        if value is not None and value is not False:
            words += ["--" + name.replace("_", "-"), None if value is True else value]
    return words


def _each(flag: str, values: Sequence[str]) -> list[Word]:
    return [word for value in values for word in (flag, value)]


def _origin() -> str:
    """The skill's own line that sends a command, for a failure's report and for traces."""
    skill = __file__.rpartition("_lib/")[0]
    libraries = (f"{skill}_lib/", f"{skill}_vendor/", f"{skill}_adapter/")
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        file = frame.f_code.co_filename
        if file.startswith(skill) and not file.startswith(libraries):
            return f"{file}:{frame.f_lineno}"
    return ""


class _Link:
    """One kept-alive HTTP connection: to the cell's channel or, for a script started by hand, the server.

    The standard library's client takes longer to import than most runs take.
    """

    def __init__(self) -> None:
        address: Any
        if port := os.environ.get("GSTACK_PORT"):
            family, address = socket.AF_INET, ("127.0.0.1", int(port))
            self._token = os.environ.get("GSTACK_SKILL_TOKEN", "")
        else:
            home = Path(os.environ.get("SKILLCELL_HOME") or "~/.skillcell").expanduser()
            self._token = os.environ.get("SKILLCELL_TOKEN") or (home / "agent.token").read_text().strip()
            family, address = socket.AF_UNIX, json.loads((home / "server.json").read_bytes())["debug_socket"]
        with socket.socket(family) as peer:  # The file keeps it open.
            peer.settimeout(None)  # A command may wait minutes for a person. The server keeps the clock.
            peer.connect(address)
            self.file = peer.makefile("rwb")

    def post(self, route: str, body: bytes) -> tuple[int, str]:
        head = f"POST {route} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self._token}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        self.file.write(head.encode() + body)
        self.file.flush()
        status, headers = self.file.readline()[9:12], {}
        while line := self.file.readline().strip().lower():
            name, _, value = line.partition(b":")
            headers[name] = value.strip()
        length = int(headers.get(b"content-length", -1))
        if length < 0 or len(answer := self.file.read(length)) < length:
            raise ConnectionError("it was closed")
        if headers.get(b"connection") == b"close":
            self.file.close()
        return int(status), answer.decode(errors="replace")


class Browser:
    """The run's browser. A command is never sent twice: it may have paid for something."""

    def __init__(self) -> None:
        self._link: _Link | None = None
        self._turn = _thread.allocate_lock()

    def command(self, name: str, *words: Word, tab: int | None = None) -> str:
        """Send any command. Words that are None are left out."""
        request: dict[str, Any] = {"command": name, "args": [str(word) for word in words if word is not None]}
        request["origin"] = _origin()
        return _unwrap(self._post(name, "/command", request if tab is None else {**request, "tabId": tab}))

    def batch(self, commands: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
        """Send several commands, each [name, *args]. Each result has its own `status` and `result`."""
        request = {
            "commands": [{"command": name, "args": words, "origin": _origin()} for name, *words in commands]
        }
        results = json.loads(self._post("batch", "/batch", request))["results"]
        return [{**result, "result": _unwrap(result["result"])} for result in results]

    def _post(self, name: str, route: str, request: Any) -> str:
        with self._turn:
            try:
                link = self._link = self._link if self._link and not self._link.file.closed else _Link()
            except (OSError, ValueError, KeyError) as error:
                hint = "Use `skillcell run`, or start `skillcell serve` before a script that you run by hand"
                raise BrowseError(name, f"no server was found: {error}", hint=hint) from None
            try:
                status, text = link.post(route, json.dumps(request).encode())
            except BaseException as error:
                self._link = None
                with suppress(OSError):
                    link.file.close()
                if isinstance(error, OSError | ValueError):
                    raise BrowseError(name, f"the connection to the server broke: {error}") from None
                raise
        if status == 200:
            return text
        body = json.loads(text) if text.startswith("{") else {}
        raise BrowseError(name, body.get("error", text), status, body.get("reason", ""), body.get("hint", ""))

    def _json(self, name: str, *words: Word) -> Any:
        text = self.command(name, *words)
        try:
            return json.loads(text)
        except ValueError:
            raise BrowseError(name, text[:200], 200, "COMMAND_FAILED") from None

    # Going places

    def goto(self, url: str) -> int | None:
        """Open a page and return its HTTP status. A 404 is not an error."""
        status = self.command("goto", url).rpartition("(")[2].rstrip(")")
        return int(status) if status.isdigit() else None

    def back(self) -> str:
        return self.command("back")

    def forward(self) -> str:
        return self.command("forward")

    def reload(self) -> str:
        return self.command("reload")

    def wait(self, target: str, timeout_ms: int | None = None) -> str:
        """Wait for an element, or for "--load", "--domcontentloaded" or "--networkidle"."""
        return self.command("wait", target, timeout_ms)

    def scroll(self, *words: Word) -> str:
        return self.command("scroll", *words)

    def viewport(self, width: int, height: int, *flags: Word) -> str:
        return self.command("viewport", f"{width}x{height}", *flags)

    def tabs(self) -> str:
        return self.command("tabs")

    def tab(self, tab: int) -> str:
        return self.command("tab", tab)

    def new_tab(self, url: str | None = None) -> int:
        return int(self._json("newtab", url)["tabId"])

    def close_tab(self, tab: int | None = None) -> str:
        return self.command("closetab", tab)

    def frame(self, *words: Word) -> str:
        """Work within an iframe from now on, or with "main" in the page again."""
        return self.command("frame", *words)

    def handoff(self, message: str | None = None) -> str:
        """Wait while a person finishes a step, such as a captcha, in the live view."""
        return self.command("handoff", message)

    # Reading

    def url(self) -> str:
        return self.command("url")

    def text(self, target: str | None = None) -> str:
        return self.command("text", target)

    def html(self, target: str | None = None, *, shadow: bool = False) -> str:
        """`shadow` puts the content of open shadow roots in place."""
        return self.command("html", target, *_flags(shadow=shadow))

    def links(self) -> list[dict[str, str]]:
        """Each link's `text` and `url`."""
        rows = (line.rpartition(" → ") for line in self.command("links").split("\n"))
        return [{"text": text, "url": url} for text, arrow, url in rows if arrow]

    def extract(
        self,
        rows: str,
        fields: Mapping[str, str],
        *,
        next: str | None = None,
        max_pages: int | None = None,
        scroll: bool = False,
        visible: bool = False,
        any_status: bool = False,
        quiet: bool = False,
        allow_partial: bool = False,
    ) -> Any:
        """{"items": [...], "count": N}, an item for each row. A field is SELECTOR or SELECTOR@ATTRIBUTE.

        `next` or `scroll` reads the whole list. Stopping at `max_pages` raises, unless `allow_partial`.
        """
        flags = _flags(
            next=next, max_pages=max_pages, scroll=scroll, visible=visible, any_status=any_status, quiet=quiet
        )
        result = self._json("extract", rows, *_fields(fields), *flags)
        if result.get("complete") is False and not allow_partial:
            message = f"the list goes on after {result['pages']} pages and {result['count']} rows"
            hint = "raise max_pages, or pass allow_partial=True"
            raise BrowseError("extract", message, 200, "COMMAND_FAILED", hint)
        return result

    def details(
        self, url_field: str, fields: Mapping[str, str], *, any_status: bool = False, quiet: bool = False
    ) -> Any:
        """The last `extract`'s result, with fields added from the page that each row links to."""
        return self._json("details", url_field, *_fields(fields), *_flags(any_status=any_status, quiet=quiet))

    def read_json(self, *, any_status: bool = False) -> Any:
        """The JSON document that `goto` opened."""
        return self._json("json", *_flags(any_status=any_status))

    def forms(self) -> Any:
        return self._json("forms")

    def attrs(self, target: str) -> Any:
        return self._json("attrs", target)

    def media(self, *words: Word) -> Any:
        return self._json("media", *words)

    def data(self, *flags: Word) -> Any:
        return self._json("data", *flags)

    def css(self, target: str, name: str) -> str:
        return self.command("css", target, name)

    def is_state(self, state: str, target: str) -> bool:
        """`state` is visible, hidden, enabled, disabled, checked, editable or focused."""
        return self.command("is", state, target) == "true"

    def read(self, name: str, *words: Word) -> Any:
        return self._json("read", name, *words)

    def expect(self, check: str, *words: Word) -> str:
        return self.command("expect", check, *words)

    def accessibility(self) -> str:
        return self.command("accessibility")

    def snapshot(self, *flags: Word) -> str:
        return self.command("snapshot", *flags)

    def inspect(self, *words: Word) -> str:
        return self.command("inspect", *words)

    def console(self, *flags: Word) -> str:
        return self.command("console", *flags)

    def dialog(self, *flags: Word) -> str:
        return self.command("dialog", *flags)

    def network(self, *flags: Word) -> str:
        return self.command("network", *flags)

    def perf(self) -> str:
        return self.command("perf")

    def status(self) -> str:
        return self.command("status")

    # Acting

    def click(self, target: str, *, button: str | None = None) -> str:
        return self.command("click", target, *(("--button", button) if button else ()))

    def dblclick(self, target: str) -> str:
        return self.command("dblclick", target)

    def drag(self, source: str, destination: str) -> str:
        return self.command("drag", source, destination)

    def check(self, target: str) -> str:
        return self.command("check", target)

    def uncheck(self, target: str) -> str:
        return self.command("uncheck", target)

    def fill(self, target: str, value: str) -> str:
        return self.command("fill", target, value)

    def select(self, target: str, value: str | list[str]) -> str:
        """A list chooses exactly those options of a multiple select."""
        words = ["--all", *value] if isinstance(value, (list, tuple)) else [value]
        return self.command("select", target, *words)

    def hover(self, target: str) -> str:
        return self.command("hover", target)

    def focus(self, target: str) -> str:
        return self.command("focus", target)

    def type(self, text: str) -> str:
        return self.command("type", text)

    def press(self, key: str) -> str:
        return self.command("press", key)

    def dialog_accept(self, text: str | None = None) -> str:
        return self.command("dialog-accept", text)

    def dialog_dismiss(self) -> str:
        return self.command("dialog-dismiss")

    # Checking. Each waits for what it expects, and raises with what the site said.

    def expect_page(
        self,
        pattern: str,
        *,
        status: int | None = None,
        moved: bool = False,
        signed_in: bool = False,
        shows: str | None = None,
        gone: str | None = None,
        says: str | None = None,
        despite: Sequence[str] = (),
        timeout: int | None = None,
    ) -> Any:
        """The tab is at a path like "/orders/*", and shows no error. Returns what stood at each `*`."""
        flags = _flags(status=status, moved=moved, signed_in=signed_in, shows=shows, gone=gone, says=says)
        flags += [*_each("--despite", despite), *_flags(timeout=timeout)]
        return self._json("expect-page", pattern, *flags)

    def expect_write(
        self,
        rule: str,
        *,
        status: int | None = None,
        redirect: str | None = None,
        fields: Mapping[str, str | None] | None = None,
        texts: Sequence[str] = (),
        answer: Mapping[str, Any] | None = None,
        any_answer: bool = False,
        sign_in: bool = False,
        timeout: int | None = None,
    ) -> str:
        """The latest action sent a write like "POST /orders", and the site accepted it.

        In `fields` and in the JSON `answer`, None stands for any value.
        """
        sent = [name if text is None else f"{name}={text}" for name, text in (fields or {}).items()]
        keys = [
            key if value is None else f"{key}={json.dumps(value, ensure_ascii=False)}"
            for key, value in (answer or {}).items()
        ]
        flags = _flags(status=status, redirect=redirect, any_answer=any_answer, sign_in=sign_in)
        flags += [*_each("--field", sent), *_each("--text", texts), *_each("--answer", keys)]
        return self.command("expect-write", rule, *flags, *_flags(timeout=timeout))

    def expect_rows(
        self,
        *,
        fields: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        or_empty: Sequence[str] = (),
        whole: bool = False,
    ) -> str:
        """The last `extract` has rows with these fields, or has none on a page with one of `or_empty`.

        `columns` gives the heading that a field must stand under.
        """
        flags = [*_each("--field", fields), *_each("--or-empty", or_empty), *_flags(whole=whole)]
        flags += _each("--column", _fields(columns or {}))
        return self.command("expect-rows", *flags)

    def expect_reply(
        self, pattern: str, *, status: int | None = None, json: bool = False, any_answer: bool = False
    ) -> Any:
        """The last `fetch` came from that path, and is no error. Returns its JSON, or {"body": ...}."""
        return self._json("expect-reply", pattern, *_flags(status=status, json=json, any_answer=any_answer))

    def first_value(self, rows: str, field: str) -> str:
        """One field of the first row, as `extract` reads it. Raises if there is none."""
        items = self.extract(rows, {"value": field}, quiet=True)["items"]
        if not (items and items[0]["value"]):
            raise BrowseError("extract", f"the page has no {rows} with {field}", 200, "COMMAND_FAILED")
        return str(items[0]["value"])

    # Files

    def upload(self, target: str, *paths: str | Path) -> str:
        return self.command("upload", target, *paths)

    def fetch(
        self,
        url: str,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        body: str | None = None,
    ) -> Any:
        """HTTP with the session's cookies: {"status", "url", "headers", "body"}. A 404 is no error."""
        words = [word for name, value in (headers or {}).items() for word in ("--header", f"{name}:{value}")]
        words += ["--method", method] if method else []
        return self._json("fetch", url, *words, *([] if body is None else ["--body", body]))

    def download(self, url_or_ref: str, *words: Word) -> str:
        return self.command("download", url_or_ref, *words)

    def screenshot(self, *words: Word) -> str:
        return self.command("screenshot", *words)

    def pdf(self, *words: Word) -> str:
        return self.command("pdf", *words)

    def save_download(self, path: str | Path | None = None) -> str:
        """Keep a download that the page started, as after a click on Export."""
        return self.command("save-download", path)

    def scrape(self, kind: str, *flags: Word) -> str:
        return self.command("scrape", kind, *flags)

    def archive(self, path: str | Path | None = None) -> str:
        return self.command("archive", path)

    # With `access: admin`

    def js(self, expression: str) -> str:
        return self.command("js", expression)

    def eval(self, path: str | Path) -> str:
        return self.command("eval", path)

    def cookies(self) -> Any:
        return self._json("cookies")

    def cookie(self, name: str, value: str) -> str:
        return self.command("cookie", f"{name}={value}")

    def storage(self) -> Any:
        return self._json("storage")

    def set_storage(self, key: str, value: str) -> str:
        return self.command("storage", "set", key, value)

    def header(self, name: str, value: str) -> str:
        return self.command("header", f"{name}:{value}")

    def useragent(self, value: str) -> str:
        return self.command("useragent", value)

    def load_html(self, *words: Word) -> str:
        return self.command("load-html", *words)


class _OverHttp(Browser):
    def __init__(self, **options: bool) -> None:
        from skillcell.fetched.reader import PageReader  # Every cell has it.

        self._reader = PageReader(self._send, **options)

    def command(self, name: str, *words: Word, tab: int | None = None) -> str:
        answer = self._reader.answer(name, [str(word) for word in words if word is not None])
        if "text" not in answer:
            raise BrowseError(name, answer["error"], answer["status"], answer["reason"], answer["hint"])
        return str(answer["text"])

    def _post(self, name: str, route: str, request: Any) -> str:
        raise BrowseError(name, "over_http sends one command at a time", 400, "BAD_USAGE")

    @staticmethod
    def _send(name: str, words: list[str]) -> dict[str, Any]:
        try:
            return {"text": browse.command(name, *words)}
        except BrowseError as error:
            return {
                "error": error.message,
                "status": error.status,
                "reason": error.reason,
                "hint": error.hint,
            }


def over_http(*, despite_scripts: bool = False, linked_styles: bool = True) -> Browser:
    """A `browse` for `browser: false`. Its `goto`, `extract` and `details` read fetched HTML, in the cell.

    It raises where a browser could give another result. `despite_scripts` vouches that the pages' scripts do
    not change what is read, and `linked_styles=False` that their style sheet files do not.
    In a run that has a browser, it is `browse` itself.
    """
    if "SKILLCELL_NO_BROWSER" not in os.environ:
        return browse
    return _OverHttp(despite_scripts=despite_scripts, linked_styles=linked_styles)


def _report_browse_errors_briefly() -> None:
    report_others = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not isinstance(error, BrowseError):
            report_others(kind, error, trace)
            return
        place = ""
        while trace:
            if (file := trace.tb_frame.f_code.co_filename) != __file__:
                place = f"{Path(file).name}, line {trace.tb_lineno}: "
            trace = trace.tb_next
        print(f"{place}{error}", file=sys.stderr)

    sys.excepthook = report


_report_browse_errors_briefly()
browse = Browser()
