"""What a well-behaved skill can count on. Part of the suite that every back end must pass."""

import asyncio
import json
import math
from dataclasses import replace

import pytest

from skillcell_runner.errors import CellFileError, OutOfMemory, OutputTooLarge
from skillcell_runner.execution import HttpReply, HttpRequest
from tests.support.cells import JOB, Host, job_of
from tests.support.machine import lacking


@pytest.fixture(params=["new", "waiting"])
async def cells_with_bun(cells, request, monkeypatch):
    monkeypatch.setattr(cells.backend, "expects_bun_until", math.inf if request.param == "waiting" else 0)
    cell = await cells.backend.start()
    await cell.destroy()
    if not cell.facts["bun"]:
        lacking(f"{cells.backend.name} cells have no Bun")
    return cells


async def test_a_script_runs_as_python_would_run_it(cells):
    source = """
        import atexit, ssl, sqlite3, threading, zoneinfo
        import base64, helper.words
        from selectolax.lexbor import LexborHTMLParser

        unclosed = open(os.environ["SKILLCELL_OUT"] + "/unclosed.txt", "w")
        unclosed.write("flushed")
        atexit.register(print, "at exit", file=sys.stderr)
        threading.Timer(0.05, print, ["thread"], {"file": sys.stderr}).start()
        child = subprocess.run([sys.executable, "-c", "import selectolax.lexbor; print('child', end='')"],
                               capture_output=True, text=True)
        print(json.dumps({
            "name": __name__, "argv": sys.argv[1:], "folder": sorted(os.listdir()),
            "carried": [helper.words.WORD, base64.WORD], "child": child.stdout,
            "parsed": LexborHTMLParser("<p>olá</p>").css_first("p").text(),
            "zone": time.strftime("%z", time.localtime(0)), "localhost": socket.gethostbyname("localhost"),
            "https": http.client.HTTPSConnection("localhost").port,
        }, ensure_ascii=False))
        sys.exit(7)
    """
    carried = {"helper/words.py": b"WORD = 'own'", "base64.py": b"WORD = 'shadowing'"}
    job = job_of(source, carried, argv=["--arg", "q=a b\nç"], environment={"TZ": "Asia/Tokyo"})
    host = Host()
    finished = await cells.run(job, host)
    assert (finished.status, host.log.decode()) == (7, "thread\nat exit\n")
    assert finished.out_files == {"unclosed.txt": b"flushed"}
    assert json.loads(finished.stdout) == {
        "name": "__main__",
        "argv": ["--arg", "q=a b\nç"],
        "folder": ["base64.py", "helper", "script.py"],
        "carried": ["own", "shadowing"],
        "child": "child",
        "parsed": "olá",
        "zone": "+0900",
        "localhost": "127.0.0.1",
        "https": 443,
    }


