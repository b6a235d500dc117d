"""Registry credentials. Our bases are public, so a credential helper that fails must not stop the set-up."""

import json
import tempfile

from docker import APIClient, auth
from docker.errors import DockerException

from skillcell_runner.image.programs import Progress


def for_pulling(progress: Progress) -> dict[str, str]:
    """The user's sign-in to the public registry, if it can be read. It raises their limit on pulls."""
    try:
        return auth.load_config().resolve_authconfig() or {}
    except (DockerException, OSError, RuntimeError, ValueError) as error:
        progress(f"pulling without credentials, since Docker's credential helper failed: {error}")
        return {}


def send_none_with_builds(api: APIClient) -> None:
    """The SDK asks every helper before a build, though ours start from images that the engine has."""
    with tempfile.NamedTemporaryFile("w") as config:
        # With no entry at all, it would read the user's file again.
        json.dump({"auths": {auth.INDEX_URL: {}}}, config)
        config.flush()
        api.reload_config(config.name)
