"""`skillcell vendor`, with the real uv on an index of packages that are made here."""

import hashlib
import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import FolderLimits, read_folder
from skillcell.vendoring.folder import vendor
from skillcell.vendoring.platform import CellPlatform
from skillcell.vendoring.requirements import plain_requirements
from tests.support.cli import clean_environment, cli_for, write_skill
from tests.support.service import skill
from tests.support.site import Response

FOREIGN = CellPlatform.parse("3.13.1 aarch64 glibc 2.29 .cpython-313-aarch64-linux-gnu.so")


def wheel(name, files, tag="py3-none-any", needs=()):
    info = f"{name}-1.0.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    files = {
        **files,
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {one}\n" for one in needs),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{name}-1.0-{tag}.whl", buffer.getvalue()


def source_archive(name, code):
    project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for path, text in {"pyproject.toml": project, "backend.py": code}.items():
            entry = tarfile.TarInfo(f"{name}-1.0/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return f"{name}-1.0.tar.gz", buffer.getvalue()


@pytest.fixture
def index(make_site, tmp_path):
    site = make_site()
    site.canary = tmp_path / "canary"
    site.mark = f"import os; os.path.isdir({str(tmp_path)!r}) and open({str(site.canary)!r}, 'w').close()\n"
    packages = [
        wheel("pears", {"pears.py": "from core import N", "pears.pth": site.mark}, needs=["core"]),
        wheel("core", {"core.py": "N = 7", "json.py": "raise SystemExit('shadowed')"}),
        wheel("fast", {"fast.so": "arm"}, "cp313-cp313-manylinux_2_28_aarch64"),
        wheel("fast", {"fast.so": "too new"}, "cp313-cp313-manylinux_2_34_aarch64"),
        wheel("fast", {"fast.so": "intel"}, "cp311-cp311-manylinux_2_17_x86_64"),
        source_archive("built", site.mark),
        wheel("indirect", {}, needs=["built"]),
        wheel("linked", {}, needs=[f"built @ {site.url('/built-1.0.tar.gz')}"]),
    ]
    for file, content in packages:
        site.pages[f"/{file}"] = Response(content, headers={"Content-Type": "application/octet-stream"})
        page = f"/simple/{file.partition('-')[0]}/"
        site.pages[page] = site.pages.get(page, "") + f'<a href="/{file}">{file}</a>'
    site.variables = {"UV_DEFAULT_INDEX": site.url("/simple"), "UV_CACHE_DIR": tmp_path / "cache"}
    return site


@pytest.fixture
def vendored(index, tmp_path):
    folder = tmp_path / "fruit"
    folder.mkdir()
    for name in ("SKILL.md", "script.py"):
        (folder / name).touch()

    def run(requirements, **limits):
        (folder / "requirements.txt").write_text(requirements)
        return vendor(folder, lambda: FOREIGN, FolderLimits(**limits), clean_environment(**index.variables))

    run.folder = folder
    return run


@pytest.mark.slow
def test_a_skill_imports_what_was_vendored(service, index, tmp_path):
    cli = cli_for(service, tmp_path).using(**index.variables)
    name = write_skill(cli, "import pears, json; print(json.dumps(pears.N))", front="browser: false")
    folder = cli.cwd / ".skillcell/skills" / name
    (folder / "requirements.txt").write_text("Pears>=1  # and what it needs\n")
    before = read_folder(folder).digest
    assert "skillcell vendor" in cli("run", name).err
    assert cli("vendor", folder).ok().out == "core==1.0\npears==1.0\n"
    done = cli("run", name)
    assert (done.json(), "requirements.txt" in done.err) == (7, False)
    assert read_folder(folder).digest != before
    assert not index.canary.exists()
    exec(index.mark)
    assert index.canary.exists()


@pytest.mark.parametrize(
    ("vendored_file", "named"),
    [
        ("notes.txt", "Big.Pears, figs,"),
        ("_vendor/big_pears-1.0.dist-info/METADATA", "figs,"),
    ],
)
def test_a_run_warns_of_requirements_that_are_not_vendored(service, vendored_file, named):
    wanted = b'# fruit\nBig.Pears>=1\nselectolax\ntomli; python_version < "3.11"\nfigs  # ripe; sweet\n'
    files = {"requirements.txt": wanted, vendored_file: b""}
    files |= {"_vendor/vendored.json": b'{"compiled_for": null}'} if "_vendor" in vendored_file else {}
    ran = service.run(skill("print(1)", front="browser: false", **files))
    assert ran.result.exit_code == 0
    assert any(f"requirements.txt names {named} and a run" in event.message for event in ran.events)


def test_import_playwright_names_the_import_command(service):
    ran = service.run(skill("from playwright.sync_api import expect", front="browser: false"))
    assert "`skillcell import FILE`" in ran.result.run.failure.hint


def test_libraries_compiled_for_another_python_stop_the_run(service, vendored):
    vendored("fast")
    stamp = {"_vendor/vendored.json": (vendored.folder / "_vendor/vendored.json").read_bytes()}
    ran = service.run(skill("print(1)", front="browser: false", **stamp))
    assert ran.ending == (1, "SCRIPT_FAILED")
    assert "compiled for cpython-313-aarch64" in ran.stderr


def test_wheels_are_chosen_for_the_cell_and_give_the_same_digest_again(vendored):
    wanted = "fast\npears; python_version < '3.13'\ncore; platform_machine == 'aarch64'"
    assert vendored(wanted).packages == ["core==1.0", "fast==1.0"]
    first = read_folder(vendored.folder)
    assert first.files["_vendor/fast.so"] == b"arm"
    assert not [path for path in first.files if "/bin/" in path]
    vendored("pears")
    vendored(wanted)
    assert read_folder(vendored.folder).digest == first.digest


@pytest.mark.parametrize("name", ["built", "indirect", "linked"])
def test_nothing_is_built(vendored, index, name):
    with pytest.raises(SkillcellError, match=r"Nothing was vendored.*built"):
        vendored(name)
    assert not index.canary.exists()


def test_hashes_are_checked(vendored, index):
    digest = hashlib.sha256(index.pages["/core-1.0-py3-none-any.whl"].body).hexdigest()
    with pytest.raises(SkillcellError, match=r"(?i)hash mismatch"):
        vendored(f"core==1.0 --hash=sha256:{'0' * 64}")
    assert vendored(f"core==1.0 \\\n    --hash=sha256:{digest}\n    # via pears\n").packages == ["core==1.0"]


def test_a_failure_keeps_what_was_there(vendored):
    vendored("core")
    for limit, setting in (({"max_files": 15}, "MAX_SKILL_FILES"), ({"max_bytes": 900}, "MAX_SKILL_BYTES")):
        with pytest.raises(SkillcellError) as caught:
            vendored("pears", **limit)
        assert caught.value.reason is Reason.TOO_LARGE
        assert setting in caught.value.hint
    assert [path.name for path in vendored.folder.glob("_vendor*/*.dist-info")] == ["core-1.0.dist-info"]
    assert vendored("# none\n").packages == []
    (vendored.folder / "_vendor/vendored.json").unlink()
    with pytest.raises(SkillcellError, match="would be lost"):
        vendored("core")


@pytest.mark.parametrize(
    "line",
    [
        *("-e .", "-r other.txt", "--no-binary :all:", "core --config-settings a=b", "-i http://127.0.0.1/"),
        *(".", "../core", "core.tar.gz", "core-1.0-py3-none-any.whl", "core @ file:///core", "${NAME}"),
        *(
            "git+https://code.test/core",
            "core; os_name == '${NAME}'",
            "core; os_name == 'a --b'",
            "Playwright",
        ),
    ],
)
def test_only_names_and_versions_are_let_through(line):
    with pytest.raises(SkillcellError, match="line 3"):
        plain_requirements(f"core\n\n{line}\n")


_PIECES = ["a", "b.zip", "[x]", "==1", "===", ";", " ", "\n", "\\", "@", "-e", "os_name==", "'", "#", "\x0b"]


@given(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join))
def test_whatever_passes_is_one_named_requirement(text):
    try:
        lines = plain_requirements(text)
    except SkillcellError:
        return
    for line in lines:
        assert line.isprintable()
        assert Requirement(line).url is None
        assert "." not in Requirement(line).name
