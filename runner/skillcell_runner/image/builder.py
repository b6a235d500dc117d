"""Building a stage of the Dockerfile. Its tag is a digest of all that goes in, so none is ever stale."""

import collections
import fcntl
import hashlib
import io
import os
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from docker import DockerClient
from docker.errors import DockerException

from skillcell_runner.backends.podman import is_podman
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image import credentials
from skillcell_runner.image.bases import Bases
from skillcell_runner.image.programs import Progress, download_hint, proxy_variables, without_passwords

BuildContext = Mapping[str, bytes]

RECIPE_DIR = Path(__file__).parent


def tag_for(stage: str, context: BuildContext) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(context.items()):
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return f"skillcell-{stage}:{digest.hexdigest()[:12]}"


@contextmanager
def building(progress: Progress) -> Iterator[None]:
    """Be this user's only builder. The lock is in no home, since all homes share the engine's images."""
    path = Path(tempfile.gettempdir(), f"skillcell-image-{os.getuid()}.lock")
    try:
        with os.fdopen(os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress("waiting for another process that is building skillcell's images")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except (DockerException, OSError) as error:
        cause = getattr(error, "explanation", None) or error
        raise SandboxUnavailable(
            f"An image could not be built: {cause}.", "Run `skillcell doctor --fix`."
        ) from error


def build(
    client: DockerClient,
    context: BuildContext,
    stage: str,
    bases: Bases,
    progress: Progress,
    environ: Mapping[str, str],
    labels: dict[str, str] | None = None,
) -> None:
    tag = tag_for(stage, context)
    progress(f"building the image {tag}")
    # The engine keeps proxy variables out of an image's history, and no image is made of the stage with pip.
    inherited = proxy_variables(environ) | {
        name: environ[name] for name in ["PIP_INDEX_URL"] if name in environ
    }
    # Podman 4.3 refuses a pattern that matches nothing. Docker gets no empty file, to share compose's cache.
    if (authorities := bases.authorities_to_add(environ)) or is_podman(client.api.info()):
        context = {**context, "extra-ca.pem": authorities}
    recent: collections.deque[str] = collections.deque(maxlen=12)
    step = ""
    credentials.send_none_with_builds(client.api)
    for message in client.api.build(
        fileobj=_archive(context),
        custom_context=True,
        target=stage,
        tag=tag,
        buildargs=inherited | bases.build_arguments,
        labels=labels,
        network_mode=bases.build_network(environ),
        forcerm=True,
        decode=True,
    ):
        if "error" in message:
            said = "\n".join([f"The image {tag} could not be built:", *recent, message["error"]])
            hint = "Check that builds can reach apt's and pip's mirrors, then run `skillcell doctor --fix`."
            raise SandboxUnavailable(without_passwords(said), download_hint(said, hint))
        for line in filter(None, map(str.strip, message.get("stream", "").splitlines())):
            recent.append(line)
            if line.startswith("Step "):
                step = line
            elif line.startswith("---> Running in") and (installs := _installs(step)):
                progress(f"  {installs}")


def _installs(step: str) -> str:
    """What a slow step installs, from the builder's line for it."""
    found = re.match(r"Step (\S+) : RUN .*?(?:--no-install-recommends| -r /)([^&]+)", step)
    return f"step {found[1]}: installing {' '.join(found[2].split())}" if found else ""


def _archive(context: BuildContext) -> io.BytesIO:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in context.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    packed.seek(0)
    return packed
