"""Ten times the usual page, skill folder, library and history. Cost must grow no faster than the work."""

import time
from collections.abc import Callable
from contextlib import closing

from sqlalchemy import Connection

from benchmarks import skills
from benchmarks.figures import interleave, ms, percentile, ratio, row, timed
from benchmarks.latency import loader, warm, write_folder
from benchmarks.server import Server, running_server
from benchmarks.site import USUAL_PAGE_BYTES
from skillcell.v1.library_pb2 import ListSkillsRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub
from skillcell.v1.run_pb2 import GetRunRequest, ListRunsRequest
from skillcell.v1.run_pb2_grpc import RunServiceStub
from skillcell_server.store import runs
from skillcell_server.store.database import Database

_FILES, _FILE_BYTES = 20, 10_000
_SKILLS = 50
_RUNS = 10_000


def _measures(server: Server, site: str, times: int) -> dict[str, Callable[[], float]]:
    fixtures = {f"fixtures/{n}.html": f"{n:8}".encode() * (_FILE_BYTES // 8) for n in range(_FILES * times)}
    for number in range(_SKILLS * times):
        write_folder(server.home / f"skills/skill-{number}", skills.LOAD_PAGE)
    with closing(Database.open(None, server.home)) as database:
        database.call_blocking(lambda db: _fill_history(db, _RUNS * times))
    library, history = server.client.stub(LibraryServiceStub), server.client.stub(RunServiceStub)

    def read_history() -> None:
        history.GetRun(GetRunRequest(id=history.ListRuns(ListRunsRequest()).runs[0].id))

    return {
        f"page of {USUAL_PAGE_BYTES // 1000} kB": warm(
            server, loader(server, skills.LOAD_PAGE, f"{site}/?size={USUAL_PAGE_BYTES * times}")
        ),
        f"skill folder of {_FILES} files, {_FILES * _FILE_BYTES // 1000} kB": warm(
            server, loader(server, skills.LOAD_PAGE | fixtures, site)
        ),
        f"library of {_SKILLS} skills, `list`": lambda: timed(
            lambda: library.ListSkills(ListSkillsRequest())
        ),
        f"history of {_RUNS:,} runs, `runs` and `logs`": lambda: timed(read_history),
        f"history of {_RUNS:,} runs, a run": warm(server, loader(server, skills.LOAD_PAGE, site)),
    }


def _fill_history(connection: Connection, count: int) -> None:
    now = time.time()
    records = [
        runs.RunRecord(
            f"old-{n}", "measured", 1, "sha256:0", "docker", "agent", "live", "gone", now - n, "SUCCEEDED"
        )
        for n in range(count)
    ]
    connection.execute(runs.runs.insert(), [vars(record) for record in records])
    runs.add_audit(
        connection, [runs.AuditLine(r.id, n, now, "html", 200, "", 1) for r in records for n in range(2)]
    )


def measure(site: str, rounds: int) -> None:
    with (
        running_server("docker", keep_runs=10**6) as usual,
        running_server("docker", keep_runs=10**6) as tenfold,
    ):
        small, large = _measures(usual, site, 1), _measures(tenfold, site, 10)
        for name in small:
            taken = interleave(rounds, {"usual": small[name], "tenfold": large[name]})
            value, text = ratio(taken["tenfold"], taken["usual"])
            row(f"Ten times a {name}", ms(taken["tenfold"]), ms(taken["usual"]), text, "10", value <= 10)
            if "library" in name:
                row(
                    f"A {name}", ms(taken["usual"]), target="50 ms", met=percentile(taken["usual"], 50) < 0.05
                )
