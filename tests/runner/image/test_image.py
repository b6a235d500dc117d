import json
import re
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import docker
import pytest

from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image import bases
from skillcell_runner.image.builder import RECIPE_DIR, tag_for
from skillcell_runner.image.bun import BUN_VERSION
from skillcell_runner.image.cell import cell_image_has_bun, cell_image_tag, ensure_cell_image, read_recipe
from tests.support.packaging import ROOT
from tests.support.site import Response


@pytest.mark.parametrize(
    ("name", "old", "new", "stale"),
    [
        ("Dockerfile", "python3 tzdata", "python3", True),
        ("Dockerfile", 'CMD ["python3"]', 'CMD ["sh"]', True),
        ("cell.txt", "selectolax==", "selectolax==0", True),
        ("Dockerfile", "Only a runtime", "Reworded", False),
        ("Dockerfile", "fonts-liberation", "fonts-noto", False),
    ],
)
def test_the_tag_changes_with_all_that_goes_into_the_image(tmp_path, name, old, new, stale):
    for copied in ("Dockerfile", "cell.txt"):
        shutil.copy(RECIPE_DIR / copied, tmp_path)
    text = (tmp_path / name).read_text()
    assert old in text
    (tmp_path / name).write_text(text.replace(old, new))
    assert (tag_for("cell", read_recipe(tmp_path)) != cell_image_tag()) is stale


def test_every_file_names_the_same_bases():
    for name in ("Dockerfile", "compose.yaml"):
        text = (ROOT / name).read_text()
        assert bases.PUBLISHED_BASE in text
        assert bases.PUBLISHED_BUN in text
    assert f"bun={BUN_VERSION}" in (ROOT / "scripts/tools").read_text()


def test_the_image_is_a_compiled_runtime_for_a_plain_user(docker_client, cell_image):
    script = (
        "import asyncio, os, shutil, selectolax.lexbor;"
        "compiled = [os.path.exists(module.__cached__) for module in (asyncio, selectolax)];"
        "print(os.getuid(), compiled, shutil.which('pip'))"
    )
    printed = docker_client.containers.run(
        cell_image, ["python3", "-B", "-c", script], remove=True, network_mode="none"
    )
    assert printed == b"65532 [True, True] None\n"


@pytest.fixture
def recipe(docker_client, cell_image):
    """Makes recipes that build at once and that no other test has."""
    made = []

    def make(step):
        text = f"FROM {cell_image} AS cell\nLABEL test={secrets.token_hex()}\n{step}\n"
        made.append({"Dockerfile": text.encode()})
        return made[-1]

    yield make
    for one in made:
        with suppress(docker.errors.ImageNotFound):
            docker_client.images.remove(tag_for("cell", one))


@pytest.mark.slow
def test_racers_build_a_missing_image_once(docker_client, recipe):
    changed, said = recipe("ENV CHANGED=1"), []
    with ThreadPoolExecutor(3) as threads:
        tags = set(
            threads.map(lambda _: ensure_cell_image(docker_client, said.append, recipe=changed), "abc")
        )
    (tag,) = tags
    assert "CHANGED=1" in docker_client.images.get(tag).attrs["Config"]["Env"]
    assert [line for line in said if line.startswith("building")] == [f"building the image {tag}"]


@pytest.mark.slow
def test_a_failed_build_shows_its_output_and_tags_nothing(docker_client, recipe):
    broken = recipe("RUN echo the mirror is $((400 + 4)) && false")
    with pytest.raises(SandboxUnavailable, match="the mirror is 404"):
        ensure_cell_image(docker_client, print, recipe=broken)
    assert not bases.has_image(docker_client, tag_for("cell", broken))


