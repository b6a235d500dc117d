"""`run --each` and MCP's `each`, as a person and an agent use them."""

import json
import signal
import threading

import pytest

from tests.support.cli import finish, read_until, write_skill
from tests.support.mcp import connect
from tests.support.service import eventually

FRONT = "browser: false\nargs: [{name: n, type: integer}]"


@pytest.fixture
def shop(make_site):
    """It holds the order numbered 2 until `go_on` is set."""

    def order(request):
        request.body == b"2" and site.go_on.wait()
        return ""

    site = make_site({"/order": order})
    site.go_on = threading.Event()
    site.orders = lambda: [int(hit.body) for hit in site.requests]
    yield site
    site.go_on.set()


@pytest.fixture
def ordering(cli, shop):
    (cli.cwd / "in.csv").write_text("n\n1\n2\n3\n4\n")
    script = f'do("fetch", "{shop.url("/order")}", "--body", ARGS["n"]); print(ARGS["n"])'
    return write_skill(cli, script, front=f"{FRONT}\nwrites: [POST /order]")


def lines(done):
    return [json.loads(line) for line in done.out.splitlines()]


def test_each_input_has_its_line_and_its_folder(cli):
    script = 'open("/tmp/out/a", "w").write(ARGS["n"]); print(json.dumps([ARGS["n"]], indent=1))'
    name = write_skill(cli, script, front=FRONT)
    done = cli("run", name, "--each", "-", "--out", "kept", stdin='{"n": 1}\n{"n": "x"}\noops\n{"n": 4}\n')
    first, bad, unread, last = lines(done)
    assert (first, last) == ({"args": {"n": 1}, "output": ["1"]}, {"args": {"n": 4}, "output": ["4"]})
    assert (bad["error"]["reason"], unread["args"], unread["error"]["reason"]) == (
        "BAD_ARGUMENT",
        "oops",
        "BAD_FILE",
    )
    assert done.code == 1 and "2 succeeded and 2 failed" in done.err
    assert [(cli.cwd / "kept" / number / "a").read_text() for number in "14"] == ["1", "4"]


@pytest.mark.slow
def test_after_ctrl_c_the_rest_can_be_run_with_no_write_repeated(cli, shop, ordering):
    with cli.terminal("run", ordering, "--each", "in.csv", TERM="xterm") as terminal:
        terminal.expect("1 of 4 done")
        eventually(lambda: shop.orders() == [1, 2])
        terminal.type("\x03")
        terminal.expect("Starting no more inputs")
        with pytest.raises(AssertionError):  # Time for the stop to arrive, which nothing shows.
            eventually(lambda: terminal.process.poll() is not None, seconds=0.5)
        shop.go_on.set()
        done = terminal.finish()
    assert done.code == 130 and [line["output"] for line in lines(done)] == shop.orders() == [1, 2]
    assert "Stopped after input 2 of 4" in done.err and "use --skip 2" in done.err
    cli("run", ordering, "--each", "in.csv", "--skip", "2").ok()
    assert shop.orders() == [1, 2, 3, 4]


@pytest.mark.slow
def test_a_second_ctrl_c_ends_the_input_under_way_and_names_its_run(cli, shop, ordering):
    process = cli.start("run", ordering, "--each", "in.csv")
    eventually(lambda: shop.orders() == [1, 2])
    process.send_signal(signal.SIGINT)
    read_until(process.stderr, "Starting no more inputs")
    process.send_signal(signal.SIGINT)
    done = finish(process)
    _, cut = lines(done)
    assert (done.code, cut["error"]["reason"], shop.orders()) == (130, "CANCELLED", [1, 2])
    assert "sent (declared)" in cli("logs", cut["error"]["run_id"]).ok().out


@pytest.mark.slow
def test_the_questions_of_several_jobs_are_put_one_at_a_time(cli, shop, ordering):
    shop.go_on.set()
    with cli.terminal(
        "run", ordering, "--each", "in.csv", "--skip", "2", "--jobs", "2", "--guard"
    ) as terminal:
        for _ in range(2):
            number = terminal.expect(r"(?s)Input (\d): .*?always/block")[1]
            terminal.type("yes\n" if number == "4" else "no\n")
        done = terminal.finish()
    assert (done.code, shop.orders()) == (3, [4])


@pytest.mark.slow
async def test_an_agent_gets_every_result_even_of_a_batch_that_it_cancels(cli, shop, ordering):
    async with connect(cli) as agent:
        reply = await agent.call("run_skill", name=ordering, each=[{"n": 7}, {"n": "x"}])
        assert reply["error"]["message"] == "1 of 2 inputs failed"
        assert reply["data"][0] == {"args": {"n": 7}, "output": 7}
    async with connect(cli, "--guard") as agent:
        held = await agent.call("run_skill", name=ordering, each=[{"n": "x"}, {"n": 8}, {"n": 9}])
        reply = await agent.call("resume", handle=held["pending"]["handle"], cancel=True)
    assert [line["error"]["reason"] for line in reply["data"]] == ["BAD_ARGUMENT", "CANCELLED"]
    assert reply["error"]["message"].startswith("Stopped after 2 of 3") and shop.orders() == [7]
