"""Small HAR files for tests."""

import json


def entry(url, text="", *, status=200, method="GET", headers=None, post=None, **content):
    request = {"method": method, "url": url} | ({"postData": post} if post else {})
    response = {
        "status": status,
        "headers": [{"name": name, "value": value} for name, value in (headers or {}).items()],
        "content": {"mimeType": "text/html", "text": text, **content},
    }
    return {"request": request, "response": response}


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=1, ensure_ascii=False).encode()
