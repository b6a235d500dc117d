"""The server's settings. docs/settings.md is generated from the descriptions here."""

import difflib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from skillcell.company_network import download_environment
from skillcell.errors import Reason, SkillcellError
from skillcell.units import parse_duration, parse_size

# Read by the client or by a skill, and of no concern to a server.
CLIENT_KEYS = frozenset({"address", "token", "slot", "judge_key", "out", "in"})


def _from_text(parse: Callable[[str], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isascii() or not port.isdigit() or int(port) > 65535:
        raise ValueError(f"{address!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def _checked_address(address: str) -> str:
    split_address(address)
    return address


Duration = Annotated[float, _from_text(parse_duration), Field(gt=0)]
Size = Annotated[int, _from_text(parse_size), Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Names = Annotated[tuple[str, ...], _from_text(lambda text: [p.strip() for p in text.split(",") if p.strip()])]
Address = Annotated[str, AfterValidator(_checked_address)]
Location = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]  # noqa: PTH111


def _default(value: object, description: str) -> Any:
    return Field(default=value, description=description)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True, allow_inf_nan=False)

    home: Location = _default("~/.skillcell", "Keys, database and global skills")
    listen: Address | None = _default(None, "An extra TCP address for gRPC, as HOST:PORT")
    tls_cert: Location | None = _default(None, "PEM certificate chain for `LISTEN`")
    tls_key: Location | None = _default(None, "PEM private key for `LISTEN`")
    tls_ca: Location | None = _default(None, "PEM roots by which clients and replicas verify a server")
    allow_plaintext: bool = _default(False, "Waive TLS off loopback")
    database_url: str | None = _default(
        None, "A `postgresql://` or `sqlite:///` URL; else SQLite in the home"
    )
    key_file: Location | None = _default(
        None, "The master key, kept outside the home; else `master.key` in it"
    )
    skills_dir: Location | None = _default(None, "Global skills; else `skills` in the home")
    uploads_dir: Location | None = _default(
        None, "Uploads that wait for their call; else `uploads` in the home"
    )
    peer_address: Address | None = _default(None, "Where other replicas reach this one's `LISTEN`")
    reconnect_after: Annotated[Duration, Field(ge=1, le=86400)] = _default(
        "5m", "A replica has its clients connect again after this long, from 1 s to a day"
    )

    sandbox: Literal["auto", "docker", "bubblewrap", "kubernetes"] = _default(
        "auto", "`docker`, `bubblewrap` or `kubernetes`; `auto` is Docker where an engine answers"
    )
    oci_runtime: str | None = _default(None, "Docker runtime or RuntimeClass for cells, such as `runsc`")
    cell_image: str | None = _default(None, "Use this cell image as it is, and build none")
    bun: str | None = _default(None, "Bun for bubblewrap cells; else the one on `PATH`")
    kubernetes_namespace: str = _default("skillcell-cells", "The namespace of the cells' pods")
    kubernetes_cut_network: bool = _default(
        True, "A pod's guest cuts its own network; if false, the NetworkPolicy alone must"
    )
    warm_cells: Annotated[int, Field(ge=0)] = _default(
        1, "Idle cells; up to eight times as many wait under load"
    )

    browser: str | None = _default(
        None, "A Chromium path, or a remote browser's `ws://` endpoint; else found"
    )
    browser_locale: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")] = _default(
        "en-US", "The language that pages are asked for, such as `pt-BR`; also their date and number formats"
    )
    allow_unsandboxed_browser: bool = _default(False, "Waive Chromium's sandbox where it cannot start")
    guard: bool = _default(False, "Put every run and browse under the request guard")
    allow_private: Names = _default((), "Non-public networks or hosts that pages may reach, comma-separated")
    upstream_proxy: str | None = Field(
        default=None,
        repr=False,
        description="The company's proxy, as `http://USER:PASSWORD@HOST:PORT`, or `env` for `HTTPS_PROXY`",
    )
    extra_ca: Location | None = _default(None, "A PEM file of more certificate authorities to trust")
    proxy_host: str = _default("127.0.0.1", "The address that the egress proxy binds")
    proxy_advertised_host: str | None = _default(None, "The proxy's host as a remote browser reaches it")
    warm_contexts: Annotated[int, Field(ge=0)] = _default(1, "Idle browser contexts; they grow likewise")

    timeout: Duration = _default("60s", "A run's timeout, unless it names one")
    max_timeout: Duration = _default("1h", "The longest timeout that a run may name")
    max_output_bytes: Size = _default("1MiB", "A script's stdout")
    max_log_bytes: Size = _default(
        "4MiB", "A script's stderr; more is dropped, and four times it fails the run"
    )
    max_skill_bytes: Size = _default("20MiB", "A skill's folder")
    max_skill_files: Count = _default(2000, "Files in a skill's folder")
    max_manifest_bytes: Size = _default("256KiB", "`SKILL.md`")
    max_reply_bytes: Size = _default("32MiB", "A browser command's reply")
    max_transfer_bytes: Size = _default("100MiB", "Files into a run, and files out of it")
    cell_memory_bytes: Size = _default("512MiB", "A cell's memory")
    cell_cpus: Annotated[float, Field(gt=0)] = _default(1, "A cell's CPUs")
    cell_tasks: Count = _default(256, "A cell's processes and threads")
    cell_scratch_bytes: Size = _default("128MiB", "A cell's scratch space")
    page_memory_bytes: Size = _default(
        "2GiB", "The pages of one run or browse, with their frames and workers"
    )
    max_tabs: Count = _default(16, "Tabs of one run or browse")
    max_running: Count = _default(24, "Runs under way at once; more wait in the queue")
    max_queued_runs: Annotated[int, Field(ge=0)] = _default(256, "Runs in the queue; more are refused")
    batch_rate: Annotated[float, Field(ge=0)] = _default(
        5, "Pages and fetches a second that batches ask of one site; 0 is no limit"
    )
    keep_runs: Count = _default(10000, "Runs that the history keeps")
    keep_runs_for: Duration = _default("30d", "How long the history keeps a run")

    approval_wait: Duration = _default("5m", "How long a person has to answer")
    gate_triggers: Names = _default((), "More words and phrases that hold an action for approval")
    gate_sensitive_sites: Names = _default((), "More domains on which every change is held for approval")
    gate_card_fields: Names = _default((), "More names of form fields that mark a card form")
    max_browses: Count = _default(16, "Browses open at once")
    browse_idle: Duration = _default("10m", "A browse closes after this long without a command")
    suggest_skillify_after: Annotated[int, Field(ge=0)] = _default(
        0, "Suggest `skillify` after this many commands on a host with no skill; 0 is off"
    )

    console_listen: Address = _default("127.0.0.1:0", "The console's address; port 0 picks a free one")
    console_link_port: Annotated[int, Field(ge=0, le=65535)] = _default(
        0, "The port that console links name, if it is forwarded; 0 is its own"
    )
    metrics_listen: Address | None = _default(None, "Serve Prometheus metrics here")
    log_level: Literal["debug", "info", "warning", "error"] = _default("info", "The least level logged")
    drain_timeout: Duration = _default("70s", "How long runs may go on after SIGTERM")
    idle_exit: Duration = _default("30m", "A server started on demand leaves after this long with no work")


def read_settings(raw: Mapping[str, str]) -> Settings:
    """Check what `skillcell.config.load_settings` found. An empty value means the default."""
    try:
        return Settings.model_validate({key: value for key, value in raw.items() if value != ""})
    except ValidationError as error:
        fault = error.errors()[0]
        key, cause = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"SKILLCELL_{key.upper()} is wrong: {cause}",
            f"Correct the variable, or `{key}` in config.toml",
        ) from None


def setup_environment(settings: Settings) -> dict[str, str]:
    """For the programs that download and build."""
    return download_environment(settings.upstream_proxy, settings.extra_ca, os.environ)


def unknown_key_warnings(raw: Mapping[str, str]) -> list[str]:
    warnings = []
    for key in sorted(raw.keys() - Settings.model_fields.keys() - CLIENT_KEYS):
        near = difflib.get_close_matches(key, Settings.model_fields, n=1)
        warnings.append(f"There is no setting {key!r}" + (f"; did you mean {near[0]!r}?" if near else ""))
    return warnings
