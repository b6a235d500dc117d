"""What to do when the machine lacks something that a test needs."""

import os

import pytest


def lacking(reason):
    """Skip on a developer's machine. CI must have everything, so there the test fails."""
    if os.environ.get("TESTS_MUST_NOT_SKIP"):
        pytest.fail(f"this machine must have everything, but: {reason}")
    pytest.skip(reason)
