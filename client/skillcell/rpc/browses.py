"""A browse's requests and streams of replies, apart from how they travel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, TypedDict

from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import as_files
from skillcell.v1 import browse_pb2, run_pb2
from skillcell.v1.common_pb2 import Event

OnEvent = Callable[[Event], None]

_LOAD_HTML = ("load-html", "setcontent", "set-content", "setContent")


class BrowseOptions(TypedDict, total=False):
    """The keyword arguments of `open_browse`; OpenBrowseRequest explains them."""

    hosts: Sequence[str]
    read_only: bool
    confirm_each: bool
    profile: bool
    slot: str
    intent: str
    unattended: bool
    guard: bool
    locale: str
    exclusive: bool
    known_skills: Sequence[browse_pb2.KnownSkill]


class CommandOptions(TypedDict, total=False):
    """The keyword arguments of `command`."""

    inputs: Mapping[str, bytes]
    bare: bool
    on_event: OnEvent


class CommandResult(NamedTuple):
    text: str
    untrusted: bool
    files: dict[str, bytes]
    browse_id: str


class OpenCall:
    def __init__(self, options: BrowseOptions, on_event: OnEvent | None) -> None:
        self.request = browse_pb2.OpenBrowseRequest(**options)
        self._on_event = on_event
        self._opened: browse_pb2.BrowseRef | None = None

    def receive(self, reply: browse_pb2.OpenBrowseResponse) -> None:
        if reply.HasField("opened"):
            self._opened = browse_pb2.BrowseRef(id=reply.opened.id, slot=reply.opened.slot)
        elif reply.HasField("event") and self._on_event:
            self._on_event(reply.event)

    def finish(self) -> browse_pb2.BrowseRef:
        if self._opened is None:
            raise _cut_short()
        return self._opened


class CommandCall:
    def __init__(
        self, browse: browse_pb2.BrowseRef, name: str, args: Sequence[str], options: CommandOptions
    ) -> None:
        inputs = as_files(options.get("inputs", {}))
        bare = options.get("bare", False)
        self.request = browse_pb2.BrowseRequest(
            browse=browse, command=name, args=args, inputs=inputs, bare=bare
        )
        self._on_event = options.get("on_event")
        self._long_text: list[bytes] = []
        self._pieces: dict[str, list[bytes]] = {}
        self._reply: browse_pb2.BrowseReply | None = None

    def receive(self, reply: browse_pb2.BrowseResponse) -> None:
        match reply.WhichOneof("item"):
            case "event" if self._on_event:
                self._on_event(reply.event)
            case "file" if reply.file.kind == run_pb2.FILE_KIND_OUTPUT:
                self._long_text.append(reply.file.data)
            case "file":
                self._pieces.setdefault(reply.file.path, []).append(reply.file.data)
            case "reply":
                self._reply = reply.reply

    def finish(self) -> CommandResult:
        if self._reply is None:
            raise _cut_short()
        text = self._reply.text or b"".join(self._long_text).decode(errors="replace")
        files = {name: b"".join(pieces) for name, pieces in self._pieces.items()}
        return CommandResult(text, self._reply.untrusted, files, self._reply.browse_id)


def paths_read(command: str, args: Sequence[str]) -> list[str]:
    """The arguments that name files of the caller's, which must go along with the command."""
    if command == "upload":
        return list(args[1:])
    if command == "eval" or command in _LOAD_HTML:
        pairs = zip(("", *args), args, strict=False)
        return [word for before, word in pairs if not word.startswith("--") and before != "--wait-until"]
    return []


def path_asked_for(name: str, command: str, args: Sequence[str]) -> PurePosixPath | None:
    """Where the arguments put a returned file. None when the page or the server chose its name."""
    if "--dir" in args[:-1]:
        return PurePosixPath(args[args.index("--dir") + 1], name)
    plain = [word for word in args if not word.startswith("--")]
    # What is downloaded also ends in a file's name, but it is no place on this disk.
    places = plain[1:] if command == "download" else plain
    return next((PurePosixPath(word) for word in places if PurePosixPath(word).name == name), None)


def _cut_short() -> SkillcellError:
    hint = "Look at the page before you repeat a step that changes something"
    return SkillcellError(Reason.INTERRUPTED, "The server ended the call with no reply", hint)
