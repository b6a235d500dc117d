"""The suite that Docker and bubblewrap pass, on pods."""

from tests.runner.test_batches import *  # noqa: F403
from tests.runner.test_jobs import *  # noqa: F403
from tests.runner.test_locks import *  # noqa: F403
from tests.runner.test_misbehaviour import *  # noqa: F403
