"""The manifest: what a skill says of itself in the front matter of SKILL.md."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.skills.folder import MANIFEST, SkillFolder
from skillcell.skills.frontmatter import FrontMatter, read_front_matter
from skillcell.skills.guard_fields import read_rules
from skillcell.skills.names import NAME_RULE, is_skill_name
from skillcell.skills.schema import checked_schema
from skillcell.skills.values import TYPE_NAMES, ValueType, checked_value
from skillcell.skills.writes import WriteRule
from skillcell.skills.yamltree import LineError, YamlNode

Access = Literal["read", "write", "script", "admin"]
_T = TypeVar("_T")

FROM_ARGS = "from-args"
FIELDS = (
    *("name", "host", "description", "triggers", "version", "source", "args", "trusted"),
    *("access", "network", "login", "login_marker", "secrets", "output", "writes", "resources"),
    "browser",
)
_ARGUMENT_FIELDS = ("name", "description", "type", "required", "default")
_ACCESS: Mapping[str, Access] = {"read": "read", "write": "write", "script": "script", "admin": "admin"}
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_MAX_HOSTS = 100


@dataclass(frozen=True)
class Argument:
    name: str
    description: str = ""
    type: ValueType = "string"
    required: bool = False
    default: str | None = None


@dataclass(frozen=True)
class Manifest:
    name: str
    hosts: tuple[str, ...]
    hosts_from_args: bool = False
    description: str = ""
    triggers: tuple[str, ...] = ()
    version: str = ""
    source: str = ""
    args: tuple[Argument, ...] = ()
    trusted: bool = False
    access: Access = "write"
    strict_network: bool = False
    login: str | None = None
    login_marker: str | None = None
    secrets: tuple[str, ...] = ()
    output: Mapping[str, Any] | None = None
    unknown: Mapping[str, Any] = field(default_factory=dict)
    # What loaded, but perhaps not as the author meant.
    warnings: tuple[str, ...] = ()
    writes: tuple[WriteRule, ...] | None = None  # None when the manifest does not ask for the guard
    resources: tuple[str, ...] = ()
    resources_problem: str = ""  # why an unguarded skill's `resources` was ignored
    browser: bool = True

    @property
    def guarded(self) -> bool:
        return self.writes is not None


def parse_manifest(folder: SkillFolder, *, in_tier: bool = False) -> Manifest:
    """In a tier the folder gives the name, since lookup goes by it; elsewhere `name` does."""
    return read_manifest(folder.name, folder.files[MANIFEST], in_tier=in_tier)


def read_manifest(folder_name: str, data: bytes, *, in_tier: bool = False) -> Manifest:
    try:
        return _Reader(read_front_matter(data, FIELDS)).manifest(folder_name, in_tier)
    except LineError as error:
        message = f"Skill {folder_name}: {MANIFEST}, line {error.line}: {error.cause}"
        details = {"file": MANIFEST, "line": str(error.line)}
        raise SkillcellError(Reason.BAD_SKILL, message, error.hint, details) from None


class _Reader:
    def __init__(self, front: FrontMatter) -> None:
        self._front = front
        self._fields = front.fields
        self._warnings: list[str] = []

    def manifest(self, folder_name: str, in_tier: bool) -> Manifest:
        fields = self._fields
        hosts = self._hosts()
        access: Access = _choice(fields.get("access"), "access", _ACCESS, "write")
        browser = self._browser()
        guarded = "writes" in fields or access == "script" or not browser
        try:
            resources, resources_problem = self._resources(), ""
        except LineError as error:
            if guarded:
                raise
            resources, resources_problem = (), f"{MANIFEST}, line {error.line}: {error.cause}"
        manifest = Manifest(
            name=self._name(folder_name, in_tier),
            hosts=hosts,
            hosts_from_args=not hosts,
            description=" ".join(self._prose(fields.get("description"), "description").split()),
            triggers=tuple(filter(None, (self._prose(node, "triggers") for node in self._items("triggers")))),
            version=self._prose(fields.get("version"), "version"),
            source=self._prose(fields.get("source"), "source"),
            args=self._arguments(),
            trusted=self._trusted(),
            access=access,
            strict_network=_choice(fields.get("network"), "network", {"strict": True}, False),
            login=self._login(),
            login_marker=self._prose(fields.get("login_marker"), "login_marker") or None,
            secrets=self._secrets(),
            output=self._output(),
            unknown=self._unknown(),
            warnings=tuple(self._warnings),
            writes=read_rules(self._items("writes"), hosts + resources) if guarded else None,
            resources=resources,
            resources_problem=resources_problem,
            browser=browser,
        )
        if manifest.login_marker and not browser:
            cause = "`login_marker` cannot be used with `browser: false`, because only a browser looks for it"
            hint = "Leave it out, and give `login` a page that redirects or answers 401 when signed out"
            raise LineError(fields["login_marker"].line, cause, hint)
        if access == "script" and manifest.secrets:
            cause = "`access: script` cannot be used with `secrets`, because a script could read them"
            raise LineError(fields["secrets"].line, cause, "Sign in with a profile instead: set `login`")
        if manifest.hosts_from_args:
            self._check_from_args(manifest)
        return manifest

    def _name(self, folder_name: str, in_tier: bool) -> str:
        node = self._fields.get("name")
        declared = _word(node, "name")
        line = node.line if node else self._front.first_line
        if declared and not in_tier:
            if not is_skill_name(declared):
                raise LineError(line, f"{declared[:80]!r} cannot be a skill's name", NAME_RULE)
            return declared
        if not is_skill_name(folder_name):
            hint = "Rename the folder" if in_tier else "Set `name`, or rename the folder"
            raise LineError(line, "the folder's name cannot be a skill's name", f"{hint}. {NAME_RULE}")
        if declared and declared != folder_name:
            self._warn(line, f"`name` is {declared[:80]!r}, but the skill goes by its folder's name")
        return folder_name

    def _hosts(self) -> tuple[str, ...]:
        """Empty for `from-args`."""
        entries = [(node.line, text) for node in self._items("host") for text in _host_entries(node)]
        if not entries:
            node = self._fields.get("host") or self._fields.get("hosts")
            hint = "Name the site that the skill opens, as in `host: example.com`"
            raise LineError(node.line if node else self._front.first_line, "`host` is missing", hint)
        if len(entries) > _MAX_HOSTS:
            raise LineError(
                entries[0][0], f"there are over {_MAX_HOSTS} hosts", "A host covers its subdomains"
            )
        hosts = []
        for line, text in entries:
            if text.lower() == FROM_ARGS:
                if len(entries) > 1:
                    raise LineError(line, f"`{FROM_ARGS}` is mixed with other hosts", "Keep one or the other")
                return ()
            try:
                hosts.append(normalize_host(text.removeprefix("*.")))
            except ValueError as error:
                raise LineError(line, f"`host`: {error}", "Write it as in `host: example.com`") from None
        return tuple(dict.fromkeys(hosts))

    def _resources(self) -> tuple[str, ...]:
        hosts = []
        for node in self._items("resources"):
            for text in _host_entries(node, "resources"):
                try:
                    hosts.append(normalize_host(text.removeprefix("*.")))
                except ValueError as error:
                    hint = "Write it as in `resources: [cdn.example.net]`"
                    raise LineError(node.line, f"`resources`: {error}", hint) from None
            if len(hosts) > _MAX_HOSTS:
                cause = f"`resources` has over {_MAX_HOSTS} hosts"
                raise LineError(node.line, cause, "A host covers its subdomains")
        return tuple(dict.fromkeys(hosts))

    def _browser(self) -> bool:
        node = self._fields.get("browser")
        if node and not isinstance(node.as_json(), bool):
            self._warn(node.line, "`browser` is ignored, because it is neither `true` nor `false`")
        return node is None or node.as_json() is not False

    def _arguments(self) -> tuple[Argument, ...]:
        node = self._fields.get("args")
        if node and isinstance(node.value, dict) and "name" not in node.value:
            specs = [_named(name, spec) for name, spec in node.value.items()]
        else:
            specs = self._items("args")
        arguments: dict[str, Argument] = {}
        for spec in specs:
            argument = self._argument(spec)
            if arguments.setdefault(argument.name, argument) is not argument:
                raise LineError(spec.line, f"the argument {argument.name} is declared twice", "Keep one")
        return tuple(arguments.values())

    def _argument(self, node: YamlNode) -> Argument:
        spec = (
            {k.lower(): v for k, v in node.value.items()} if isinstance(node.value, dict) else {"name": node}
        )
        self._warn_of_typos(spec, _ARGUMENT_FIELDS)
        name = _word(spec.get("name"), "name")
        if not re.fullmatch(r"[^\s=\x00-\x1f]{1,64}", name):
            hint = "Begin it with `- name: NAME`, with no space or = in the name"
            raise LineError(node.line, "an argument has no usable `name`", hint)
        kind: ValueType = _choice(spec.get("type"), "type", TYPE_NAMES, "string")
        default = None
        if (given := spec.get("default")) and ((text := self._prose(given, "default")) or given.quoted):
            try:
                default = checked_value(kind, str(given.value) if given.quoted else text)
            except ValueError as error:
                raise LineError(
                    given.line, f"the default of {name} {error}", "Change it, or `type`"
                ) from None
        description = self._prose(spec.get("description"), "description")
        required = _choice(spec.get("required"), "required", _YES_OR_NO, False)
        return Argument(name, description, kind, required, default)

    def _trusted(self) -> bool:
        node = self._fields.get("trusted")
        if node is None or node.is_null:
            return False
        if node.as_json() is not True and str(node.value).lower() not in ("false", "no", "off", "0"):
            self._warn(node.line, "`trusted` is off, because only an unquoted `true` turns it on")
        return node.as_json() is True

    def _login(self) -> str | None:
        node = self._fields.get("login")
        if node is None or not (text := _word(node, "login")):
            return None
        try:
            return checked_value("url", text)
        except ValueError as error:
            raise LineError(node.line, f"`login` {error}", "Name a page that needs a sign-in") from None

    def _secrets(self) -> tuple[str, ...]:
        names = []
        for node in self._items("secrets"):
            for name in _word(node, "secrets").replace(",", " ").split():
                if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}", name):
                    hint = "List names as given to `skillcell secret set`, never values"
                    raise LineError(node.line, "an entry of `secrets` is not a secret's name", hint)
                names.append(name)
        return tuple(dict.fromkeys(names))

    def _output(self) -> Mapping[str, Any] | None:
        node = self._fields.get("output")
        return None if node is None or node.is_null else checked_schema(node)

    def _unknown(self) -> dict[str, Any]:
        self._warn_of_typos(self._fields, FIELDS)
        return {key: node.as_json() for key, node in self._fields.items() if key not in FIELDS}

    def _warn_of_typos(self, given: Mapping[str, YamlNode], known: tuple[str, ...]) -> None:
        for key in [key for key in given if key not in known][:20]:
            from difflib import get_close_matches

            for meant in get_close_matches(key[:40].lower(), set(known) - set(given), 1, 0.82):
                self._warn(given[key].line, f"`{key[:40]}` is ignored; did you mean `{meant}`?")

    def _check_from_args(self, manifest: Manifest) -> None:
        line = self._fields["host"].line
        if manifest.login or manifest.secrets or manifest.access in ("script", "admin"):
            cause = f"`host: {FROM_ARGS}` cannot be used with `login`, `secrets`, or script or admin access"
            raise LineError(line, cause, "Name the hosts instead")
        if not any(argument.type == "url" for argument in manifest.args):
            cause = f"`host: {FROM_ARGS}` needs an argument with `type: url`"
            raise LineError(line, cause, "Declare one under `args`")

    def _items(self, key: str) -> list[YamlNode]:
        """A list, where one value may stand for a list of one."""
        node = self._fields.get(key)
        nodes = [] if node is None else node.value if isinstance(node.value, list) else [node]
        return [item for item in nodes if not item.is_null]

    def _prose(self, node: YamlNode | None, key: str) -> str:
        """Free text, in which `a: b`, `[a]` and `#a` are not YAML's mapping, list and comment."""
        if node is None:
            return ""
        typed = self._front.source(node).split(" # ")[0].rstrip()
        if not isinstance(node.value, str):
            children = node.value.values() if isinstance(node.value, dict) else node.value
            if typed.startswith("- ") or any(child.line != node.line for child in children):
                raise LineError(node.line, f"`{key}` must be text", "Put it on one line, or quote it")
            if isinstance(node.value, dict) and not typed.startswith("{"):
                return " ".join(
                    f"{word}: {self._prose(rest, key)}" for word, rest in node.value.items()
                ).strip()
            return typed
        after = typed.removeprefix(node.value).lstrip()
        takes_hash = not node.value or key in ("description", "triggers", "login_marker")
        if takes_hash and not node.quoted and typed.startswith(node.value) and re.match(r"#\w", after):
            return typed
        return "" if node.is_null else node.value.strip()

    def _warn(self, line: int, text: str) -> None:
        self._warnings.append(f"{MANIFEST}, line {line}: {text}")


