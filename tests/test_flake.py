"""Nix evaluates the flake here against a stand-in for nixpkgs, which records what it is asked for.

That proves the flake's own logic and shape. Only the GitHub workflow builds it.
"""

import json
import shutil
import tomllib

import pytest
from packaging.requirements import Requirement

from skillcell import __version__
from tests.support.packaging import ROOT, program, run

DEPENDENCIES = [
    Requirement(line).name
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
]
TOOLS = "grpcio-tools hatchling hypothesis mypy mypy-protobuf psutil pytest-asyncio pytest-timeout"
NIXPKGS = """
{
  outputs = _: let
    inherit (builtins) fromJSON listToAttrs toJSON;
    named = names: listToAttrs (map (name: { inherit name; value = name; }) names);
    pkgs = system: let
      record = name: given:
        derivation { inherit name system; builder = "/bin/sh"; given = toJSON given; } // { asked = given; };
      ps = named (fromJSON ''PYTHON_PACKAGES'') // { buildPythonPackage = given: given; };
    in named [ "bubblewrap" "buf" "bun" "chromium" "grpcurl" "nssTools" "ruff" ] // {
      python3Packages = ps;
      python3.withPackages = choose: toJSON (choose ps);
      python3.buildEnv.override = toJSON;
      lib.makeBinPath = builtins.concatStringsSep ":";
      writeShellApplication = given: record given.name given;
      mkShell = record "shell";
      runCommand = name: given: script: record name (given // { inherit script; });
    };
  in { legacyPackages = { x86_64-linux = pkgs "x86_64-linux"; aarch64-linux = pkgs "aarch64-linux"; }; };
}
""".replace("PYTHON_PACKAGES", json.dumps(DEPENDENCIES + TOOLS.split()))


@pytest.fixture
def nix(tmp_path):
    flake, nixpkgs = tmp_path / "flake", tmp_path / "nixpkgs"
    (flake / "client/skillcell").mkdir(parents=True)
    for name in ("flake.nix", "pyproject.toml", "client/skillcell/__init__.py"):
        shutil.copy(ROOT / name, flake / name)
    nixpkgs.mkdir()
    (nixpkgs / "flake.nix").write_text(NIXPKGS)
    config = "experimental-features = nix-command flakes\nflake-registry =\nbuild-users-group ="
    variables = {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path, "NIX_CONFIG": config}
    apart = ["--offline", "--store", tmp_path / "store", "--no-write-lock-file"]
    stand_in = ["--override-input", "nixpkgs", f"path:{nixpkgs}"]
    return lambda *words: run(program("nix"), *words, *apart, *stand_in, cwd=flake, variables=variables)


def test_every_output_evaluates(nix, tmp_path):
    nix("flake", "check", "--no-build").ok()
    flake = tmp_path / "flake/flake.nix"
    flake.write_text(flake.read_text().replace("pkgs.grpcurl", "pkgs.misspelt"))
    assert "'misspelt' missing" in nix("flake", "check", "--no-build").err


def test_the_package_has_every_dependency_and_program(nix):
    asked = nix("eval", "--json", ".#packages.x86_64-linux.default.asked").json()
    python, _ = json.JSONDecoder().raw_decode(asked["text"].removeprefix("exec "))
    assert python["makeWrapperArgs"] == ["--prefix", "PATH", ":", "bubblewrap:bun:chromium:nssTools"]
    (library,) = python["extraLibs"]
    assert all(name.startswith(("grpcio", "protobuf")) for name in library["pythonRelaxDeps"])
    assert (library["version"], library["dependencies"]) == (__version__, DEPENDENCIES)
    for module in library["pythonImportsCheck"]:
        __import__(module)
