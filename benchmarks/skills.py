"""The skills that are measured. They use the shipped SDKs, as a user's would."""

import json
from importlib.resources import files

from skillcell.rpc.files import as_files
from skillcell.v1.common_pb2 import SkillRef

_MANIFEST = b"""---
host: 127.0.0.1
description: Loads a page and reads it
args: [{name: url}, {name: who}, {name: command}, {name: next}]
---
"""
_PYTHON_START = "from _lib.browse_client import args, browse, emit\n"


def python_files(script: str, *, browser: bool = True) -> dict[str, bytes]:
    sdk = files("skillcell.sdk").joinpath("browse_client.py").read_bytes()
    return {
        "SKILL.md": _MANIFEST if browser else _MANIFEST.replace(b"host:", b"browser: false\nhost:"),
        "script.py": (_PYTHON_START + script).encode(),
        "_lib/browse_client.py": sdk,
    }


def skill(folder: dict[str, bytes]) -> SkillRef:
    return SkillRef(name="measured", files=as_files(folder))


def har(site: str, size: int) -> bytes:
    """A recording of about `size` bytes, with pages of 50 kB at /0, /1 and so on."""
    response = {
        "status": 200,
        "content": {"mimeType": "text/html", "text": "<p>A line of text.</p>\n" * 2080},
    }
    entries = [{"request": {"url": f"{site}/{n}"}, "response": response} for n in range(size // 50_100)]
    return json.dumps({"log": {"entries": entries}}).encode()


LOAD_PAGE = python_files('browse.goto(args()["url"])\nemit({"size": len(browse.html())})\n')

FETCH_PAGE = python_files('emit({"size": len(browse.fetch(args()["url"])["body"])})\n', browser=False)

# It speaks the wire protocol itself, as gstack-style Python does.
LOAD_PAGE_URLLIB = {
    "SKILL.md": _MANIFEST,
    "script.py": b"""import json, os, sys, urllib.request

def command(name, *args):
    request = urllib.request.Request(
        f"http://127.0.0.1:{os.environ['GSTACK_PORT']}/command",
        json.dumps({"command": name, "args": args}).encode(),
        {"Authorization": f"Bearer {os.environ['GSTACK_SKILL_TOKEN']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return reply.read().decode()

command("goto", sys.argv[2].removeprefix("url="))
print(json.dumps({"size": len(command("html"))}))
""",
}

LOAD_PAGE_TYPESCRIPT = {
    "SKILL.md": _MANIFEST,
    "_lib/browse-client.ts": files("skillcell.sdk").joinpath("browse-client.ts").read_bytes(),
    "script.ts": b"""import { args, browse, emit } from "./_lib/browse-client.ts";
await browse.goto(args().url);
await emit({ size: (await browse.html()).length });
""",
}

REPEATS = 20
REPEAT_HTML = python_files(f"""
import time
browse.goto(args()["url"])
browse.html()
began = time.perf_counter()
for _ in range({REPEATS}):
    browse.html()
emit((time.perf_counter() - began) / {REPEATS})
""")

REPEAT_ACTION = python_files(f"""
import time
clicks = args()["command"] == "click"
act = lambda number: browse.click("button") if clicks else browse.fill("input", f"text {{number}}")
browse.goto(args()["url"])
act(0)
began = time.perf_counter()
for number in range({REPEATS}):
    act(number + 1)
took = time.perf_counter() - began
assert not clicks or "{REPEATS + 1}" in browse.text()
emit(took / {REPEATS})
""")

TIME_LOAD = python_files("""
import time
began = time.perf_counter()
browse.goto(args()["url"])
browse.html()
emit(time.perf_counter() - began)
""")
