"""The Python clients, TLS, and the examples in docs/api.md, against real servers."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillcell.aio import AsyncClient
from skillcell.client import Client, RunFailed
from skillcell.config import socket_path
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.runs import RunCall
from skillcell.v1.run_pb2 import OUTCOME_CANCELLED
from skillcell.v1.token_pb2 import ListTokensRequest
from skillcell.v1.token_pb2_grpc import TokenServiceStub
from tests.support.certificates import self_signed
from tests.support.cli import DEADLINE, Cli, clean_environment, cli_for, finish
from tests.support.machine import lacking
from tests.support.service import eventually, skill

ROOT = Path(__file__).parents[2]


def examples(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs/api.md").read_text())


@pytest.fixture
async def client(service):
    async with AsyncClient(str(socket_path(service.home)), service.token()) as client:
        yield client


def test_the_python_examples(service, tmp_path):
    process = cli_for(service, tmp_path).start(command=[sys.executable, "-c", "\n".join(examples("python"))])
    printed = finish(process).ok().out
    assert re.search(
        r"(?s)30 stories in.*UNKNOWN_SKILL 2\nabout:blank\n.*'page-tables'.*fetch https", printed
    )


def run_in_shell(example, server, token, **more):
    grpcurl = shutil.which("grpcurl", path=ROOT / ".tools/bin") or shutil.which("grpcurl")
    if not grpcurl:
        lacking("grpcurl is missing; scripts/tools installs it")
    variables = {
        "SERVER": server,
        "TOKEN": token,
        "PATH": f"{Path(grpcurl).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        **more,
    }
    return subprocess.check_output(["bash", "-e", "-c", example], env=variables, text=True, timeout=DEADLINE)


def test_the_shell_examples(service, tmp_path):
    more = {"OPERATOR_TOKEN": service.token("operator"), "PROTOS": str(ROOT / "proto")}
    looked, replayed, sent, issued, _ = (
        run_in_shell(
            f"cd {tmp_path}\n{example}", f"unix://{socket_path(service.home)}", service.token(), **more
        )
        for example in examples("sh")
    )
    assert re.search(r'(?s)"SERVING".*skillcell.v1.RunService.*message RunRequest', looked)
    assert re.search(r'(?s)OUTCOME_SUCCEEDED.*\\"count\\": 30', replayed)
    assert '"output": "42' in sent
    assert json.loads(issued)["info"]["hosts"] == ["example.com"]
    assert (tmp_path / "stubs/skillcell/v1/run_pb2_grpc.py").exists()


@pytest.mark.slow
async def test_tls_needs_the_right_authority(make_service, tmp_path):
    certificate, key = self_signed(tmp_path, "localhost")
    stranger, _ = self_signed(tmp_path, "stranger")
    service = make_service(listen="127.0.0.1:0", tls_cert=certificate, tls_key=key)
    address, token = f"localhost:{service.facts['grpc_port']}", service.token()
    async with AsyncClient(address, token, tls_ca=certificate) as client:
        assert (await client.status()).pid == service.process.pid
    for authority in (stranger, None):
        with (
            Client(address, token, tls_ca=authority) as client,
            pytest.raises(SkillcellError, match="TLS_CA"),
        ):
            client.status()

    remote = Cli(clean_environment(HOME=tmp_path, SKILLCELL_ADDRESS=address, SKILLCELL_TOKEN=token), tmp_path)
    assert remote("runs", "--json", SKILLCELL_TLS_CA=certificate).json() == []
    assert not (tmp_path / ".skillcell").exists()
    with_tls = examples("sh")[0].replace("-plaintext", f"-cacert {certificate}")
    assert "skillcell.v1.RunService" in run_in_shell(with_tls, address, token)


async def test_the_async_client_uploads_and_raises_with_the_result(client):
    size = 'print(os.path.getsize(os.environ["SKILLCELL_IN"] + "/big"))'
    assert (await client.run(skill(size), inputs={"big": bytes(5_000_000)})).json() == 5_000_000
    with pytest.raises(RunFailed) as failed:
        await client.run(skill("sys.exit(3)"))
    assert (failed.value.reason, failed.value.result.exit_code) == (Reason.SCRIPT_FAILED, 1)
    with pytest.raises(SkillcellError) as refused:
        await TokenServiceStub(client.channel).ListTokens(ListTokensRequest())
    assert refused.value.reason is Reason.OPERATOR_NEEDED
    assert refused.value.hint


async def test_cancelling_the_task_ends_the_run(client, service):
    events = asyncio.Queue()
    task = asyncio.create_task(client.run(skill("time.sleep(600)"), on_event=events.put_nowait))
    run_id = (await asyncio.wait_for(events.get(), DEADLINE)).details["run_id"]
    task.cancel()
    await asyncio.wait([task])
    assert eventually(lambda: service.get_run(run_id).run.outcome) == OUTCOME_CANCELLED


def test_the_environment_is_not_sent_until_the_server_asks_for_it():
    call = RunCall(
        skill(""), {"environment": {"TZ": "UTC", "KEY": "k", "SKILLCELL_TOKEN": "t", "GSTACK_TOKEN": "g"}}
    )
    assert not call.add_environment(SkillcellError(Reason.NOT_TRUSTED, "", details={"digest": "d"}))
    assert dict(call.request.environment) == {"TZ": "UTC"}
    wanted = SkillcellError(Reason.ENVIRONMENT_WANTED, "", details={"digest": "d"})
    assert call.add_environment(wanted)
    assert dict(call.request.environment) == {"TZ": "UTC", "KEY": "k"}
    assert not call.add_environment(wanted)
