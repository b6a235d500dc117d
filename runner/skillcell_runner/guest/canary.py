"""Testing whether a pod can reach the canary: a port that the server opens for this test alone."""

import socket
import time

PROBES, PROBE_SECONDS, PROBE_PAUSE_SECONDS = 20, 1.5, 0.25
FAILURES_IN_A_ROW = 3  # One could be a lost packet, or a route that is not there yet.


def reaches(host: str, port: int, *, is_cut: bool) -> bool:
    """Try an address from the thread that the script is forked from, leaving a late policy time to apply."""
    failures = 0
    for _ in range(PROBES):
        try:
            socket.create_connection((host, port), PROBE_SECONDS).close()
            failures = 0
        except OSError:
            failures += 1
            if is_cut or failures == FAILURES_IN_A_ROW:
                return False
        time.sleep(PROBE_PAUSE_SECONDS)
    return True
