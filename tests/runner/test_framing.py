"""A cell whose guest has been taken over: whatever it sends, the job ends with a result or a clear error."""

import asyncio
import json
from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell_runner.cell import Cell
from skillcell_runner.errors import (
    CellFileError,
    CellMisbehaved,
    OutputTooLarge,
    RunnerError,
    SandboxUnavailable,
)
from skillcell_runner.execution import execute
from skillcell_runner.framing import encode
from skillcell_runner.guest.frames import HEADER, Kind
from skillcell_runner.stream_limits import FrameDecoder, safe_name
from tests.support.cells import JOB, Host

EXIT = encode(Kind.EXIT, 0, b'{"status": 0, "out_of_memory": false}')


class Recited:
    """A sandbox that says what it was given, then ends."""

    id = "recited"

    def __init__(self, output):
        self.output = output

    async def read(self):
        output, self.output = self.output, b""
        return output

    async def write(self, data):
        pass

    async def why_ended(self):
        return SandboxUnavailable("ended")


async def hear(output, **changes):
    job = replace(JOB, **{"max_output_bytes": 100, "max_transfer_bytes": 100, **changes})
    return await execute(Cell(Recited(output), 0, print), job, Host())


def request(number):
    return encode(Kind.REQUEST, number, b"POST", b"/command", b"", b"")


def out_file(name, content=b""):
    return encode(Kind.OUT_FILE, 0, name, content)


documents = st.dictionaries(
    st.sampled_from(["status", "out_of_memory"]), st.none() | st.booleans() | st.integers() | st.text()
).map(lambda value: [json.dumps(value).encode()])
frames = st.builds(
    lambda kind, number, fields: encode(kind, number, *fields),
    st.sampled_from(Kind),
    st.integers(0, 2),
    st.lists(st.binary(max_size=60), max_size=5) | documents,
)


@given(st.lists(frames | st.binary(max_size=12), max_size=6))
async def test_any_bytes_end_in_a_bounded_result_or_a_runner_error(pieces):
    before = asyncio.all_tasks()
    try:
        finished = await hear(b"".join(pieces) + EXIT)
    except RunnerError as error:
        assert error.message.isprintable()
    else:
        assert len(finished.stdout) <= 100
        assert sum(map(len, finished.out_files.values())) <= 100
    assert asyncio.all_tasks() <= before


@given(st.lists(st.binary(max_size=40), max_size=5), st.integers(1, 30))
def test_frames_survive_being_cut_anywhere(payloads, step):
    data = b"".join(encode(Kind.STDOUT, 7, payload) for payload in payloads)
    decoder, found = FrameDecoder(), []
    for start in range(0, len(data), step):
        decoder.feed(data[start : start + step])
        found += [frame.payload for frame in iter(decoder.pop, None)]
    assert found == payloads


async def test_a_large_frame_goes_whole_and_alone_though_its_sender_is_cancelled():
    written, began = [], asyncio.Event()

    class Slow(Recited):
        async def write(self, data):
            written.append(data)
            began.set()
            await asyncio.sleep(0)

    cell, large = Cell(Slow(b""), 0, print), bytes(range(256)) * 9000
    sending = asyncio.create_task(cell.send_frame(Kind.WRITE, 1, b"path", large))
    await began.wait()
    sending.cancel()
    await cell.send_frame(Kind.REPLY, 2, b"small")
    assert b"".join(written) == encode(Kind.WRITE, 1, b"path", large) + encode(Kind.REPLY, 2, b"small")
    assert max(map(len, written)) < len(large) / 2
    finished = await hear(out_file(b"large", large) + EXIT, max_transfer_bytes=len(large))
    assert finished.out_files == {"large": large}


@pytest.mark.parametrize(
    ("output", "error", "words"),
    [
        (HEADER.pack(Kind.STDOUT, 0, 2**32 - 1), CellMisbehaved, "announced"),
        (HEADER.pack(Kind.OUT_FILE, 0, 10_000), CellMisbehaved, "announced"),
        (HEADER.pack(Kind.START, 0, 0), CellMisbehaved, "unknown kind"),
        (encode(Kind.READY, 0, b"{}"), CellMisbehaved, "out of place"),
        (encode(Kind.STDERR, 0), CellMisbehaved, "out of place"),
        (encode(Kind.EXIT, 0, b"[" * 16_000), CellMisbehaved, "cannot be read"),
        (encode(Kind.EXIT, 0, b'{"status": 1e3, "out_of_memory": false}'), CellMisbehaved, "cannot be read"),
        (encode(Kind.EXIT, 0, b'{"status": 256, "out_of_memory": false}'), CellMisbehaved, "out of range"),
        (encode(Kind.REQUEST, 1, b"POST"), CellMisbehaved, "lacks a field"),
        (request(1) + request(1), CellMisbehaved, "out of turn"),
        (b"".join(map(request, range(1, 18))), CellMisbehaved, "out of turn"),
        (request(1) + encode(Kind.HANG_UP, 1) * 2, CellMisbehaved, "out of place"),
        (encode(Kind.FILE_DONE, 1, b"x"), CellMisbehaved, "not asked"),
        (out_file(b"a") * 2, CellMisbehaved, "twice"),
        (out_file(b"../a"), CellFileError, "not safe"),
        (out_file(b"a") + out_file(b"a/b/c"), CellFileError, "both a file and a folder"),
        (out_file(b"a", bytes(60)) + out_file(b"b", bytes(41)), OutputTooLarge, "100 bytes"),
        (b"".join(out_file(b"%d" % n) for n in range(2001)), OutputTooLarge, "2,000 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_frame_is_named(output, error, words):
    with pytest.raises(error, match=words):
        await hear(output + EXIT)


@pytest.mark.parametrize("inputs", [{"../up": b""}, {"a": b"", "a/b": b""}, {"large": bytes(101)}])
async def test_bad_inputs_are_refused_before_they_are_sent(inputs):
    with pytest.raises(CellFileError):
        await hear(EXIT, inputs=inputs)


@given(st.lists(st.sampled_from([b"/", b"\\", b"..", b".", b"a", b"C:", b"\n", b"\xff", b"\xc3\xa7"])))
def test_a_safe_name_stays_in_its_folder(pieces):
    try:
        name = safe_name(b"".join(pieces))
    except CellFileError:
        return
    assert name.isprintable()
    for path in (PurePosixPath(name), PureWindowsPath(name)):
        assert path.parts
        assert not path.anchor
        assert ".." not in path.parts


@pytest.mark.parametrize("name", ["relatório final.pdf", "shots/12:30.png", ".hidden", "a..b"])
def test_ordinary_names_are_safe(name):
    assert safe_name(name.encode()) == name
