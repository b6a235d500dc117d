"""The parts of the guest that are the same on every back end."""

from dataclasses import replace
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell_runner import boot
from skillcell_runner.errors import OutOfMemory
from skillcell_runner.guest.requests import BadRequest, take_head
from tests.support.cells import JOB, Cells, Host, job_of, opened, options_for

CASE = "import unittest\nclass Case(unittest.TestCase):\n    def test_case(self): assert {}\n"


def parse(data, step):
    buffer, request, found = bytearray(), None, []
    for start in range(0, len(data), step):
        buffer += data[start : start + step]
        while (request := request or take_head(buffer)) and request.take_body(buffer):
            found.append((request.token, bytes(request.body)))
            request = None
    return found


@given(st.lists(st.binary(min_size=1, max_size=30), max_size=4), st.integers(1, 50))
def test_requests_survive_being_cut_anywhere(chunks, step):
    body = b"".join(chunks)
    plain = b"POST / HTTP/1.1\r\nAUTHORIZATION: bearer t\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    chunked = b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunked += b"".join(b"%X;x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\nA: b\r\n\r\n"
    assert parse(plain + chunked + plain, step) == [(b"t", body), (b"", body), (b"t", body)]


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (b"Content-Length: -1", 400),
        (b"Content-Length: 1_0", 400),
        (b"Content-Length: " + b"9" * 5000, 400),
        (b"Content-Length: 4194305", 413),
        (b"Transfer-Encoding: chunked\r\n\r\nffffff", 413),
        (b"Authorization: Bearer a\0b", 400),
        (b"Long: " + b"x" * 20_000, 431),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused(header, status):
    with pytest.raises(BadRequest) as refusal:
        parse(b"POST / HTTP/1.1\r\n" + header + b"\r\n\r\n", 4096)
    assert refusal.value.status == status


def test_every_module_of_the_guest_is_sent():
    present = {path.name for path in files("skillcell_runner.guest").iterdir() if path.name.endswith(".py")}
    assert present - {"__init__.py"} == {f"{name}.py" for name in boot.MODULES}


async def test_the_guest_starts_from_source_on_another_python(monkeypatch):
    monkeypatch.setattr(boot, "MAGIC_NUMBER", b"other")
    async with opened(options_for("bubblewrap")) as backend:
        assert (await backend.start()).alive


@pytest.mark.parametrize(
    ("tests", "status", "words"),
    [
        (CASE.format(True) + "from script import VALUE\ndef test_plain(): assert VALUE", 0, "Ran 2 tests"),
        (CASE.format(False), 1, "FAILED"),
        ("def test_plain(): assert False", 1, "test_plain ... FAIL"),
        ("def test_fine(): pass\ndef testOther(): assert False", 1, "testOther ... FAIL"),
        ("def test_fine(): pass\nclass TestA:\n def test_x(self): assert False", 1, "TestA.test_x ... FAIL"),
        (
            "class TestA:\n def setup_method(self): self.x = 1\n def test_x(self): assert self.x",
            0,
            "x ... ok",
        ),
        ("async def test_later(): assert False", 1, "AssertionError"),
        ("def test_lazy(): yield", 1, "must not yield"),
        ("def helper(): pass", 1, "has no tests"),
        ("def broken(:", 1, "SyntaxError"),
    ],
    ids=lambda value: str(value)[-20:],
)
async def test_python_tests(bubblewrap_cells, tests, status, words):
    host = Host()
    skill = {"script.py": b"VALUE = 1\nprint('imported')", "test_script.py": tests.encode()}
    finished = await bubblewrap_cells.run(replace(JOB, files=skill, test=True), host)
    assert (finished.status, finished.stdout) == (status, b"")
    assert words in host.log.decode()


@pytest.mark.parametrize(
    ("source", "log"),
    [
        ("sys.exit('gave up')", "gave up\n"),
        ("sys.excepthook = lambda *details: os.write(2, b'hooked')\n1 / 0", "hooked"),
        ("1 / 0", 'Traceback (most recent call last):\n  File "/cell/skill/script.py"'),
    ],
)
async def test_a_failing_script_reads_as_it_would_under_python(bubblewrap_cells, source, log):
    host = Host()
    assert (await bubblewrap_cells.run(job_of(source), host)).status == 1
    assert host.log.decode().startswith(log)


async def test_a_module_compiled_ahead_never_stands_in_for_an_edited_one():
    async with opened(options_for("bubblewrap")) as backend:
        backend.provide({"sdk.py": "WORD = 'expected'"}, {})
        source = """
            compiled = []
            sys.addaudithook(lambda event, details: event == "compile" and compiled.append(details[1]))
            import sdk
            say([sdk.WORD, len(compiled)])
        """
        for word, compilations in (("expected", 0), ("edited", 1)):
            job = job_of(source, {"sdk.py": f"WORD = '{word}'".encode()})
            assert await Cells(backend, None, None).said(job) == [word, compilations]


async def test_every_folder_is_sealed_whether_it_came_before_the_job_or_with_it():
    async with opened(options_for("bubblewrap")) as backend:
        backend.provide({}, {"early/module.py": ""})
        source = "say({folder: os.stat(folder).st_mode & 0o777 for folder, _, _ in os.walk('/cell')})"
        job = job_of(source, {"late/file.txt": b""}, inputs={"given/file.txt": b""})
        modes = await Cells(backend, None, None).said(job)
    assert {"/cell", "/cell/lib/early", "/cell/skill/late", "/cell/in/given"} <= modes.keys()
    assert set(modes.values()) == {0o555}


async def test_empty_files_count_as_memory_where_no_control_group_counts_them(bubblewrap_cells):
    source = """
        kept = b"x" * (130 << 20)
        for number in range(80_000):
            os.mknod(f"/tmp/{number}")
        signal.pause()
    """
    with pytest.raises(OutOfMemory):
        await bubblewrap_cells.run(job_of(source))
