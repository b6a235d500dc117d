"""Skills that hang, flood or grab, and lost cells. Part of the suite that every back end must pass."""

import asyncio
import signal

import pytest

from skillcell_runner.backend import MIB
from skillcell_runner.errors import CellMisbehaved, OutOfMemory, OutputTooLarge, SandboxUnavailable
from skillcell_runner.execution import execute
from skillcell_runner.pool import WarmPool
from tests.support.cells import Host, job_of, until

BAD_SKILLS = {
    "one byte too much": ("sys.stdout.write('x' * ((1 << 20) + 1))", OutputTooLarge, "stdout"),
    "endless stderr": ("while True: os.write(2, bytes(65536))", CellMisbehaved, "flooded stderr"),
    "endless requests": ("while True: post('/command')", CellMisbehaved, "flooded its channel"),
    "memory": ("kept = [b'x' * (8 << 20) for _ in range(64)]", OutOfMemory, "limit of 192 MiB"),
    "memory across processes": (
        """
        for _ in range(5):
            if os.fork() == 0:
                kept = b'x' * (64 << 20)
                signal.pause()
        os.wait()
        sys.exit(1)
        """,
        OutOfMemory,
        "out of memory",
    ),
}

NEVER_ENDS = """
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN)
    first = os.getpid()
    while True:
        try:
            if os.fork() == 0:
                os.setsid()
        except OSError:
            if os.getpid() == first:
                print("full", file=sys.stderr)
            time.sleep(0.05)
"""


@pytest.mark.parametrize("name", BAD_SKILLS)
async def test_a_bad_skill_is_stopped_with_the_cause(cells, name):
    source, error, words = BAD_SKILLS[name]
    with pytest.raises(error, match=words):
        await cells.run(job_of(source, max_requests=200))


async def test_exactly_the_output_limit_passes_and_a_signal_is_reported(cells):
    finished = await cells.run(job_of("print('x' * (1 << 20), end='', flush=True); os.kill(os.getpid(), 9)"))
    assert (len(finished.stdout), finished.status) == (MIB, -signal.SIGKILL)


async def test_a_fork_bomb_that_ignores_signals_dies_with_its_cell(cells):
    cell, host = await cells.backend.start(), Host()
    running = asyncio.create_task(execute(cell, job_of(NEVER_ENDS), host))
    await host.logged.wait()
    assert await cells.exists(cell)
    running.cancel()
    await asyncio.wait([running])
    await asyncio.gather(cell.destroy(), cell.destroy())
    assert running.cancelled()
    assert not cell.alive
    assert not await cells.exists(cell)


async def test_a_child_left_behind_does_not_hold_up_the_job(cells):
    source = """
        if os.fork() == 0:
            os.setsid()
            signal.pause()
        say("done")
    """
    assert await cells.said(source) == "done"


async def test_a_cell_serves_one_job(cells):
    cell = await cells.backend.start()
    await execute(cell, job_of(""), Host())
    with pytest.raises(RuntimeError, match="one job"):
        await execute(cell, job_of(""), Host())
    await cell.destroy()


async def test_a_cell_removed_during_its_job_fails_as_the_sandbox_s_fault(cells):
    cell, host = await cells.backend.start(), Host()
    running = asyncio.create_task(execute(cell, job_of("print(file=sys.stderr); signal.pause()"), host))
    await host.logged.wait()
    await cells.remove(cell)
    with pytest.raises(SandboxUnavailable, match="cell"):
        await running
    await cell.destroy()


async def test_a_removed_warm_cell_is_never_handed_out(cells):
    made = []

    async def make():
        made.append(await cells.backend.start())
        return made[-1]

    pool = WarmPool(make, lambda cell: cell.destroy(), lambda cell: cell.alive, 1)
    pool.start()
    await until(lambda: pool.warm == 1)
    await cells.remove(made[0])
    await until(lambda: not made[0].alive)
    cell = await pool.take()
    assert (await execute(cell, job_of("say(1)"), Host())).stdout == b"1\n"
    pool.discard(cell)
    await pool.aclose()
    assert [cell for cell in made if await cells.exists(cell)] == []
