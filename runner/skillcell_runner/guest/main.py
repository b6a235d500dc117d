"""The guest's life: lock in, warm up, take one job or one batch of jobs, report how each ended."""

import _thread
import gc
import json
import os
import signal
import socket
from contextlib import suppress
from typing import Any

from . import bun, canary, files, landlock, lockdown, network, packed, processes, python, stream
from .cleaning import CleanState
from .forker import BatchScript
from .frames import CHUNK_BYTES, Kind
from .relay import MAX_CONNECTIONS, CellHttpServer, EventLoop
from .script import Script, WaitingBun


def main(code_fits: bool, expected: python.Modules, library: python.Modules) -> None:
    """`code_fits` if the server's byte code is that of this Python."""
    try:
        guest = Guest(setup := json.loads(stream.receive()[2]))
        python.provide(code_fits, expected, library)
        python.preload(setup["imports"])
        packed.stop()
        guest.serve()
    except Exception as error:
        stream.send_text(Kind.FAILED, 0, f"{type(error).__name__}: {error}")
    while True:  # Leaving now could cut the last frames short. The server closes the stream.
        stream.receive()


class Guest:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        self._status: int | None = None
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
        script.prepare()
        files.seal_own()
        self._wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        self._loop.watch(stream.INCOMING, self._handle_frame)
        stream.send_text(Kind.READY, 0, json.dumps(facts))

        job = self._receive_job()
        if job is None:
            self._end_processes()
            for unused in filter(None, (script, waiting_bun)):
                unused.forget()
            self._serve_batch()
            return
        spare: Script | None = waiting_bun
        if waiting_bun and bun.can_start_early(job):
            script, spare = waiting_bun, script
        script.start(job)
        if spare:
            spare.kill()
        self._watch_memory(script)
        self._follow(script, job)

    def _serve_batch(self) -> None:
        """Returns when the cell is no longer clean."""
        script = BatchScript(self._setup, self._landlock, self._port)
        script.start_forker()
        self._spared.add(script.forker)
        self._watch_memory(script)
        clean = CleanState({script.forker})

        def hear_status() -> None:
            self._loop.forget(script.reports.fileno())
            if (status := script.read_status()) is not None:  # Else the script is now ours to reap.
                self._status = status

        script.prepare()
        changed = ""
        while not changed:
            while (frame := stream.receive())[0] != Kind.START:
                pass  # It was meant for the last script.
            job = json.loads(frame[2])
            script.start(job)
            self._loop.watch(script.reports.fileno(), hear_status)
            self._follow(script, job)
            self._http_server.reset()
            changed = clean.restore(self._http_server.accepted)
            if not changed:
                script.prepare()
            stream.send_text(Kind.CLEANED, 0, changed)

    def _follow(self, script: Script, job: dict[str, Any]) -> None:
        self._status = None
        outputs = {script.stdout: Kind.STDOUT, script.stderr: Kind.STDERR}
        for pipe, kind in outputs.items():
            self._watch_output(pipe, kind)
        self._loop.watch(self._wake, lambda: self._reap(script.pid))
        while self._status is None:
            self._loop.run_once()

        self._end_processes()
        for pipe, kind in outputs.items():
            with suppress(BlockingIOError):
                while data := os.read(pipe, CHUNK_BYTES):
                    stream.send(kind, 0, data)
            self._loop.forget(pipe)
            os.close(pipe)
        out_of_memory = self._status != 0 and (script.out_of_memory or processes.killed_by_the_kernel())
        try:
            if not out_of_memory:
                files.send_out(job["max_transfer_bytes"])
        except (OSError, files.Refused) as error:
            stream.send_text(Kind.OUT_ERROR, 0, str(error))
        stream.send_text(Kind.EXIT, 0, json.dumps({"status": self._status, "out_of_memory": out_of_memory}))

    def _end_processes(self) -> None:
        """A process whose parent dies becomes ours to reap."""
        processes.kill_all(self._spared)
        with suppress(ChildProcessError):
            while processes.others() - self._spared:
                os.wait()

    def _watch_memory(self, script: Script) -> None:
        if limit := self._setup.get("memory_bytes"):
            _thread.start_new_thread(processes.watch_memory, (limit, lambda: self._stop_for_memory(script)))

    def _start_bun(self) -> WaitingBun | None:
        bun.prepare()
        waiting = WaitingBun(self._setup, self._landlock, self._port)
        try:
            waiting.prepare()
        except OSError:
            waiting.forget()
            return None  # A job then starts a Bun of its own, and hears why that fails.
        return waiting

    def _find_facts(self) -> dict[str, bool]:
        setup = self._setup
        folders = setup["environment"]["PATH"].split(":")
        facts = {"bun": any(os.access(f"{folder}/bun", os.X_OK) for folder in folders)}
        facts["network_cut"] = is_cut = bool(setup.get("cut_network")) and network.cut(self._port)
        facts["reached_canary"] = "canary" in setup and canary.reaches(*setup["canary"], is_cut=is_cut)
        return facts

    def _receive_job(self) -> dict[str, Any] | None:
        """None for a batch, whose jobs follow."""
        while (frame := stream.receive())[0] == Kind.PLACE:
            files.place(*_path_and_content(frame[2]))
        files.seal_job()
        return None if frame[0] == Kind.BATCH else dict(json.loads(frame[2]))

    def _watch_output(self, pipe: int, kind: Kind) -> None:
        def pass_on() -> None:
            with suppress(BlockingIOError):
                if data := os.read(pipe, CHUNK_BYTES):
                    stream.send(kind, 0, data)
                else:
                    self._loop.forget(pipe)

        os.set_blocking(pipe, False)
        self._loop.watch(pipe, pass_on)

    def _reap(self, script: int) -> None:
        os.read(self._wake, CHUNK_BYTES)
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
