"""Builds the service's images from this installation, a wheel as well as a checkout.

Prints their tags as JSON. With --bases it only prepares the base images, and prints compose's variables.
"""

import argparse
import os
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from docker import DockerClient

import skillcell
import skillcell_runner
import skillcell_server
from skillcell.cli.console import Console
from skillcell.company_network import download_environment
from skillcell.config import load_settings
from skillcell.errors import ExitCode, Reason
from skillcell_runner.image.bases import BOOTSTRAP_PACKAGES, Bases, BootstrapMissing, has_image, prepare_bases
from skillcell_runner.image.builder import RECIPE_DIR, BuildContext, build, building, tag_for
from skillcell_runner.image.cell import ensure_cell_image
from skillcell_runner.image.programs import Progress
from skillcell_server.doctor.docker_engine import the_engine
from skillcell_server.doctor.outcome import exit_code_of
from skillcell_server.doctor.packages import install_packages
from skillcell_server.library.library import bundled_dir


def service_context() -> BuildContext:
    """This installation's files, laid out as a checkout."""
    packages = {"client": skillcell, "runner": skillcell_runner, "server": skillcell_server}
    folders = {
        f"{place}/{package.__name__}": Path(package.__path__[0]) for place, package in packages.items()
    }
    if not bundled_dir().is_relative_to(folders["server/skillcell_server"].resolve()):
        folders["skills"] = bundled_dir()
    files = {
        f"{place}/{path.relative_to(folder)}": path
        for place, folder in folders.items()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    files["Dockerfile"] = RECIPE_DIR / "Dockerfile"
    files |= {f"requirements/{name}": RECIPE_DIR / name for name in ("cell.txt", "runtime.txt")}
    return {name: path.read_bytes() for name, path in files.items()}


def ensure_bases(client: DockerClient, progress: Progress, environ: Mapping[str, str]) -> Bases:
    try:
        return prepare_bases(client, progress, environ)
    except BootstrapMissing:
        install_packages(BOOTSTRAP_PACKAGES, Reason.SANDBOX_UNAVAILABLE, environ, progress)
    return prepare_bases(client, progress, environ)


def ensure_service_images(
    client: DockerClient, progress: Progress, environ: Mapping[str, str]
) -> dict[str, str]:
    context = service_context()
    tags = {stage: tag_for(stage, context) for stage in ("browser", "server")}
    if missing := [stage for stage, tag in tags.items() if not has_image(client, tag)]:
        # After a wait for a racer, these builds find every step in the cache.
        with building(progress):
            bases = ensure_bases(client, progress, environ)
            for stage in missing:
                build(client, context, stage, bases, progress, environ)
    return {"cell": ensure_cell_image(client, progress, environ), **tags}


def main(console: Console) -> ExitCode:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bases", action="store_true")
    only_bases = parser.parse_args().bases
    raw = load_settings(os.environ)
    environ = download_environment(raw.get("upstream_proxy"), raw.get("extra_ca"), os.environ)
    with closing(the_engine()) as client:
        if only_bases:
            with building(console.note):
                bases = ensure_bases(client, console.note, environ)
            for name, value in {
                **bases.build_arguments,
                "BUILD_NETWORK": bases.build_network(environ),
            }.items():
                console.print(f"{name}={value}")
        else:
            console.json(ensure_service_images(client, console.note, environ))
    return ExitCode.DONE


if __name__ == "__main__":
    sys.exit(exit_code_of(main))
