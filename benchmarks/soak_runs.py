"""The runs of the soak: what each does, how its caller behaves, and how it must end.

No verdict depends on how long something takes, so a loaded machine gives the same ones.
"""

import asyncio
import json
import re
import time
from dataclasses import dataclass, field
from typing import Literal

from benchmarks import skills
from benchmarks.site import ask
from skillcell.aio import AsyncClient
from skillcell.errors import Reason, SkillcellError
from skillcell.v1.run_pb2 import GetRunRequest, RunRequest, RunResponse, RunResult
from skillcell.v1.run_pb2_grpc import RunServiceStub
from skillcell.v1.token_pb2 import ROLE_AGENT, IssueTokenRequest, RevokeTokenRequest
from skillcell.v1.token_pb2_grpc import TokenServiceStub

PAGE_MEMORY_MIB = 384
_RESULT_BYTES = 16 * 2**20
_UNREAD_SECONDS = 3  # The server moves a result to its disk after one.
_DEAD_BROWSER_SECONDS = 30  # in which a run may still be given a browser that was killed
_ATTEMPTS = 3
_SLOW_PAGE = re.compile(r"timed out|timeout|took over|did not (answer|respond|load)", re.IGNORECASE)

# The first paste must bring nothing, and the second only what this run copied.
_CANARY = """
import os, signal, sys, time
who, url = args()["who"], args()["url"]
browse.goto(f"{url}/canary?who={who}")
for key in "vcv":
    browse.press("Control+" + key)
seen = browse.text("p").strip()
print(f"saw <{seen}>", file=sys.stderr, flush=True)
"""
_WAIT = "print('waiting', file=sys.stderr, flush=True)\nsignal.pause()"
_BEAT = """
browse.goto(f"{url}/beating?who={who}")
browse.wait("#answered")
"""
_LEAVE = f"""
with open(os.environ["SKILLCELL_OUT"] + "/left", "wb") as file:
    file.write(who.rjust(16).encode() * {_RESULT_BYTES // 16})
emit(who)
"""
_DIFF = """
browse.goto(url + "/headings?count=2000")
browse.snapshot()
browse.press("x")
assert "Changed 1999" in browse.snapshot("-D")
emit(who)
"""
_HUNGRY = f"""
browse.goto(url + "/hungry?mib={PAGE_MEMORY_MIB + 64}")
while browse.text():
    time.sleep(0.5)
"""


@dataclass(frozen=True)
class Kind:
    name: str
    script: str
    ending: str = ""  # the reason; none for success
    caller: Literal["reads", "cancels", "reads late", "never reads", "is revoked"] = "reads"
    timeout: float = 600


GOOD = Kind("good", "emit(who)")
MISBEHAVIOURS = [
    Kind("deaf", "signal.signal(15, signal.SIG_IGN)\nsignal.pause()", "TIMED_OUT", timeout=5),
    Kind("revoked", _BEAT + _WAIT, "BAD_TOKEN", "is revoked"),
    Kind("unread", _LEAVE, caller="never reads"),
    Kind("hanging page", 'browse.goto(url + "/hang")', "TIMED_OUT", timeout=5),
    Kind("large diff", _DIFF),
    Kind("crash", "os.abort()", "SCRIPT_FAILED"),
    Kind("hungry page", _HUNGRY, "OUT_OF_MEMORY"),
    Kind("loud stderr", "while True: sys.stderr.write('x' * 65536)", "CELL_MISBEHAVED"),
    Kind("read late", _LEAVE, caller="reads late"),
    Kind("loud stdout", "while True: print('x' * 65536)", "OUTPUT_TOO_LARGE"),
    Kind("cancelled", _WAIT, "CANCELLED", "cancels"),
]


@dataclass
class Tally:
    endings: dict[str, str] = field(default_factory=dict)  # by run id; "" is success
    faults: list[str] = field(default_factory=list)
    kills: list[float] = field(default_factory=list)
    canaries: int = 0
    revokes: int = 0
    repeated: int = 0  # because a page missed a command's own deadline
    forgotten: int = 0  # dropped by retention before they could be looked up


@dataclass
class _Heard:
    run_id: str = ""
    stderr: bytes = b""
    left: bytearray = field(default_factory=bytearray)
    results: list[RunResult] = field(default_factory=list)
    assumed: str | None = None  # the ending, where the caller did not stay to hear it

    def add(self, message: RunResponse) -> None:
        self.run_id = message.run_id
        self.stderr = (self.stderr + message.stderr)[:4096]
        self.left += message.file.data
        if message.HasField("result"):
            self.results.append(message.result)


