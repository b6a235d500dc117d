"""Running a source's code at import: in a cell, on a replay that holds nothing."""

import json
from collections.abc import Mapping
from typing import Any

from skillcell.client import Client
from skillcell.rpc.files import as_files
from skillcell.skills.folder import MANIFEST
from skillcell.v1.common_pb2 import TIER_DIRECTORY, File, SkillRef

_MANIFEST = b"---\nhost: import.invalid\naccess: read\nwrites: []\n---\n"
_PAGE = {
    "request": {"method": "GET", "url": "https://import.invalid/"},
    "response": {"status": 204, "content": {}},
}
_RECORDING = json.dumps({"log": {"entries": [_PAGE]}}).encode()
_SECONDS = 180


def run_in_cell(client: Client, files: Mapping[str, bytes]) -> Any:
    skill = SkillRef(name="import", tier=TIER_DIRECTORY, files=as_files({**files, MANIFEST: _MANIFEST}))
    recording = File(path="nothing.har", content=_RECORDING)
    return client.run(skill, har=recording, timeout=_SECONDS, unattended=True).json()
