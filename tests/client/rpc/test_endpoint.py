import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.endpoint import route_to
from skillcell.rpc.files import MAX_REQUEST_BYTES, as_files, plan_uploads
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.run_pb2 import RunRequest


@pytest.mark.parametrize(
    ("address", "options", "target", "tls"),
    [
        ("/run/s.sock", {"has_ca": True}, "unix:/run/s.sock", False),
        ("/my home #2/s.sock", {}, "unix:/my%20home%20%232/s.sock", False),
        ("unix:///run/s.sock", {}, "unix:///run/s.sock", False),
        ("127.0.0.1:7", {}, "dns:///127.0.0.1:7", False),
        ("LocalHost:7", {}, "dns:///localhost:7", False),
        ("[::1]:7", {}, "dns:///[::1]:7", False),
        ("localhost:7", {"has_ca": True}, "dns:///localhost:7", True),
        ("cells.example:7", {}, "dns:///cells.example:7", True),
        ("localhost.example:7", {}, "dns:///localhost.example:7", True),
        ("127.0.0.1.example:7", {}, "dns:///127.0.0.1.example:7", True),
        ("192.0.2.1:7", {"allow_plaintext": True}, "dns:///192.0.2.1:7", False),
        ("192.0.2.1:7", {"allow_plaintext": True, "has_ca": True}, "dns:///192.0.2.1:7", True),
        ("https://cells.example/", {"allow_plaintext": True}, "dns:///cells.example:443", True),
        ("http://localhost:7", {"has_ca": True}, "dns:///localhost:7", False),
    ],
)
def test_a_token_leaves_the_machine_only_under_tls(address, options, target, tls):
    assert route_to(address, **options)[:2] == (target, tls)


@pytest.mark.parametrize(
    "address",
    ["http://cells.example:7", "cells.example", ":7", "a:99999", "a:x", "ftp://a:7", "a:7/x", "u@a:7", "["],
)
def test_bad_addresses(address):
    with pytest.raises(SkillcellError) as caught:
        route_to(address)
    assert caught.value.reason is Reason.BAD_SETTING


def test_only_the_largest_files_are_uploaded_and_the_request_stays_whole():
    files = as_files({"big": b"x" * 3_000_000, "small": b"y"})
    request = RunRequest(skill=SkillRef(files=files), inputs=as_files({"in": b"z" * 2_000_000}))
    request.environment["LANG"] = "C"
    to_send, uploads = plan_uploads(request)
    assert [file.path for file in uploads] == ["big"]
    uploads[0].upload_id = "id"
    assert to_send.ByteSize() < MAX_REQUEST_BYTES
    assert len(request.skill.files[0].content) == 3_000_000