async def test_requests_of_every_shape_reach_the_host(cells):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        import threading, urllib.request

        threading.stack_size(1 << 20)  # On bubblewrap, whole stacks count towards the memory limit.
        kept = connect()
        large = "x" * (4 << 20)
        with ThreadPoolExecutor(24) as pool:
            together = list(pool.map(lambda n: post("/slow", str(n))[1], range(24)))
        raw = socket.create_connection(("127.0.0.1", kept.port))
        raw.sendall(b"nonsense\\r\\n\\r\\n")
        say({
            "kept alive": [post("/command", word, kept) for word in ("one", "two")],
            "chunked": post("/command", iter([b"in ", b"chunks"]), kept),
            "largest": post("/command", large, kept) == (200, large),
            "too large": post("/command", large + "x")[0],
            "together": together == [str(n) for n in range(24)],
            "nonsense": raw.recv(12).decode(),
            "urllib": urllib.request.urlopen(f"http://127.0.0.1:{kept.port}/file?path=a").status,
        })
    """
    serving, sixteen = set(), asyncio.Event()

    async def answer(request, files):
        if request.target == "/slow":
            serving.add(request.body)
            assert len(serving) <= 16
            if len(serving) == 16:
                sixteen.set()
            await sixteen.wait()
            serving.remove(request.body)
        return HttpReply(200, "text/plain", request.body)

    host = Host(answer)
    assert await cells.said(source, host) == {
        "kept alive": [[200, "one"], [200, "two"]],
        "chunked": [200, "in chunks"],
        "largest": True,
        "too large": 413,
        "together": True,
        "nonsense": "HTTP/1.1 400",
        "urllib": 200,
    }
    assert host.requests[24] == HttpRequest("POST", "/command", "the-token", b"one")
    assert host.requests[-1] == HttpRequest("GET", "/file?path=a", "", b"")


async def test_a_request_is_cancelled_when_the_script_hangs_up_or_ends(cells):
    held, cancelled = asyncio.Queue(), asyncio.Queue()

    async def answer(request, files):
        if request.target != "/hold":
            queue = held if request.target == "/held" else cancelled
            return HttpReply(200, "text/plain", await queue.get())
        try:
            held.put_nowait(request.body)
            await asyncio.Event().wait()
        finally:
            cancelled.put_nowait(request.body)

    source = """
        first, second = connect(), connect()
        first.request("POST", "/hold", "first")
        post("/held")
        first.close()
        second.request("POST", "/hold", "second")
        post("/held")
        say(post("/cancelled")[1])
        sys.stdout.flush()
        os._exit(0)
    """
    assert await cells.said(source, Host(answer)) == "first"
    assert cancelled.get_nowait() == b"second"


async def test_files_go_in_and_out_and_the_guest_lends_no_rights(cells):
    source = """
        out = os.environ["SKILLCELL_OUT"]
        os.chmod(".", 0o777)
        os.symlink(os.getcwd(), "/tmp/skill")
        os.symlink("/proc/1/fd/1", "/tmp/stream")
        os.symlink("/etc/hosts", out + "/link")
        os.mkfifo("/tmp/pipe")
        with open("/tmp/sparse", "w") as file:
            file.truncate(1 << 40)
        post("/command")
        say([open(out + "/shots/a.png").read(), open(os.environ["SKILLCELL_IN"] + "/given.txt").read()])
    """

    async def answer(request, files):
        assert await files.write("shots/a.png", b"image") == "/tmp/out/shots/a.png"
        assert await files.write("/tmp/large", bytes(8 << 20)) == "/tmp/large"
        assert await files.read("/tmp/large") == bytes(8 << 20)
        found = [await files.read(path) for path in ("shots/a.png", "given.txt", "carried.txt")]
        assert found == [b"image", b"given", b"carried"]
        unreachable = ["/tmp/stream", "/tmp/pipe", "/proc/1/mem", "/etc/hosts", "link", "/tmp", "", "a\0b"]
        for path in (*unreachable, "/tmp/sparse", "missing", "/proc/1/fd/0", "/dev/zero", "\ud800"):
            with pytest.raises(CellFileError):
                await files.read(path)
        for path in (*unreachable, "/tmp/skill/new", "/tmp/skill/a/b", "../../cell/skill/new"):
            with pytest.raises(CellFileError):
                await files.write(path, b"x")
        return HttpReply(200, "text/plain", b"")

    host = Host(answer)
    job = job_of(source, {"carried.txt": b"carried"}, inputs={"given.txt": b"given"})
    finished = await cells.run(job, host)
    assert json.loads(finished.stdout) == ["image", "given"]
    assert finished.out_files == {"shots/a.png": b"image"}
    assert b"'link' in $SKILLCELL_OUT is not a plain file" in host.log


async def test_out_files_that_are_unsafe_or_too_large_fail_the_job(cells):
    with pytest.raises(CellFileError, match="not safe"):
        await cells.run(job_of(r"open('/tmp/out/..\\escape', 'w')"))
    with pytest.raises(OutputTooLarge, match="SKILLCELL_OUT"):
        await cells.run(job_of("open('/tmp/out/sparse', 'w').truncate(1 << 40)"))


async def test_typescript_runs_on_bun_under_the_same_locks(cells_with_bun):
    script = """
        import { writeFileSync } from "node:fs";
        import { word } from "./_lib/word";
        const url = `http://127.0.0.1:${process.env.GSTACK_PORT}/command`;
        const post = async (body: string) => (await fetch(url, { method: "POST", body })).text();
        let readOnly = false;
        try { writeFileSync("script.ts", ""); } catch { readOnly = true; }
        await Bun.write(`${process.env.SKILLCELL_OUT}/made.txt`, "made");
        const replies = await Promise.all(Array.from({ length: 40 }, (_, n) => post(`${n}`)));
        console.log(JSON.stringify({ word, readOnly, argv: process.argv.slice(2), last: replies.at(-1) }));
    """
    files = {"script.ts": script.encode(), "_lib/word.ts": b"export const word: string = 'typed';"}
    host = Host()
    job = replace(JOB, files=files, language="typescript", argv=["--arg", "k=v"])
    finished = await cells_with_bun.run(job, host)
    assert (finished.status, host.log, finished.out_files) == (0, b"", {"made.txt": b"made"})
    assert json.loads(finished.stdout) == {
        "word": "typed",
        "readOnly": True,
        "argv": ["--arg", "k=v"],
        "last": "39",
    }


LOOK_AROUND = b"""
    import { spawnSync } from "bun";
    import { execSync } from "node:child_process";
    import { readFileSync, readdirSync, readlinkSync } from "node:fs";
    import { imported } from "./_lib/word";
    const attempt = (action) => { try { return action(); } catch { return "refused"; } };
    const token = ["sh", "-c", "echo $GSTACK_SKILL_TOKEN"];
    const children = [spawnSync(token).stdout, Bun.spawnSync({ cmd: token }).stdout,
        await new Response(Bun.spawn(token).stdout).text(), execSync(token[2]), await Bun.$`${token}`.text(),
        Bun.spawnSync(token, { env: { GSTACK_SKILL_TOKEN: "given" } }).stdout];
    const { GSTACK_PORT, ...environment } = process.env;
    console.log(JSON.stringify({
        waited: readFileSync("/proc/self/cmdline", "utf8").includes("wait.ts"),
        main: [import.meta.main, imported, Bun.main, import.meta.dir, process.cwd()],
        argv: [process.argv, Bun.argv, process.execArgv],
        local: [new Date(0).getHours(), (1234.5).toLocaleString()],
        children: children.map((output) => output.toString().trim()),
        stdin: await Bun.stdin.text(),
        guest: attempt(() => readdirSync("/proc/1/fd").map((name) => readlinkSync(`/proc/1/fd/${name}`))),
        environment,
    }));