@dataclass(frozen=True)
class SoakCaller:
    client: AsyncClient
    operator: AsyncClient
    site: str
    tally: Tally

    async def run(self, kind: Kind, number: int) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            began, who = time.monotonic(), f"{number}-{attempt}"
            request = RunRequest(
                skill=skills.skill(skills.python_files(_CANARY + kind.script)),
                args=[f"url={self.site}", f"who={who}"],
                timeout_seconds=kind.timeout,
            )
            heard = await (
                self._revoked(request, who) if kind.caller == "is revoked" else self._call(kind, request)
            )
            if await self._judge(kind, who, heard, began, may_repeat=attempt < _ATTEMPTS):
                return
            self.tally.repeated += 1

    async def _call(self, kind: Kind, request: RunRequest) -> _Heard:
        heard, call = _Heard(), RunServiceStub(self.client.channel).Run(request)
        async for message in call:
            is_first_chunk = message.HasField("file") and not heard.left
            heard.add(message)
            if is_first_chunk:
                await asyncio.sleep(_UNREAD_SECONDS)
            if kind.caller == "never reads" and is_first_chunk:
                heard.assumed = ""
            elif kind.caller == "cancels" and b"waiting" in heard.stderr:
                heard.assumed = "CANCELLED"
            if heard.assumed is not None:
                call.cancel()
                break
        return heard

    async def _revoked(self, request: RunRequest, who: str) -> _Heard:
        """In turn: once its page is sending, once it has started, and as its call is made."""
        tokens, heard = TokenServiceStub(self.operator.channel), _Heard()
        stage, self.tally.revokes = self.tally.revokes % 3, self.tally.revokes + 1
        issued = await tokens.IssueToken(IssueTokenRequest(role=ROLE_AGENT, ttl_seconds=1200))
        reached = asyncio.Event()

        async def revoke() -> None:
            if stage < 2:
                await reached.wait()
            await tokens.RevokeToken(RevokeTokenRequest(id=issued.info.id))
            await asyncio.to_thread(ask, f"{self.site}/revoked?who={who}")

        async with AsyncClient(self.client.endpoint.address, issued.token) as client:
            revoking = asyncio.create_task(revoke())
            try:
                async for message in RunServiceStub(client.channel).Run(request):
                    heard.add(message)
                    if stage == 1 or b"waiting" in heard.stderr:
                        reached.set()
            except SkillcellError as error:
                if heard.run_id:
                    raise
                heard.assumed = error.reason.name
            finally:
                reached.set()
                await revoking
        return heard

    async def _judge(self, kind: Kind, who: str, heard: _Heard, began: float, *, may_repeat: bool) -> bool:
        """False if it is to be repeated."""
        tally, faults = self.tally, list[str]()
        if saw := re.match(r"saw <(.*)>", heard.stderr.decode(errors="replace")):
            tally.canaries += 1
            if saw[1] != f"sent=None cookie=who={who} field={who};{who};":
                faults.append(f"did not see its own cookie and clipboard alone: {saw[1]}")
        if heard.assumed is None and len(heard.results) != 1:
            tally.faults.append(f"run {who} ({kind.name}) got {len(heard.results)} results")
            return True
        result = heard.results[0] if heard.results else RunResult()
        reason = result.run.failure.reason if heard.assumed is None else heard.assumed
        killed = reason == "BROWSER_UNAVAILABLE" and any(
            k > began - _DEAD_BROWSER_SECONDS for k in tally.kills
        )
        too_slow = (
            reason != kind.ending and may_repeat and bool(_SLOW_PAGE.search(result.run.failure.message))
        )
        if reason != kind.ending and not killed and not too_slow:
            faults.append(f"ended with {reason!r}, not {kind.ending!r}: {result.run.failure.message}")
        if heard.results and not reason:
            left = who.rjust(16).encode() * (_RESULT_BYTES // 16) if kind.caller == "reads late" else b""
            if not saw or json.loads(result.output) != who or heard.left != left:
                faults.append(f"did not get its own data: {result.output}")
        tally.faults += [f"run {who} ({kind.name}) {fault}" for fault in faults]
        if heard.run_id:
            await self._compare_with_history(heard.run_id, reason)
        return not too_slow

    async def _compare_with_history(self, run_id: str, told: str) -> None:
        tally = self.tally
        if run_id in tally.endings:
            tally.faults.append(f"two calls were given the run {run_id}")
        tally.endings[run_id] = told
        history = RunServiceStub(self.operator.channel)
        try:
            while not (run := (await history.GetRun(GetRunRequest(id=run_id))).run).outcome:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        except SkillcellError as error:
            if error.reason is not Reason.NOT_FOUND:
                raise
            tally.forgotten += 1
            return
        # A caller that hung up cannot hear that the browser died first.
        if told != (kept := run.failure.reason) and (told, kept) != ("CANCELLED", "BROWSER_UNAVAILABLE"):
            tally.faults.append(f"run {run_id}: its caller saw {told!r} and the history has {kept!r}")
