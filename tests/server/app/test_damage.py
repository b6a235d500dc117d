"""Damage to what the server stores is named, and nothing is written over it."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from skillcell.errors import SkillcellError
from skillcell_server.app.damage import check_disks, note_database, open_intact_database
from skillcell_server.auth.cipher import load_cipher
from skillcell_server.auth.keyring import Keyring
from skillcell_server.base.settings import read_settings


def start(home, **settings):
    """What a server does to its home as it starts."""
    settings = read_settings({"home": str(home), **settings})
    with (
        closing(open_intact_database(settings)) as database,
        asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
    ):
        runner.run(Keyring(database, load_cipher(settings.key_file, home)).load())
    note_database(settings)
    (home / "operator.token").write_text("a token")
    check_disks(settings)


def delete_the_rows(home):
    with closing(sqlite3.connect(home / "skillcell.db")) as database, database:
        database.execute("DELETE FROM signing_keys")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda home: (home / "master.key").unlink(), "master.key is missing"),
        (lambda home: (home / "master.key").write_text("k" * 64), "does not open"),
        (lambda home: (home / "master.key").write_text(""), "shorter than"),
        (lambda home: (home / "skillcell.db").write_text(""), "skillcell.db is empty"),
        (lambda home: (home / "skillcell.db").unlink(), "skillcell.db is missing"),
        (delete_the_rows, "skillcell.db is empty"),
    ],
)
def test_a_damaged_home_is_left_as_it_is_until_it_is_restored(tmp_path, damage, cause):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.iterdir()}

    start(tmp_path)
    backup = contents()
    damage(tmp_path)
    damaged = contents()
    with pytest.raises(SkillcellError, match=cause) as caught:
        start(tmp_path)
    assert contents() == damaged
    assert caught.value.hint.startswith(("Restore", "Put back"))
    for path, content in backup.items():
        path.write_bytes(content)
    start(tmp_path)


def test_the_way_to_start_again_works_and_a_new_database_is_no_damage(tmp_path):
    start(tmp_path)
    (tmp_path / "skillcell.db").write_text("")
    with pytest.raises(SkillcellError) as caught:
        start(tmp_path)
    for path in caught.value.hint.partition(" delete ")[2].split(" and "):
        (tmp_path / path).unlink()
    start(tmp_path)
    start(tmp_path, database_url=f"sqlite:///{tmp_path}/other.db")