"""


async def test_a_script_finds_a_waiting_bun_as_it_would_a_new_one(cells_with_bun):
    files = {"script.ts": LOOK_AROUND, "_lib/word.ts": b"export const imported = import.meta.main;"}
    environment = {"TZ": "Asia/Tokyo", "LANG": "de_DE.UTF-8"}
    job = replace(JOB, files=files, language="typescript", argv=["--arg", "k=v"], environment=environment)
    found = await cells_with_bun.said(job)
    assert found.pop("waited") == bool(cells_with_bun.backend.expects_bun_until)
    assert found["main"] == [True, False, "/cell/skill/script.ts", "/cell/skill", "/cell/skill"]
    assert (found["local"][0], found["guest"]) == (9, "refused")
    assert found["children"] == ["the-token"] * 5 + ["given"]

    # Bun reads each of these only when it starts.
    for changes in ({"files": files | {".env": b"EXTRA=1"}}, {"environment": environment | {"EXTRA": "1"}}):
        anew = await cells_with_bun.said(replace(job, **changes))
        assert (anew.pop("waited"), anew["environment"].pop("EXTRA")) == (False, "1")
        assert anew == found


async def test_a_failing_typescript_skill_gives_its_status_and_its_error(cells_with_bun):
    for script, status, words in [
        (b"throw new Error('it broke')", 1, b"it broke"),
        (b"import './absent'", 1, b"absent"),
        (b"process.exitCode = 7; console.error('seven')", 7, b"seven"),
    ]:
        host = Host()
        job = replace(JOB, files={"script.ts": script}, language="typescript")
        assert ((await cells_with_bun.run(job, host)).status, words in host.log) == (status, True)


async def test_python_runs_whether_or_not_a_bun_was_waiting(cells_with_bun):
    source = """
        while "bun" in subprocess.getoutput("for name in /proc/*/comm; do read it <$name; echo $it; done"):
            time.sleep(0.01)
        say("alone")
    """
    assert await cells_with_bun.said(source) == "alone"


async def test_bun_test_reports_on_stderr(cells_with_bun):
    tests = b"""
        import { expect, test } from "bun:test";
        test("adds", () => { console.log("printed"); expect(1 + 1).toBe(2); });
        test("is wrong", () => expect(1).toBe(2));
    """
    host = Host()
    job = replace(JOB, files={"script.test.ts": tests}, language="typescript", test=True)
    finished = await cells_with_bun.run(job, host)
    assert (finished.status, finished.stdout) == (1, b"")
    assert all(words in host.log for words in (b"printed", b"1 pass", b"1 fail"))


async def test_bun_is_held_to_the_memory_limit(cells_with_bun):
    script = b"const kept = []; while (kept.length < 64) kept.push(Buffer.alloc(8 << 20, 1));"
    script += b"await Bun.sleep(1e6);"
    with pytest.raises(OutOfMemory):
        await cells_with_bun.run(replace(JOB, files={"script.ts": script}, language="typescript"))
