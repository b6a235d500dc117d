"""The event loop's lag, by the server's own metric, while it works on ten times the usual input."""

import json
import math
from collections.abc import Callable

from prometheus_client.parser import text_string_to_metric_families

from benchmarks import skills
from benchmarks.figures import row
from benchmarks.server import Server, running_server
from benchmarks.site import ask
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.secret_pb2 import SetSecretRequest
from skillcell.v1.secret_pb2_grpc import SecretServiceStub
from skillcell.v1.trust_pb2 import GetTrustRequest, SetTrustRequest
from skillcell.v1.trust_pb2_grpc import TrustServiceStub

_TARGET_SECONDS = 0.1
_HEADINGS = 12_000
_PAGE_BYTES = 5_000_000
_HAR_BYTES = 50_000_000
_FILES, _FILE_BYTES = 1900, 10_000

_GOTO = 'browse.goto(args()["url"])\n'
_DIFF = _GOTO + 'browse.snapshot()\nbrowse.press("x")\nemit(len(browse.snapshot("-D")))\n'
_REDACT = _GOTO + 'assert "[redacted]" in browse.html()\nemit(1)\n'


def _approved_with_a_secret(server: Server, script: str) -> SkillRef:
    folder = skills.python_files(script)
    folder["SKILL.md"] = folder["SKILL.md"].replace(b"args:", b"secrets: [word]\nargs:")
    ref = skills.skill(folder)
    with server.operator() as operator:
        secret = SetSecretRequest(name="word", value="text about", hosts=["127.0.0.1"])
        operator.stub(SecretServiceStub).SetSecret(secret)
        trust = operator.stub(TrustServiceStub)
        trust.SetTrust(
            SetTrustRequest(digest=trust.GetTrust(GetTrustRequest(skill=ref)).digest, approved=True)
        )
    return ref


def _works(server: Server, site: str) -> dict[str, Callable[[], object]]:
    def runs(ref: SkillRef, path: str) -> Callable[[], object]:
        return lambda: server.client.run(ref, args={"url": site + path})

    page, load = f"/?size={_PAGE_BYTES}", skills.skill(skills.LOAD_PAGE)
    fixtures = {f"fixtures/{n}.html": f"{n:8}".encode() * (_FILE_BYTES // 8) for n in range(_FILES)}
    har = server.home / "large.har"
    har.write_bytes(skills.har(site, _HAR_BYTES))
    return {
        f"a diff of {_HEADINGS:,} headings": runs(
            skills.skill(skills.python_files(_DIFF)), f"/headings?count={_HEADINGS}"
        ),
        f"redacting a page of {_PAGE_BYTES // 10**6} MB": runs(
            _approved_with_a_secret(server, _REDACT), page
        ),
        f"MHTML of a page of {_PAGE_BYTES // 10**6} MB": runs(
            _approved_with_a_secret(server, _GOTO + 'emit(browse.archive("page.mhtml"))\n'), page
        ),
        f"a HAR of {_HAR_BYTES // 10**6} MB": lambda: server.client.run(
            load, args={"url": site + "/0"}, har=har
        ),
        f"hashing a skill of {_FILES:,} files": runs(skills.skill(skills.LOAD_PAGE | fixtures), "/"),
    }


def _buckets(server: Server) -> dict[float, float]:
    port = json.loads((server.home / "server.json").read_text())["metrics_port"]
    return {
        float(sample.labels["le"]): sample.value
        for family in text_string_to_metric_families(ask(f"http://127.0.0.1:{port}/metrics"))
        for sample in family.samples
        if sample.name == "skillcell_event_loop_lag_seconds_bucket"
    }


def measure(site: str, rounds: int, sandbox: str = "docker") -> None:
    with running_server(sandbox, metrics_listen="127.0.0.1:0", timeout="10m") as server:
        for name, work in _works(server, site).items():
            server.warm_up()
            before = _buckets(server)
            for _ in range(rounds):
                work()
            counts = {bound: count - before[bound] for bound, count in _buckets(server).items()}
            p99 = min(bound for bound, count in counts.items() if count >= 0.99 * counts[math.inf])
            row(
                f"Event loop's lag, p99, {name}",
                f"under {p99 * 1000:g} ms" if p99 < math.inf else "over 10 s",
                target="100 ms",
                met=p99 <= _TARGET_SECONDS,
            )
