"""Files on their way to a server."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from skillcell.config import load_settings, size_setting, user_home
from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import DEFAULT_LIMITS, FolderLimits, read_folder
from skillcell.skills.lookup import find_callers_skill
from skillcell.v1.common_pb2 import TIER_DIRECTORY, File, SkillRef

MAX_TRANSFER_BYTES = 100 * 1024 * 1024
MAX_REQUEST_BYTES = 4 * 1024 * 1024 - 256 * 1024  # gRPC's limit, less room for the upload ids
CHUNK_BYTES = 1024 * 1024

RequestT = TypeVar("RequestT", bound=Message)


def skill_ref(
    name_or_dir: str | Path, cwd: Path | None = None, environ: Mapping[str, str] | None = None
) -> SkillRef:
    """Name a skill to a server. The caller's own skills go along, as the server may not see this disk."""
    cwd, environ = cwd or Path.cwd(), os.environ if environ is None else environ
    settings = load_settings(environ)
    text = str(cwd / name_or_dir) if isinstance(name_or_dir, Path) else name_or_dir
    found = find_callers_skill(text, cwd, user_home(environ), Path(settings["home"]))
    if found is None:
        return SkillRef(name=text)
    path, tier = found
    folder = read_folder(path, folder_limits(settings))
    given = text.encode(errors="replace").decode() if tier == TIER_DIRECTORY else ""
    return SkillRef(name=folder.name, files=as_files(folder.files), tier=tier, path=given)


def folder_limits(settings: Mapping[str, str]) -> FolderLimits:
    return FolderLimits(
        max_bytes=size_setting(settings, "max_skill_bytes", DEFAULT_LIMITS.max_bytes),
        max_files=size_setting(settings, "max_skill_files", DEFAULT_LIMITS.max_files),
        max_manifest_bytes=size_setting(settings, "max_manifest_bytes", DEFAULT_LIMITS.max_manifest_bytes),
    )


def transfer_limit(settings: Mapping[str, str]) -> int:
    return size_setting(settings, "max_transfer_bytes", MAX_TRANSFER_BYTES)


def as_files(contents: Mapping[str, bytes]) -> list[File]:
    return [File(path=path, content=content) for path, content in contents.items()]


def read_file(path: Path, max_bytes: int = MAX_TRANSFER_BYTES) -> bytes:
    """Read a file or a pipe that the caller named, without reading far past the limit."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            content = b"" if too_large else file.read(max_bytes + 1)
    except OSError as error:
        raise SkillcellError(
            Reason.BAD_FILE, f"Cannot read {path}: {error.strerror}", "Give the path of a readable file"
        ) from None
    if too_large or len(content) > max_bytes:
        raise SkillcellError(
            Reason.TOO_LARGE,
            f"{path} does not fit in the {max_bytes:,} bytes that may still be sent",
            "Send less, or raise SKILLCELL_MAX_TRANSFER_BYTES here and on the server",
        )
    return content


def read_inputs(paths: Iterable[Path], limit: int) -> dict[str, bytes]:
    inputs: dict[str, bytes] = {}
    for path in paths:
        if path.name in inputs:
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"Two inputs are named {path.name}",
                "Rename one: files are sent by name, without their folders",
            )
        inputs[path.name] = read_file(path, limit - sum(map(len, inputs.values())))
    return inputs


def plan_uploads(request: RequestT) -> tuple[RequestT, list[File]]:
    """Return the request to send, and those of its files that must be uploaded first for it to fit."""
    excess = request.ByteSize() - MAX_REQUEST_BYTES
    if excess <= 0:
        return request, []
    # An upload is good for one use, so the caller's request keeps its content for another call.
    copy = type(request)()
    copy.CopyFrom(request)
    chosen: list[File] = []
    for file in sorted(_files_in(copy), key=File.ByteSize, reverse=True):
        if excess > 0 and file.content:
            chosen.append(file)
            excess -= len(file.content)
    return copy, chosen


def chunks(content: bytes) -> Iterator[bytes]:
    return (content[start : start + CHUNK_BYTES] for start in range(0, len(content), CHUNK_BYTES))


def _files_in(value: object) -> Iterator[File]:
    if isinstance(value, File):
        yield value
    elif isinstance(value, Message):
        for field, inner in value.ListFields():
            if field.message_type:
                for item in [inner] if isinstance(inner, Message) else inner:
                    yield from _files_in(item)
