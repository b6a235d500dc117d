"""What a cell runs on. That depends on the server's back end and machine, so a cell is asked."""

import re
from dataclasses import dataclass

from skillcell.client import Client
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import as_files
from skillcell.skills.folder import MANIFEST, SCRIPTS
from skillcell.v1.common_pb2 import TIER_DIRECTORY, SkillRef

_PROBE = {
    MANIFEST: b"---\nhost: vendor.invalid\naccess: read\nbrowser: false\nwrites: []\n---\n",
    SCRIPTS["python"]: b"""
import importlib.machinery, json, os, platform
words = platform.python_version(), os.uname().machine, *platform.libc_ver()
print(json.dumps(" ".join([*words, importlib.machinery.EXTENSION_SUFFIXES[0]])))
""",
}
_ANSWER = re.compile(r"(3\.\d+\.\d+)\S* (x86_64|aarch64) glibc 2\.(\d+)\S* (\.cpython-\d+-[\w-]+\.so)")
# The versions of glibc 2 that uv has a name for.
_MANYLINUX = (17, 28, *range(31, 41))


@dataclass(frozen=True)
class CellPlatform:
    python: str
    machine: str
    glibc_minor: int
    extension_suffix: str

    @classmethod
    def parse(cls, answer: str) -> "CellPlatform":
        if not (found := _ANSWER.fullmatch(answer)) or int(found[3]) < _MANYLINUX[0]:
            message = f"No wheels can be chosen for a cell that runs Python {answer[:200]}"
            hint = "A cell needs the usual build of CPython, with glibc, on x86_64 or aarch64"
            raise SkillcellError(Reason.BAD_SETTING, message, hint)
        return cls(found[1], found[2], int(found[3]), found[4])

    @property
    def uv_name(self) -> str:
        return f"{self.machine}-manylinux_2_{max(one for one in _MANYLINUX if one <= self.glibc_minor)}"

    def __str__(self) -> str:
        return f"Python {self.python} on Linux {self.machine}"


def ask_cell(client: Client) -> CellPlatform:
    probe = SkillRef(name="vendor", tier=TIER_DIRECTORY, files=as_files(_PROBE))
    return CellPlatform.parse(str(client.run(probe, unattended=True).json()))
