"""How a guest decides that it has no network."""

import socket

from skillcell_runner.guest import network


def test_one_failed_connection_proves_nothing(monkeypatch):
    with socket.socket() as canary:
        canary.bind(("127.0.0.1", 0))
        monkeypatch.setattr(network, "PROBE_PAUSE_SECONDS", 0)
        assert not network.reaches(*canary.getsockname(), is_cut=False)

        monkeypatch.setattr(network.time, "sleep", lambda _: canary.listen(64))
        assert network.reaches(*canary.getsockname(), is_cut=False)
