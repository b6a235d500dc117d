"""pytest fixtures. pytest finds them by itself wherever skillcell is installed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from skillcell.client import Client
    from skillcell.testing import SkillcellContainer


@pytest.fixture(scope="session")
def skillcell_settings() -> Mapping[str, str]:
    """The server's settings, such as {"timeout": "20s"}. Override this fixture to give some."""
    return {}


@pytest.fixture(scope="session")
def skillcell_service(skillcell_settings: Mapping[str, str]) -> Iterator[SkillcellContainer]:
    """One service for the whole session, removed at its end."""
    from skillcell.testing import SkillcellContainer

    with SkillcellContainer(settings=skillcell_settings) as service:
        yield service


@pytest.fixture
def skillcell_client(skillcell_service: SkillcellContainer) -> Iterator[Client]:
    """An agent's client of `skillcell_service`."""
    with skillcell_service.client() as client:
        yield client
