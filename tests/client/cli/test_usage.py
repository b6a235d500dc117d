"""The command line up to where it would need a server."""

import os
import subprocess
import sys

import pytest

from skillcell import __version__
from skillcell.cli.console import Console
from skillcell.cli.context import Context
from skillcell.cli.main import execute
from skillcell.cli.parser import parse, verb_names
from skillcell.cli.person import Person, is_yes, language_of
from tests.support.cli import COMMAND, Cli, Done, clean_environment, finish


@pytest.fixture
def offline(tmp_path, capfd, monkeypatch):
    """Runs the CLI in this process, where nothing listens at its address."""
    monkeypatch.chdir(tmp_path)
    environ = {"HOME": str(tmp_path), "SKILLCELL_ADDRESS": f"unix:{tmp_path}/none.sock"}

    def call(*argv, **variables):
        console = Console(environ)
        with open(os.devnull) as keyboard:  # noqa: PTH123
            code = execute(
                argv, Context(environ | variables, console, Person(console, {}, keyboard.fileno()))
            )
        return Done(code, *capfd.readouterr())

    return call


def test_every_verb_is_in_the_overview_and_has_help(offline):
    overview = offline().ok().out
    for name in verb_names():
        assert f"\n  {name} " in overview
        assert offline(name, "--help").ok().out.startswith(f"usage: skillcell {name}")
    assert offline("help", "token", "issue").ok().out.startswith("usage: skillcell token issue")
    assert offline("--version").ok().out == f"skillcell {__version__}\n"


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        ("rnu x", "Did you mean `skillcell run`?"),
        ("hackernews-frontpage", "skillcell run hackernews-frontpage"),
        ("__init__", "no verb"),
        ("--json status", "after a verb"),
        ("skill trust x", "list, show, run, test, rm"),
        ("run", "NAME|DIR"),
        ("run x --rep", "Unrecognized"),
        ("run x --arg novalue", "NAME=VALUE"),
        ("run x --arg k=\udcff", "UTF-8"),
        ("run x --timeout 1minute", "not a duration"),
        ("run x --timeout 0", "more than zero"),
        ("run x --replay --record a.har", "--replay and --record"),
        ("run ./missing", "nor a folder"),
        ("run x --input missing.csv", "missing.csv"),
        ("run x --input file --input ./file", "Two inputs"),
        ("run x --input huge", "MAX_TRANSFER_BYTES"),
        ("run x --har .", "Is a directory"),
        ("run x --out file/below", "not a folder"),
        ("run x --record .", "not a file"),
        ("token issue --role king", "agent"),
        ("runs -n 0", "whole number"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(offline, tmp_path, argv, said):
    (tmp_path / "file").touch()
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(101 * 1024 * 1024)
    done = offline(*argv.split())
    assert (done.code, done.out) == (2, "")
    assert said in done.err
    assert "next:" in done.err


@pytest.mark.parametrize(("written", "seconds"), [("1m", 60), ("90", 90), ("1.5s", 1.5), ("1h", 3600)])
def test_a_minute_is_a_minute(written, seconds):
    verb, args = parse(["skill", "run", "x", f"--timeout={written}"])
    assert (verb.__name__, args.timeout) == ("skillcell.cli.verbs.run", seconds)


@pytest.mark.parametrize("argv", ["trust x --yes", "token issue --role operator", "token list", "runs --all"])
def test_without_a_terminal_an_operators_decision_goes_to_the_user(offline, argv):
    done = offline(*argv.split())
    assert done.code == 3
    assert "ask your user" in done.err


def test_a_server_that_is_not_there_exits_4_and_a_missing_token_3(offline):
    done = offline("run", "x", SKILLCELL_TOKEN="t")
    assert done.code == 4
    assert "none.sock" in done.err
    for variables in ({}, {"SKILLCELL_TOKEN": ""}, {"SKILLCELL_TOKEN": "a\nb"}):
        done = offline("status", **variables)
        assert done.code == 3
        assert "SKILLCELL_TOKEN" in done.err


def test_answers_and_languages():
    assert all(map(is_yes, ["yes\n", "Y", "ok", "OK!", "sim", " s "]))
    assert not any(map(is_yes, ["", "no", "não", "yes?", "yesterday", "ok no"]))
    assert language_of({"LANG": "pt_BR.UTF-8"}) == language_of({"LC_MESSAGES": "pt", "LANG": "en"}) == "pt"
    assert language_of({"LC_ALL": "C", "LANG": "pt_PT"}) == language_of({}) == "en"


def test_a_closed_pipe_ends_quietly(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = finish(Cli(clean_environment(), tmp_path).start("--version", stdout=writing))
    os.close(writing)
    assert (done.code, done.err) == (141, "")


def test_with_stderr_closed_an_error_still_gives_its_exit_code(tmp_path):
    process = Cli(clean_environment(), tmp_path).start(
        "rnu", command=["sh", "-c", '"$@" 2>&-', "-", *COMMAND]
    )
    assert finish(process) == Done(2, "", "")


def test_bash_completes_verbs_and_flags(offline, tmp_path):
    (tmp_path / "completion").write_text(offline("completion", "bash").ok().out)

    def completions(*words):
        script = """source completion; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _shtab_skillcell; echo "${COMPREPLY[*]}" """
        return subprocess.check_output(["bash", "-c", script, "-", "skillcell", *words], text=True).split()

    assert completions("tru") == ["trust"]
    assert completions("run", "--rep") == ["--replay"]
    assert sorted(completions("token", "r")) == ["revoke", "rotate"]
    for shell in ("zsh", "fish", "tcsh"):
        assert "replay" in offline("completion", shell).ok().out


def test_the_run_path_imports_nothing_heavy():
    script = (
        "import sys, skillcell.cli.main, skillcell.cli.parser, skillcell.cli.verbs.run; print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "skillcell.client" in modules
    heavy = {
        "yaml",
        "jsonschema",
        "pydantic",
        "mcp",
        "idna",
        "tomllib",
        "shutil",
        "google.rpc",
        "skillcell_server",
    }
    assert not modules & heavy
