"""jackwener/OpenCLI: modules that register commands. Only running one tells what it registers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from pydantic import BaseModel, TypeAdapter, ValidationError

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.importing.adapter_files import adapter_files
from skillcell.importing.draft import CannotWork, ImportDraft, ImportRefusal, RunInCell, place_of
from skillcell.importing.helper_files import helpers_of
from skillcell.importing.javascript.addresses import addresses_of
from skillcell.importing.javascript.declarations import JsFile
from skillcell.importing.javascript.page_code import with_page_code
from skillcell.importing.javascript.page_uses import PageUses, page_uses_of
from skillcell.importing.javascript.program import JsProgram
from skillcell.importing.project import SourceFile, UnusableFile
from skillcell.importing.sites import divide, home_page, is_website, with_start_argument
from skillcell.sdk import sdk_file
from skillcell.skills.manifest import Access, Argument
from skillcell.skills.values import TYPE_NAMES

LOCAL_PROGRAM = "it drives a local program, not a website"
_PACKAGE = "@jackwener/opencli"
# Well within a cell's default limits on a skill's files and its output.
_BATCH_SOURCES, _BATCH_FILES, _BATCH_BYTES = 200, 1000, 8 * 1024 * 1024


class DeclaredArgument(BaseModel):
    name: str
    type: str
    help: str
    required: bool
    default: str
    choices: list[str]


class DeclaredCommand(BaseModel):
    name: str
    description: str
    domain: str
    strategy: str
    browser: bool
    start: str
    problems: list[str]
    args: list[DeclaredArgument]


class SourceNeeds(BaseModel):
    problems: list[str] = []
    page_calls: list[str] = []  # all that the adapter has
    cookies: list[str] = []
    fetches: bool = False
    posts: bool = False
    saves: bool = False
    asks_address: bool = False
    variables: list[str] = []


class Inspection(BaseModel):
    """What the cell says of one file. The source's code could have written any of it."""

    failure: str = ""
    commands: list[DeclaredCommand] = []
    needs: SourceNeeds = SourceNeeds()


class OpenCli:
    title = "an OpenCLI command"

    def recognises(self, source: SourceFile) -> bool:
        if source.path.endswith(".py"):
            return False
        try:
            return _PACKAGE in source.text or any(_PACKAGE in file.text for file in helpers_of(source))
        except UnusableFile:
            return False

    def convert(
        self, sources: Sequence[SourceFile], hosts: Sequence[str], run_in_cell: RunInCell
    ) -> Iterator[ImportDraft | ImportRefusal]:
        helpers: dict[str, list[SourceFile]] = {}
        for source in sources:
            try:
                helpers[source.path] = helpers_of(source)
            except UnusableFile as problem:
                yield ImportRefusal(source, str(problem))
        read = lru_cache(_BATCH_FILES)(with_page_code)  # Many commands share a helper.
        for batch, files in _batches([source for source in sources if source.path in helpers], helpers):
            for source, found in zip(batch, _inspect(batch, files, run_in_cell), strict=True):
                if found.failure:
                    yield ImportRefusal(source, f"it does not load: {found.failure[:300]}")
                for command in found.commands:
                    try:
                        yield _draft(source, helpers[source.path], command, found.needs, hosts, read)
                    except (ValueError, CannotWork) as error:
                        yield ImportRefusal(source, str(error)[:500], command.name[:100])


def _batches(
    sources: Sequence[SourceFile], helpers: Mapping[str, list[SourceFile]]
) -> Iterator[tuple[list[SourceFile], dict[str, bytes]]]:
    batch: list[SourceFile] = []
    files: dict[str, bytes] = {}
    for source in sources:
        batch.append(source)
        files |= {place_of(file): file.content for file in (source, *helpers[source.path])}
        is_large = len(files) >= _BATCH_FILES or sum(map(len, files.values())) >= _BATCH_BYTES
        if is_large or len(batch) == _BATCH_SOURCES or source is sources[-1]:
            yield batch, files
            batch, files = [], {}


