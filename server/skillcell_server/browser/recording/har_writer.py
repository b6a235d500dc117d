"""Writing HAR 1.2 files."""

import base64
import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from skillcell import __version__
from skillcell_server.browser.recording.recording import Exchange


def write_har(exchanges: Iterable[tuple[datetime, Exchange]]) -> bytes:
    log = {
        "version": "1.2",
        "creator": {"name": "skillcell", "version": __version__},
        "_followsWrites": True,
        "entries": [_entry(started, exchange) for started, exchange in exchanges],
    }
    text = json.dumps({"log": log}, indent=1, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def _entry(started: datetime, exchange: Exchange) -> dict[str, Any]:
    unknown = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1, "bodySize": -1}
    request = {"method": exchange.method, "url": exchange.url, "headers": [], "queryString": [], **unknown}
    if exchange.sent is not None:
        request["postData"] = {"mimeType": exchange.sent_type, **_text(exchange.sent)}
    response = {
        "status": exchange.status,
        "statusText": exchange.status_text,
        "headers": [{"name": name, "value": value} for name, value in exchange.headers],
        "redirectURL": exchange.header("location"),
        **unknown,
        "content": {
            "size": len(exchange.body),
            "mimeType": exchange.header("content-type"),
            **_text(exchange.body),
        },
    }
    if exchange.stays_open:
        response["_staysOpen"] = True
    return {
        "startedDateTime": started.isoformat(timespec="milliseconds"),
        "time": 0,
        "request": request,
        "response": response,
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": 0},
    }


def _text(body: bytes) -> dict[str, str]:
    try:
        return {"text": body.decode()}
    except UnicodeDecodeError:
        return {"encoding": "base64", "text": base64.b64encode(body).decode()}
