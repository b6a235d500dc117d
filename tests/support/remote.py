"""A browser behind its own entry point, as under compose."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

from benchmarks.ports import reserve_port
from skillcell_server.browser.engine import Engine
from tests.support.engine import engine_options

_SECRET = "a-secret-path-for-the-test"


@asynccontextmanager
async def remote_engine(work_dir, *flags, **changes):
    engine_options(work_dir)  # Skips where there is no Chromium.
    port = reserve_port()
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "skillcell_server.browser.engine.remote", "--port", str(port), *flags),
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"SKILLCELL_BROWSER_SECRET": _SECRET},
    )
    engine = Engine(engine_options(work_dir, browser=f"ws://127.0.0.1:{port}/{_SECRET}", **changes))
    try:
        assert b"ready" in await child.stdout.readline()
        yield engine
    finally:
        await engine.aclose()
        child.terminate()
        await child.wait()
