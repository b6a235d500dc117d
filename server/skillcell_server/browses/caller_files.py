"""The files of one interactive command. They travel with the call; none is a path of the server's."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import safe_relative_path


class CallerFiles:
    def __init__(self, inputs: Iterable[tuple[str, bytes]], max_bytes: int) -> None:
        self.made: dict[str, bytes] = {}
        self._inputs = dict(inputs)
        self._max_bytes = max_bytes

    async def read(self, path: str) -> bytes:
        for name in (path, PurePosixPath(path).name):
            if name in self._inputs:
                return self._inputs[name]
        raise SkillcellError(
            Reason.BAD_USAGE, f"{path!r} did not come with the command", "Send it with --input"
        )

    async def write(self, path: str, data: bytes) -> str:
        name = safe_relative_path(PurePosixPath(path).name)
        if sum(map(len, self.made.values())) + len(data) > self._max_bytes:
            raise SkillcellError(
                Reason.TOO_LARGE, f"The command's files pass the limit of {self._max_bytes:,} bytes"
            )
        self.made[name] = data
        return name
