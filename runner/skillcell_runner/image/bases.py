"""The images that the Dockerfile starts from: pulled where a registry answers, else made here."""

import re
import shlex
import shutil
import ssl
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError, ImageNotFound

from skillcell_runner.errors import RunnerError, SandboxUnavailable
from skillcell_runner.image import credentials
from skillcell_runner.image.bun import BUN_VERSION, install_bun
from skillcell_runner.image.programs import (
    Progress,
    packages_only,
    proxy_variables,
    run_program,
    without_passwords,
)

DEBIAN_RELEASE = "bookworm"
PUBLISHED_BASE = f"debian:{DEBIAN_RELEASE}-slim"
PUBLISHED_BUN = f"oven/bun:{BUN_VERSION}-slim"
LOCAL_BASE = f"skillcell-base:{DEBIAN_RELEASE}"
LOCAL_BUN = f"skillcell-bun:{BUN_VERSION}"

# mmdebstrap needs the others to work without root.
BOOTSTRAP_PACKAGES = ("mmdebstrap", "uidmap", "fakechroot", "fakeroot")
_ON_LOOPBACK = re.compile(r"(^|[/@])(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/?$")


class BootstrapMissing(SandboxUnavailable):
    """No base image can be pulled, and the programs that would make one are not installed."""


@dataclass(frozen=True)
class Bases:
    base: str
    bun: str | None

    @property
    def build_arguments(self) -> dict[str, str]:
        # Without Bun, its stage is the bare base, which has nothing to copy.
        return {"BASE_IMAGE": self.base, "BUN_IMAGE": self.bun or self.base}

    def build_network(self, environ: Mapping[str, str]) -> str:
        # A machine without a registry often has its package mirror where only the host can reach it.
        # So it is with a proxy on loopback, such as one that signs in to a company's.
        proxies = proxy_variables(environ)
        is_local = any(_ON_LOOPBACK.search(proxies.get(name, "")) for name in ("http_proxy", "https_proxy"))
        return "host" if self.base == LOCAL_BASE or is_local else "default"

    def authorities_to_add(self, environ: Mapping[str, str]) -> bytes:
        """What the host trusts, for a build's downloads. A base that was made here knows that already."""
        is_needed = self.base != LOCAL_BASE or environ.get("SKILLCELL_EXTRA_CA")
        return bundle.read_bytes() if is_needed and (bundle := host_ca_bundle(environ)) else b""


def has_image(client: DockerClient, tag: str) -> bool:
    try:
        client.images.get(tag)
    except ImageNotFound:
        return False
    return True


def prepare_bases(client: DockerClient, progress: Progress, environ: Mapping[str, str]) -> Bases:
    """Use what the engine has; pull what it lacks; make what cannot be pulled."""
    may_pull = not packages_only(environ)

    def existing_or_pulled(published: str, local: str) -> str | None:
        nonlocal may_pull
        for tag in (published, local):
            if has_image(client, tag):
                return tag
        may_pull = may_pull and _pull(client, published, progress)
        return published if may_pull else None

    base = existing_or_pulled(PUBLISHED_BASE, LOCAL_BASE) or _make_base(client, progress, environ)
    bun = existing_or_pulled(PUBLISHED_BUN, LOCAL_BUN) or _make_bun(client, progress, environ)
    return Bases(base, bun)


def _pull(client: DockerClient, tag: str, progress: Progress) -> bool:
    progress(f"pulling {tag}")
    try:
        client.images.pull(tag, auth_config=credentials.for_pulling(progress))
    except APIError as error:
        progress(f"cannot pull {tag}: {without_passwords(str(error.explanation))}")
        return False
    return True


def host_ca_bundle(environ: Mapping[str, str]) -> Path | None:
    named = [environ.get(name) for name in ("PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")]
    usual = ["/etc/ssl/certs/ca-certificates.crt", ssl.get_default_verify_paths().cafile]
    return next((Path(path) for path in named + usual if path and Path(path).is_file()), None)


def _make_base(client: DockerClient, progress: Progress, environ: Mapping[str, str]) -> str:
    mmdebstrap = shutil.which("mmdebstrap", path=environ.get("PATH"))
    if mmdebstrap is None:
        raise BootstrapMissing(
            f"{PUBLISHED_BASE} cannot be pulled. Building a base image needs mmdebstrap, which is missing.",
            "Run `skillcell doctor --fix`.",
        )
    progress(f"making the base image {LOCAL_BASE} from Debian's packages (about a minute)")
    command = [mmdebstrap, "--variant=apt", "--include=ca-certificates"]
    if bundle := host_ca_bundle(environ):
        progress(f"  it will trust the certificates in {bundle}")
        # The first is in use at once; the second outlives an `update-ca-certificates`.
        for path in ("/etc/ssl/certs/ca-certificates.crt", "/usr/local/share/ca-certificates/host.crt"):
            command.append(f"--customize-hook=upload {shlex.quote(str(bundle))} {path}")
    with tempfile.TemporaryDirectory(prefix="skillcell-base-") as folder:
        root = Path(folder, "root.tar")
        try:
            run_program([*command, DEBIAN_RELEASE, str(root)], environ)
        except SandboxUnavailable as error:
            if "unable to pick chroot mode" not in error.message:
                raise
            message = "Without root, mmdebstrap needs uidmap or fakechroot to make a base image."
            raise BootstrapMissing(message, "Run `skillcell doctor --fix`.") from error
        _import(client, root, LOCAL_BASE)
    return LOCAL_BASE


def _make_bun(client: DockerClient, progress: Progress, environ: Mapping[str, str]) -> str | None:
    try:
        prefix = install_bun(progress, environ).parents[1]
    except RunnerError as error:
        progress(f"going on without Bun, so only Python skills will run: {error.message}")
        return None
    with tempfile.NamedTemporaryFile(prefix="skillcell-bun-") as root:
        with tarfile.open(root.name, "w") as archive:
            archive.add(prefix, "usr/local/lib/bun", filter=_public)
            link = tarfile.TarInfo("usr/local/bin/bun")
            link.type, link.linkname = tarfile.SYMTYPE, "../lib/bun/bin/bun"
            archive.addfile(link)
        _import(client, Path(root.name), LOCAL_BUN)
    return LOCAL_BUN


def _public(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Owned by root and readable by all, whoever made the file and with whatever umask."""
    mode = 0o755 if member.mode & 0o100 else 0o644
    member.uid, member.gid, member.uname, member.gname, member.mode = 0, 0, "", "", mode
    return member


def _import(client: DockerClient, archive: Path, tag: str) -> None:
    repository, version = tag.split(":")
    answer = client.api.import_image_from_file(str(archive), repository=repository, tag=version)
    if not has_image(client, tag):
        raise SandboxUnavailable(
            f"The engine did not import {tag}: {answer}", "Check that Docker has free disk space."
        )