def _word(node: YamlNode | None, key: str) -> str:
    if node is None or node.is_null:
        return ""
    if not isinstance(node.value, str):
        raise LineError(node.line, f"`{key}` must be a single value", "Check the indentation and brackets")
    return node.value.strip().strip("“”‘’`")


def _choice(node: YamlNode | None, key: str, choices: Mapping[str, _T], default: _T) -> _T:
    if node is None or not (text := _word(node, key)):
        return default
    if (word := unicodedata.normalize("NFKC", text).lower()) not in choices:
        spellings = {value: name for name, value in reversed(list(choices.items()))}
        hint = f"Use {' or '.join(sorted(spellings.values()))}, or leave it out"
        raise LineError(node.line, f"`{key}` cannot be {text[:60]!r}", hint)
    return choices[word]


def _host_entries(node: YamlNode, key: str = "host") -> list[str]:
    # A comma within a pasted URL's path separates nothing, unless a space follows it.
    text = _word(node, key)
    return [entry.strip(" <>") for entry in re.split(r",\s" if "/" in text else ",", text) if entry.strip()]


def _named(name: str, spec: YamlNode) -> YamlNode:
    """An entry of `args` written as a mapping from names, in the form of a list entry."""
    fields = spec.value if isinstance(spec.value, dict) else {"description": spec}
    return YamlNode({**fields, "name": YamlNode(name, spec.line, 0, quoted=True)}, spec.line, spec.column)
