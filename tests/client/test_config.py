import socket

import pytest

from skillcell.config import comparable, load_settings, socket_path
from skillcell.errors import Reason, SkillcellError
from skillcell.local import differences_from
from skillcell.slots import default_slot

CONFIG = (
    '# café\nsandbox = "docker"\nallow_private = ["10.0.0.0/8", "nas.lan"]\nwarm_cells = 3\nslot = "josé"\n'
)
MEANT = {"sandbox": "docker", "allow_private": "10.0.0.0/8,nas.lan", "warm_cells": "3", "slot": "josé"}


def settings_of(home, content, **variables):
    (home / "config.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = load_settings({"SKILLCELL_HOME": str(home), "HOME": "/home/me", **variables})
    assert settings.pop("home") == str(home)
    return settings


@pytest.mark.parametrize(
    "saved",
    [
        CONFIG,
        CONFIG.encode("utf-8-sig"),
        CONFIG.encode("utf-16"),
        CONFIG.encode("utf-16-le"),
        CONFIG.encode("utf-16-be"),
        CONFIG.encode("utf-32"),
        CONFIG.encode("cp1252"),
        CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("\n", "\r"),
        CONFIG.replace("\n", "\r\r\n"),
        CONFIG.rstrip() + "\x1a",
        CONFIG.replace(" = ", "\t=\t").replace("\n", "  \n\n  "),
        CONFIG.replace("sandbox", "SKILLCELL_SANDBOX").replace("warm_cells", "Warm-Cells"),
        CONFIG.replace(" = ", "\u00a0=\u00a0"),
        CONFIG.replace("docker", "Docker"),
        f"```toml\n{CONFIG}```\n",
    ],
    ids=range(16),
)
def test_a_config_file_reads_as_meant_however_it_was_saved(tmp_path, saved):
    assert settings_of(tmp_path, saved) == MEANT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\nsandbox = docker", "line 2"),
        ("sandbox = “docker”", "straight quotes"),
        ('[server]\nsandbox = "docker"', "top level"),
        ('sandbox = "docker"\nSANDBOX = "bubblewrap"', "twice"),
        ('home = "/elsewhere"', "SKILLCELL_HOME"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("#" * 300_000, "over"),
    ],
    ids=range(7),
)
def test_a_broken_config_file_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(SkillcellError, match=cause) as caught:
        settings_of(tmp_path, content)
    assert caught.value.reason is Reason.BAD_SETTING
    assert str(tmp_path / "config.toml") in caught.value.message


def test_a_broken_line_is_not_quoted(tmp_path):
    with pytest.raises(SkillcellError) as caught:
        settings_of(tmp_path, "token = hunter2")
    assert "hunter2" not in str(caught.value)


def test_variables_win_and_an_empty_one_means_the_default_except_for_the_token(tmp_path):
    variables = {"SKILLCELL_SANDBOX": "bubblewrap", "SKILLCELL_ALLOW_PRIVATE": "", "SKILLCELL_TOKEN": ""}
    assert settings_of(tmp_path, CONFIG, **variables) == {
        "sandbox": "bubblewrap",
        "warm_cells": "3",
        "slot": "josé",
        "token": "",
    }


def test_paths_are_anchored_where_they_were_written(tmp_path, monkeypatch):
    monkeypatch.chdir("/usr")
    content = 'tls_ca = "ca.pem"\nkey_file = "~/key"\nbun = "bun"'
    assert settings_of(tmp_path, content, SKILLCELL_BROWSER="./chrome") == {
        "tls_ca": str(tmp_path / "ca.pem"),
        "key_file": "/home/me/key",
        "bun": "bun",
        "browser": "/usr/chrome",
    }


def test_a_long_home_gets_a_socket_that_can_be_bound(tmp_path):
    path = socket_path(tmp_path / ("x" * 120))
    assert path != socket_path(tmp_path / ("y" * 120))
    assert path.parent.stat().st_mode & 0o777 == 0o700
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
    path.unlink()


def test_differing_settings_are_named_without_their_secrets():
    theirs = {"sandbox": "docker", "database_url": "postgresql://u:hunter2@db/x", "slot": "a"}
    facts = {"version": "0.0.1", "settings": comparable(theirs)}
    assert "hunter2" not in str(facts)
    version, *rest = differences_from(facts, {"database_url": "postgresql://u:other@db/x", "slot": "b"})
    assert version.startswith("version 0.0.1")
    assert rest == ["SKILLCELL_DATABASE_URL differs", "SKILLCELL_SANDBOX docker (yours: unset)"]
    assert differences_from({"settings": comparable(theirs)}, {**theirs, "token": "t"}) == []


@pytest.mark.parametrize(
    ("settings", "environ", "folder", "slot"),
    [
        ({"slot": "mine"}, {"CLAUDE_SLOT_NAME": "other"}, "shop-2", "mine"),
        ({}, {"CLAUDE_SLOT_NAME": "other"}, "shop-2", "other"),
        ({}, {"CLAUDE_SLOT_NAME": ""}, "my-shop-12", "my-shop-12"),
        ({}, {}, "shop", "default"),
        ({}, {}, "shop-2b", "default"),
        ({}, {}, "-2", "default"),
    ],
)
def test_the_slot(tmp_path, settings, environ, folder, slot):
    assert default_slot(settings, environ, tmp_path / folder) == slot