def _inspect(
    batch: Sequence[SourceFile], files: dict[str, bytes], run_in_cell: RunInCell
) -> list[Inspection]:
    job = {"entries": [place_of(source) for source in batch], "files": list(files)}
    ours = adapter_files("opencli-inspect", "inspect", job) | dict([sdk_file("typescript")])
    try:
        found = TypeAdapter(list[Inspection]).validate_python(run_in_cell(files | ours))
    except ValidationError:
        found = []
    if len(found) != len(batch):
        message = (
            f"A file from {batch[0].path} to {batch[-1].path} interfered with the import as it was loaded"
        )
        raise SkillcellError(Reason.BAD_SKILL, message, "Import the files one by one")
    return found


def _draft(
    source: SourceFile,
    helpers: Sequence[SourceFile],
    command: DeclaredCommand,
    needs: SourceNeeds,
    given_hosts: Sequence[str],
    read: Callable[[str], JsFile],
) -> ImportDraft:
    declared = [normalize_host(text.strip()) for text in (*command.domain.split(","), command.start) if text]
    if local := [host for host in declared if not is_website(host) and host not in given_hosts]:
        raise ValueError(f"{LOCAL_PROGRAM} (domain: {local[0]})")
    if command.strategy == "local" and not declared:
        raise ValueError(f"{LOCAL_PROGRAM} (strategy: local)")
    program = JsProgram(
        read(source.text), [read(file.text) for file in helpers if not file.path.endswith(".json")]
    )
    uses = page_uses_of(program) if command.browser else PageUses()
    optional = [name for name in uses.tested if name not in needs.page_calls]
    lacking = [
        f"page.{name} is not supported" for name in uses.used if name not in needs.page_calls + optional
    ]
    if problems := list(dict.fromkeys(needs.problems + lacking + command.problems)):
        raise ValueError("; ".join(problems[:4]))
    # `fetch` reaches only `host`, whereas a page's own requests reach `resources` too.
    found = addresses_of(program)
    opened = found.asked if needs.fetches or not command.browser or not declared else found.opened
    hosts, resources = divide([*declared, *given_hosts], opened, found.asked)
    if not hosts:
        raise ValueError("it names no site, so give one with --host")

    access: Access = "script" if command.browser else "write" if needs.posts else "read"
    fields: dict[str, object] = {"resources": resources} if resources else {}
    if not command.browser:
        fields["browser"] = False
    elif command.strategy != "public":
        fields["login"] = home_page(hosts[0])
    args = [_argument(argument) for argument in command.args]
    if command.browser and not command.start and needs.asks_address:
        args = with_start_argument(args)
    facts = {
        "file": place_of(source),
        "files": [place_of(file) for file in (source, *helpers)],
        "command": command.name,
        "start": _start_page(command),
        "home": home_page(hosts[0]),
        "reachable": hosts + resources,
        "args": [argument.name for argument in command.args],
        "cookies": needs.cookies,
        "optional": optional,
    }
    notes = []
    if needs.variables:
        notes.append(
            f"It looks for {', '.join(needs.variables[:10])} in the environment: use --input variables.env."
        )
    if needs.saves:
        notes.append("A file that it saves by a relative path comes back under --out.")
    if needs.cookies:
        notes.append(f"It looks for the cookies {', '.join(needs.cookies[:10])}. No HttpOnly value is shown.")
    return ImportDraft(
        source=source,
        name=command.name,
        description=command.description,
        hosts=hosts,
        access=access,
        language="typescript",
        files=adapter_files("opencli", "run", facts),
        helpers=helpers,
        args=args,
        fields=fields,
        notes=notes,
    )


def _start_page(command: DeclaredCommand) -> str | None:
    if command.start == f"https://{command.domain}":
        return home_page(normalize_host(command.domain))
    return command.start or None


def _argument(declared: DeclaredArgument) -> Argument:
    """The source applies its own defaults, since some commands ask whether a value was given."""
    remarks = [f"one of: {', '.join(declared.choices)}"] if declared.choices else []
    remarks += [f"default: {declared.default}"] if declared.default else []
    description = f"{declared.help} ({'; '.join(remarks)})" if remarks else declared.help
    kind = TYPE_NAMES.get(declared.type, "string")
    return Argument(declared.name, description, kind, declared.required and not declared.default)