@pytest.mark.slow
def test_an_image_without_bun_is_rebuilt_only_on_request(docker_client, cell_image, recipe, monkeypatch):
    def bases_with(bun):
        monkeypatch.setattr(
            "skillcell_runner.image.cell.prepare_bases", lambda *_: bases.Bases(cell_image, bun)
        )

    one = recipe("ENV CHANGED=1")
    bases_with(None)
    tag = ensure_cell_image(docker_client, print, recipe=one)
    without = docker_client.images.get(tag)
    bases_with(cell_image)
    assert not cell_image_has_bun(docker_client, ensure_cell_image(docker_client, print, recipe=one))
    assert cell_image_has_bun(
        docker_client, ensure_cell_image(docker_client, print, recipe=one, retry_bun=True)
    )
    without.remove(noprune=True)


class Engine(dict):
    """The pages of a site that answers as an engine's image API does, with or without a registry."""

    def __init__(self, images, registry):
        self.images, self.registry, self.pulls = set(images), registry, []

    def get(self, path, default):
        return self.answer

    def answer(self, request):
        if request.path.endswith("/images/create"):
            self.pulls.append(f"{request.query['fromImage']}:{request.query['tag']}")
            if not self.registry:
                return Response(json.dumps({"message": "no route to the registry"}), 500)
            self.images.add(self.pulls[-1])
            return "{}"
        if re.search("/images/(.*)/json", request.path)[1] in self.images:
            return json.dumps({"Id": "sha256:0"})
        return Response(json.dumps({"message": "No such image"}), 404)


@pytest.fixture
def prepare(make_site, tmp_path):
    def prepare(engine, **variables):
        site, said = make_site(), []
        site.pages = engine
        environ = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), **variables}
        with closing(docker.DockerClient(site.origin, version="1.41")) as client:
            return bases.prepare_bases(client, said.append, environ), "\n".join(said)

    return prepare


def test_the_published_bases_are_pulled_where_a_registry_answers(prepare):
    engine = Engine([], registry=True)
    chosen, _ = prepare(engine)
    assert engine.pulls == [chosen.base, chosen.bun] == [bases.PUBLISHED_BASE, bases.PUBLISHED_BUN]
    assert chosen.build_network({"HTTPS_PROXY": "http://localhost:1@proxy.example:3128"}) == "default"
    assert chosen.build_network({"HTTPS_PROXY": "http://me:pw@127.0.0.1:3128"}) == "host"


def test_python_skills_get_an_image_where_bun_cannot_be_had(prepare):
    chosen, said = prepare(Engine([bases.LOCAL_BASE], registry=False))
    assert chosen.build_arguments == {"BASE_IMAGE": bases.LOCAL_BASE, "BUN_IMAGE": bases.LOCAL_BASE}
    assert "no route to the registry" in said
    assert "only Python skills" in said


@pytest.mark.parametrize(("packages_only", "pulls"), [("1", []), ("0", [bases.PUBLISHED_BASE])])
def test_with_nothing_to_pull_the_missing_program_is_named(prepare, packages_only, pulls):
    engine = Engine([], registry=False)
    with pytest.raises(bases.BootstrapMissing, match="mmdebstrap"):
        prepare(engine, SETUP_FROM_PACKAGES=packages_only)
    assert engine.pulls == pulls


def test_an_mmdebstrap_without_its_helpers_counts_as_missing(prepare, tmp_path):
    (tmp_path / "mmdebstrap").write_text("#!/bin/sh\necho 'E: unable to pick chroot mode'\nexit 25\n")
    (tmp_path / "mmdebstrap").chmod(0o755)
    with pytest.raises(bases.BootstrapMissing, match="fakechroot"):
        prepare(Engine([], registry=False), SETUP_FROM_PACKAGES="1")


def test_the_users_own_ca_bundle_comes_before_the_systems(tmp_path):
    bundle = tmp_path / "company.pem"
    bundle.touch()
    assert bases.host_ca_bundle({"PIP_CERT": str(tmp_path / "gone"), "SSL_CERT_FILE": str(bundle)}) == bundle
