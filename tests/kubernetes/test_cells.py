"""The suite that Docker and bubblewrap pass, on pods."""

from tests.cells.test_batches import *  # noqa: F403
from tests.cells.test_jobs import *  # noqa: F403
from tests.cells.test_locks import *  # noqa: F403
from tests.cells.test_misbehaviour import *  # noqa: F403
