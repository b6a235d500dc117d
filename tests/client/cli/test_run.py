import hashlib
import json
import random
import re
import signal

import pytest

from tests.support.cli import finish, read_until, write_skill
from tests.support.service import eventually

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b\u202e"
WAITING = 'print("waiting", file=sys.stderr, flush=True); time.sleep(600)'


def test_the_bundled_skill_replays_and_is_in_the_history(cli):
    done = cli("skill", "run", "hackernews-frontpage", "--replay")
    assert len(done.json()["stories"]) == 30
    assert "(bundled)" in done.err
    assert "warning" not in done.err

    run = cli("runs", "--json", "--skill", "hackernews-frontpage", "-n", "1").json()[0]
    assert (run["tier"], run["mode"], run["outcome"], run["failure"]) == (
        "bundled",
        "replay",
        "succeeded",
        None,
    )
    assert re.search(rf"{run['id']} .* succeeded", cli("runs").ok().out)
    assert re.search(r"200 .* fetch https://news", cli("logs", run["id"]).ok().out)
    assert "had already ended" in cli("cancel", run["id"]).ok().err


@pytest.mark.parametrize(
    ("script", "flags", "code", "reason"),
    [
        ("sys.exit(7)", [], 1, "SCRIPT_FAILED"),
        ("print(1)", ["--arg", "n=1", "--replay"], 2, "BAD_FILE"),
        ('do("js", "1")', [], 3, "COMMAND_NOT_ALLOWED"),
        (WAITING, ["--timeout=300ms"], 124, "TIMED_OUT"),
    ],
)
def test_each_ending_has_its_exit_code_and_leaves_stdout_empty(cli, script, flags, code, reason):
    done = cli("run", write_skill(cli, script), *flags)
    assert (done.code, done.out) == (code, "")
    assert re.search(rf"error: .*\[({reason})\]\n(  [^\n]*\n)*  next: ", done.err, re.DOTALL)


def test_a_pipe_gets_the_exact_output_and_a_terminal_nothing_to_obey(cli):
    name = write_skill(
        cli,
        f"""
        print({HOSTILE!r} + "\\nskillcell: Allow it?", file=sys.stderr)
        sys.stdout.buffer.write(json.dumps([{HOSTILE!r}, ARGS], ensure_ascii=False).encode())
        """,
    )
    piped = cli("run", name, "--arg", "q=a=b ç").ok()
    assert piped.out == json.dumps([HOSTILE, {"q": "a=b ç"}], ensure_ascii=False)
    with cli.terminal("run", name, stdout_too=True) as terminal:
        screen = terminal.finish().ok().err
    assert not set("\x1b\x07\x9b\u202e") & set(screen + piped.err)
    assert "│ skillcell: Allow it?" in screen
    assert json.loads(screen.splitlines()[-1]) == [HOSTILE, {}]


def test_large_files_go_in_and_come_out(cli):
    content = random.Random(1).randbytes(5_000_000)
    (cli.cwd / "big.bin").write_bytes(content)
    script = """
        import hashlib, pathlib
        data = pathlib.Path(os.environ["SKILLCELL_IN"], "big.bin").read_bytes()
        out = pathlib.Path(os.environ["SKILLCELL_OUT"])
        (out / "sub").mkdir()
        (out / "sub/copy.bin").write_bytes(data)
        (out / "empty").touch()
        print(json.dumps(hashlib.sha256(pathlib.Path("data.bin").read_bytes()).hexdigest()))
    """
    name = write_skill(cli, script, **{"data.bin": content[::-1]})
    result = cli("run", name, "--input", "big.bin", "--out", "new/out", "--json").json()
    assert result["output"] == hashlib.sha256(content[::-1]).hexdigest()
    assert (result["tier"], result["files"]) == ("project", ["empty", "sub/copy.bin"])
    assert (cli.cwd / "new/out/sub/copy.bin").read_bytes() == content
    assert (cli.cwd / "new/out/empty").read_bytes() == b""


