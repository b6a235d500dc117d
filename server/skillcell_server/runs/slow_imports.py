"""Which of the modules that are slow to import a skill seems to use. A wrong guess costs only time."""

from collections.abc import Mapping

_MOST_BYTES = 128 * 1024
_SOCKET_BY_NAME = "encodings.idna"
# Only these are ever imported ahead, so a skill cannot choose what runs in another's cell.
_BY_SIGN = {
    b"http.client": ("http.client", _SOCKET_BY_NAME),
    b"urllib.request": ("urllib.request", _SOCKET_BY_NAME),
    b"urllib import request": ("urllib.request", _SOCKET_BY_NAME),
    b"selectolax": ("selectolax.lexbor",),
    b"= over_http(": ("skillcell.fetched.reader",),
    b"datetime": ("datetime",),
    b"import base64": ("base64",),
}


def slow_imports(files: Mapping[str, bytes]) -> set[str]:
    found, room = set[str](), _MOST_BYTES
    for path in sorted(files, key=lambda path: path.count("/")):
        if path.endswith(".py") and not path.startswith("test_"):
            source = files[path][:room]
            found.update(name for sign, names in _BY_SIGN.items() if sign in source for name in names)
            if not (room := room - len(source)):
                break
    return found
