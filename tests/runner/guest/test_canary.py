"""How a guest decides that it has no network."""

import socket

from skillcell_runner.guest import canary


def test_one_failed_connection_proves_nothing(monkeypatch):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        monkeypatch.setattr(canary, "PROBE_PAUSE_SECONDS", 0)
        assert not canary.reaches(*listener.getsockname(), is_cut=False)

        monkeypatch.setattr(canary.time, "sleep", lambda _: listener.listen(64))
        assert canary.reaches(*listener.getsockname(), is_cut=False)
