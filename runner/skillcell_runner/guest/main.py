"""The guest's life: lock in, warm up, take one job, report how it ended."""

import _thread
import gc
import json
import os
import signal
import socket
from contextlib import suppress
from typing import Any

from . import bun, canary, files, landlock, lockdown, network, processes, python, stream
from .frames import CHUNK_BYTES, Kind
from .relay import MAX_CONNECTIONS, CellHttpServer, EventLoop
from .script import Script, WaitingBun


def main() -> None:
    try:
        Guest(json.loads(stream.receive()[2])).serve()
    except Exception as error:
        stream.send_text(Kind.FAILED, 0, f"{type(error).__name__}: {error}")
    while True:  # Leaving now could cut the last frames short. The server closes the stream.
        stream.receive()


class Guest:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        self._status: int | None = None
        python.preload()
        lockdown.lock_guest(setup, files.CELL, files.SCRATCH)
        files.prepare()
        self._landlock = landlock.make_ruleset(files.SCRATCH)
        self._spared = processes.others()  # On Kubernetes, the process that holds the exec session open.
        listener = socket.create_server((network.LOOPBACK, 0), backlog=MAX_CONNECTIONS)
        self._port: int = listener.getsockname()[1]
        self._loop = EventLoop()
        self._http_server = CellHttpServer(self._loop, listener)

    def serve(self) -> None:
        facts = self._find_facts()  # Before the fork, which inherits the cut network.
        gc.freeze()  # The collector would otherwise touch, and so copy, every page in the fork.
        gc.enable()
        waiting_bun = self._start_bun() if facts["bun"] and self._setup.get("expects_bun") else None
        script = Script(self._setup, self._landlock, self._port)
        wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        self._loop.watch(stream.INCOMING, self._handle_frame)
        stream.send_text(Kind.READY, 0, json.dumps(facts))

        job = self._receive_job()
        spare: Script | None = waiting_bun
        if waiting_bun and bun.can_start_early(job):
            script, spare = waiting_bun, script
        script.start(job)
        if spare:
            spare.kill()
        outputs = {script.stdout: Kind.STDOUT, script.stderr: Kind.STDERR}
        for pipe, kind in outputs.items():
            self._watch_output(pipe, kind)
        self._loop.watch(wake, lambda: self._reap(wake, script.pid))
        if limit := self._setup.get("memory_bytes"):
            _thread.start_new_thread(processes.watch_memory, (limit, lambda: self._stop_for_memory(script)))
        while self._status is None:
            self._loop.run_once()

        processes.kill_all(self._spared)
        with suppress(ChildProcessError):
            while True:
                os.wait()
        for pipe, kind in outputs.items():
            with suppress(BlockingIOError):
                while data := os.read(pipe, CHUNK_BYTES):
                    stream.send(kind, 0, data)
        out_of_memory = self._status != 0 and (script.out_of_memory or processes.killed_by_the_kernel())
        try:
            if not out_of_memory:
                files.send_out(job["max_transfer_bytes"])
        except (OSError, files.Refused) as error:
            stream.send_text(Kind.OUT_ERROR, 0, str(error))
        stream.send_text(Kind.EXIT, 0, json.dumps({"status": self._status, "out_of_memory": out_of_memory}))

    def _start_bun(self) -> WaitingBun | None:
        bun.prepare()
        try:
            return WaitingBun(self._setup, self._landlock, self._port)
        except OSError:
            return None  # A job then starts a Bun of its own, and hears why that fails.

    def _find_facts(self) -> dict[str, bool]:
        setup = self._setup
        folders = setup["environment"]["PATH"].split(":")
        facts = {"bun": any(os.access(f"{folder}/bun", os.X_OK) for folder in folders)}
        facts["network_cut"] = is_cut = bool(setup.get("cut_network")) and network.cut(self._port)
        facts["reached_canary"] = "canary" in setup and canary.reaches(*setup["canary"], is_cut=is_cut)
        return facts

    def _receive_job(self) -> dict[str, Any]:
        while (frame := stream.receive())[0] == Kind.PLACE:
            files.place(*_path_and_content(frame[2]))
        files.seal()
        job: dict[str, Any] = json.loads(frame[2])
        return job

    def _watch_output(self, pipe: int, kind: Kind) -> None:
        def pass_on() -> None:
            with suppress(BlockingIOError):
                if data := os.read(pipe, CHUNK_BYTES):
                    stream.send(kind, 0, data)
                else:
                    self._loop.forget(pipe)

        os.set_blocking(pipe, False)
        self._loop.watch(pipe, pass_on)

    def _reap(self, wake: int, script: int) -> None:
        os.read(wake, CHUNK_BYTES)
        with suppress(ChildProcessError):
            while self._status is None and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == script:
                    self._status = os.waitstatus_to_exitcode(ended[1])

    def _handle_frame(self) -> None:
        kind, number, payload = stream.receive()
        if kind == Kind.REPLY:
            self._http_server.reply(number, payload)
            return
        try:
            if kind == Kind.READ:
                limit, _, path = payload.decode().partition("\0")
                answer = files.read(path, int(limit))
            else:
                answer = files.write(*_path_and_content(payload)).encode()
        except (OSError, files.Refused) as error:
            stream.send_text(Kind.FILE_ERROR, number, getattr(error, "strerror", None) or str(error))
        else:
            stream.send(Kind.FILE_DONE, number, answer)

    def _stop_for_memory(self, script: Script) -> None:
        script.note_out_of_memory()
        processes.kill_all(self._spared)


def _path_and_content(payload: bytearray) -> tuple[str, memoryview]:
    end = payload.index(0)
    return payload[:end].decode(), memoryview(payload)[end + 1 :]
