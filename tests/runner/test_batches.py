"""One cell, several jobs: nothing that a job leaves reaches the next, or the cell is given up."""

import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from skillcell_runner.execution import execute
from tests.support.cells import JOB, Host, job_of

# Every job of a batch has the same files, so the code comes as an argument.
RUNS_ITS_ARGUMENT = job_of("exec(sys.argv[1])")

LEAVE = """
import ctypes, gc, mmap
os.makedirs("/tmp/deep/er"); open("/tmp/deep/er/file", "w").write("x"); os.chmod("/tmp/deep", 0)
open("/tmp/out/result", "w").write("x"); os.mkfifo("/tmp/fifo"); os.symlink("/cell/skill", "/tmp/link")
ready, done = os.pipe()
if os.fork() == 0:
    os.setsid()
    named = socket.socket(socket.AF_UNIX)
    attempt(named.bind, "\\0left")
    os.write(done, b".")
    time.sleep(1000)
os.read(ready, 1)
post("/command", b"CANARY-" + b"REPLY" * 200)
half = connect(); half.connect(); half.sock.sendall(b"POST /half HTTP/1.1\\r\\nContent-Length: 9\\r\\n\\r\\n")
for line in open("/proc/self/maps"):
    if " rw-s " in line:
        ctypes.memmove(int(line.split("-")[0], 16) + 100, b"CANARY-" + b"SHARED", 13)
"""

LOOK = """
import re
found = set()
with open("/proc/self/mem", "rb", buffering=0) as memory:
    for line in open("/proc/self/maps").readlines():
        if " rw" in line:
            start, end = (int(n, 16) for n in line.split()[0].split("-"))
            try:
                held = os.pread(memory.fileno(), end - start, start)
                found |= set(re.findall(rb"CANARY-(REPLY|SHARED|TOKEN)", held))
            except OSError:
                pass
say({
    "memory": sorted(word.decode() for word in found),
    "scratch": sorted(os.listdir("/tmp") + os.listdir("/tmp/out")),
    "processes": sum(name.isdigit() for name in os.listdir("/proc")),
    "socket": "@left" in open("/proc/net/unix").read(),
    "request": post("/command", b"mine"),
})
"""


@asynccontextmanager
async def batch_cell(cells):
    cell = await cells.backend.start()
    cell.serves_batch = True
    try:
        yield cell
    finally:
        await cell.destroy()


async def said(cell, code, host=None, **changes):
    host = host or Host()
    finished = await execute(cell, replace(RUNS_ITS_ARGUMENT, argv=[code], **changes), host)
    assert finished.status == 0, host.log.decode()
    return json.loads(finished.stdout or "null")


async def test_nothing_that_a_job_leaves_reaches_the_next(cells):
    async with batch_cell(cells) as cell:
        untouched = await said(cell, LOOK)
        assert await cell.why_not_reusable() == ""
        control = await said(cell, LEAVE + LOOK, token="CANARY-TOKEN")
        assert await cell.why_not_reusable() == ""
        after = await said(cell, LOOK, host := Host())
    assert control["memory"] == ["REPLY", "SHARED", "TOKEN"]
    assert control["scratch"] == ["deep", "fifo", "link", "out", "result"]
    assert control["processes"] == untouched["processes"] + 1
    assert control["socket"] or cell.facts["network_cut"]
    assert after == untouched
    assert (after["memory"], after["scratch"], after["socket"]) == ([], ["out"], False)
    assert [(request.body, request.token) for request in host.requests] == [(b"mine", JOB.token)]


async def test_a_failed_job_has_its_own_status_and_costs_no_cell(cells):
    async with batch_cell(cells) as cell:
        for code, status in (("sys.exit(7)", 7), ("os.kill(os.getpid(), 9)", -9), ("pass", 0)):
            assert (await execute(cell, replace(RUNS_ITS_ARGUMENT, argv=[code]), Host())).status == status
            assert await cell.why_not_reusable() == ""
        assert await said(cell, "say(attempt(open, f'/proc/{os.getppid()}/mem'))") == "EACCES"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("os.utime('/cell/skill/script.py', (1, 1))", "files"),
        ("open('/dev/shm/left', 'w')", "files"),
        ("os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)", "scheduling"),
        ("os.kill(os.getppid(), 9)", ""),
        (
            "own = socket.create_server(('127.0.0.1', 0)); socket.create_connection(own.getsockname())",
            "connections",
        ),
    ],
)
async def test_a_change_that_cannot_be_undone_is_refused_or_ends_the_cell(cells, change, cause):
    async with batch_cell(cells) as cell:
        worked = await said(cell, f"say(attempt(exec, {change!r}, globals()))") == "worked"
        why = await cell.why_not_reusable()
        assert bool(why) == worked
        if worked:
            assert cause in why
            with pytest.raises(RuntimeError):
                await said(cell, "pass")


@pytest.mark.slow
async def test_typescript_jobs_share_a_cell(cells):
    source = b"""
        const seen = await Bun.file("/tmp/left").exists();
        await Bun.write("/tmp/left", "x");
        console.log(JSON.stringify([seen, process.argv[2]]));
    """
    async with batch_cell(cells) as cell:
        for word in ("one", "two"):
            assert await said(cell, word, files={"script.ts": source}, language="typescript") == [False, word]
            assert await cell.why_not_reusable() == ""
