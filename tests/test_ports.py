"""Tests that run side by side must not take each other's ports."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.ports import reserve_port

SYSTEM_RANGE = Path("/proc/sys/net/ipv4/ip_local_port_range")


def reserved_elsewhere(count):
    script = f"from benchmarks.ports import reserve_port; print(*(reserve_port() for _ in range({count})))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    return {int(port) for port in printed.split()}


def test_a_reserved_port_is_given_once_and_can_be_listened_on():
    mine = {reserve_port() for _ in range(5)}
    assert len(mine | reserved_elsewhere(5)) == 10
    for port in mine:
        with socket.create_server(("127.0.0.1", port)), socket.create_connection(("127.0.0.1", port)):
            pass


@pytest.mark.skipif(not SYSTEM_RANGE.exists(), reason="reads Linux's range of ports")
def test_the_system_never_picks_a_reserved_port():
    lowest, highest = map(int, SYSTEM_RANGE.read_text().split())
    with socket.create_server(("127.0.0.1", 0)) as control:
        assert lowest <= control.getsockname()[1] <= highest
    assert not lowest <= reserve_port() <= highest
