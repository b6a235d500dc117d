"""The files of a new skill, which passes its test and replays as it stands."""

import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host, split_host
from skillcell.sdk import sdk_file
from skillcell.skills.folder import MANIFEST, REPLAY_HAR, SCRIPTS, TESTS, Language
from skillcell.skills.manifest import FROM_ARGS
from skillcell.skills.names import require_skill_name

_URL_ARGUMENT = "  - name: url\n    description: The page\n    type: url\n    required: true\n"


def scaffold(name: str, hosts: Sequence[str], language: Language) -> dict[str, bytes]:
    values = {"name": require_skill_name(name)}
    if list(hosts) == [FROM_ARGS]:
        url = "https://example.com/"
        address = 'args()["url"]' if language == "python" else "args().url"
        values |= {"host": FROM_ARGS, "args": _URL_ARGUMENT, "address": address}
    else:
        names = [_host(host) for host in hosts]
        url = f"{_scheme(hosts[0])}://{names[0]}/"
        field = names[0] if len(names) == 1 and "[" not in names[0] else json.dumps(names)
        values |= {"host": field, "args": "", "address": json.dumps(url)}

    def filled(path: str) -> bytes:
        template = files(__package__).joinpath("templates", f"{path.rpartition('/')[2]}.in")
        return Template(template.read_text("utf-8")).substitute(values, url=url).encode()

    sdk_path, sdk = sdk_file(language)
    return {path: filled(path) for path in (MANIFEST, SCRIPTS[language], TESTS[language], REPLAY_HAR)} | {
        sdk_path: sdk
    }


def _host(text: str) -> str:
    try:
        if text == FROM_ARGS:
            raise ValueError(f"{FROM_ARGS} cannot be combined with other hosts")
        return normalize_host(text)
    except ValueError as error:
        raise SkillcellError(Reason.BAD_USAGE, f"--host: {error}", "Write it as in example.com") from None


def _scheme(host: str) -> str:
    if host.lower().startswith(("http://", "https://")):
        return host.lower().partition(":")[0]
    name, port = split_host(host)
    return "http" if name.endswith("localhost") or name[-1].isdigit() or port not in (None, 443) else "https"