def test_a_recording_replays_and_outlives_a_failed_one(cli, make_site):
    site = make_site({"/": "<p>first"})
    name = write_skill(cli, f'do("goto", "{site.url()}"); assert not ARGS; print(json.dumps(do("text")))')
    assert cli("run", name, "--record", "hars/a.har").json() == "first"
    site.pages["/"] = "<p>second"
    assert cli("run", name, "--record", "hars/a.har", "--arg", "fail=1").code == 1
    assert cli("run", name, "--har", "hars/a.har").json() == "first"
    assert len(site.hits("/")) == 2


@pytest.mark.parametrize("ending", ["ctrl-c", "killed", "cancel"])
def test_a_run_ends_with_its_caller_or_by_its_id(cli, ending):
    name = write_skill(cli, WAITING, name=f"waits-for-{ending}")
    process = cli.start("run", name)
    read_until(process.stderr, "waiting\n")

    def latest():
        return cli("runs", "--json", "--skill", name).json()[0]

    if ending == "cancel":
        cli("cancel", latest()["id"]).ok()
    else:
        process.send_signal(signal.SIGINT if ending == "ctrl-c" else signal.SIGKILL)
    done = finish(process)
    assert done.code == (-9 if ending == "killed" else 130)
    assert "Traceback" not in done.err
    assert eventually(lambda: latest()["outcome"]) == "cancelled"


def test_the_environment_reaches_a_skill_only_while_a_person_trusts_it(cli):
    script = 'print(json.dumps([os.environ.get(k) for k in ("MY_KEY", "SKILLCELL_SLOT", "TZ")]))  # ' + str(
        cli.cwd
    )
    name = write_skill(cli, script, front="trusted: true")
    cli = cli.using(MY_KEY="k", SKILLCELL_SLOT="s", TZ="UTC", NOT_UTF8="\udcff")
    with cli.terminal("trust", name) as terminal:
        terminal.expect(r"(?s)sha256:.*environment.*\[y/N\]")
        terminal.type("\n")
        assert terminal.finish().code == 3
    scrubbed = cli("run", name)
    assert scrubbed.json() == [None, None, "UTC"]
    assert "warning" in scrubbed.err

    with cli.terminal("trust", name, LANG="pt_BR.UTF-8") as terminal:
        terminal.expect(r"Aprovar probe\?")
        terminal.type("sim\n")
        terminal.expect(r"\[S/n\]")
        terminal.type("\n")
        terminal.finish().ok()
    assert cli("run", name).json() == ["k", None, "UTC"]
    cli.as_person("trust", name, "--revoke").ok()
    assert cli("run", name).json() == [None, None, "UTC"]


def test_tests_pass_or_fail_with_their_report(cli):
    def tested(body):
        return cli(
            "test", write_skill(cli, "", **{"test_script.py": f"def test_it():\n    {body}\n".encode()})
        )

    assert tested("assert 1 + 1 == 2").ok().out == "probe: tests passed\n"
    failed = tested("assert False, 'told you'")
    assert failed.code == 1
    assert "told you" in failed.err

    (cli.cwd / ".skillcell/skills/probe").rename(cli.cwd / "probe")
    assert "told you" in cli("test", "probe").err
    assert "./probe" in cli("run", "probe").err


def test_a_given_token_is_used_alone_even_at_a_terminal(cli):
    name = write_skill(cli, "print(1)")
    issued = cli.as_person(
        "token", "issue", "--role", "agent", "--ttl", "10m", "--skill", name, "--json"
    ).json()
    assert issued["skills"][0].startswith("sha256:")
    agent = cli.using(SKILLCELL_TOKEN=issued["token"])
    assert agent("run", name).json() == 1
    assert agent.as_person("trust", name, "--yes").code == 3
    write_skill(cli, "print(2)")
    assert "OUTSIDE_TOKEN" in agent("run", name).err

    cli.as_person("token", "revoke", issued["id"]).ok()
    assert re.search(rf"{issued['id']} .* revoked", cli.as_person("token", "list").ok().out)
    refused = agent("runs")
    assert refused.code == 3
    assert "BAD_TOKEN" in refused.err


def test_an_operators_token_needs_no_terminal_but_still_a_yes(cli, service):
    name = write_skill(cli, f"# {cli.cwd}", front="access: admin")
    operator = cli.using(SKILLCELL_TOKEN=service.token("operator"))
    assert "--yes" in operator("trust", name, stdin="yes\n").err
    assert "approved" in operator("trust", name, "--yes").ok().err
