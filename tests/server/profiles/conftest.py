import secrets

import pytest

from tests.support.bank import Bank


@pytest.fixture
def bank(make_site):
    return Bank(make_site)


@pytest.fixture
def slot():
    return "slot-" + secrets.token_hex(4)
