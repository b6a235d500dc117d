"""Where an MCP connection works, and which of that disk its tools may touch."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from skillcell.cli.saving import save_under
from skillcell.config import load_settings
from skillcell.errors import Reason, SkillcellError
from skillcell.local import LocalServer
from skillcell.rpc.files import read_inputs, transfer_limit
from skillcell.skills.project import agents_project

_IMAGE_TYPES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


class Workspace:
    def __init__(
        self, cwd: Path, environ: Mapping[str, str], slot: str, locale: str, *, guard: bool = False
    ) -> None:
        self.cwd = cwd
        self.environ = environ
        self.slot = slot
        self.locale = locale
        self.guard = guard
        self.settings = load_settings(environ)
        self.project = agents_project(cwd, environ)
        self._downloads: list[Path] = []

    def server_has_stopped(self) -> bool:
        is_local = "address" not in self.settings
        return is_local and not LocalServer(self.settings, self.environ, lambda _: None).answers()

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Files to send to a skill or a site. These tools must be no way round the agent's own deny rules."""
        return read_inputs([self._allowed(self.cwd / path) for path in paths], transfer_limit(self.settings))

    def save(self, files: Mapping[str, bytes]) -> list[str]:
        """Keep returned files apart from the project, as a page or a skill named them. Returns notes."""
        if not files:
            return []
        folder = Path(tempfile.mkdtemp(prefix="skillcell-")).resolve()
        self._downloads.append(folder)
        notes = []
        for name, content in files.items():
            try:
                notes.append(f"Saved {save_under(folder, name, content)}")
            except SkillcellError as error:
                notes.append(error.message)
        return notes

    def require_project(self) -> Path:
        if self.project is None:
            raise SkillcellError(
                Reason.BAD_FILE,
                f"This MCP server has no project, since {self.cwd} is a home folder or is above one",
                "Ask your user to start it with `skillcell mcp --project DIR`",
            )
        return self.project

    def _allowed(self, path: Path) -> Path:
        real = path.resolve()
        for root in ([self.project.resolve()] if self.project else []) + self._downloads:
            inside = real.is_relative_to(root) and not any(
                p.startswith(".") for p in real.relative_to(root).parts
            )
            if inside and not self._is_skillcells_own(real):
                return path
        raise SkillcellError(
            Reason.BAD_FILE,
            f"{path} may not be sent: it is hidden, skillcell's own, or outside {self.require_project()}",
            "Ask your user to copy it into the project",
        )

    def _is_skillcells_own(self, path: Path) -> bool:
        own = (self.settings[key] for key in ("home", "key_file", "tls_key") if key in self.settings)
        return any(path.is_relative_to(Path(place).resolve()) for place in own)


def images_among(files: Mapping[str, bytes], most: int = 3) -> list[tuple[str, bytes]]:
    found = [
        (kind, data)
        for data in files.values()
        for start, kind in _IMAGE_TYPES.items()
        if data.startswith(start)
    ]
    return found[:most]
