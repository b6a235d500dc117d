"""Skills that were saved on the old version, repaired on the new one, and then really run."""

import pytest

from skillcell.v1.authoring_pb2 import REPAIR_STATE_MENDED
from skillcell.v1.secret_pb2 import SetSecretRequest
from skillcell.v1.secret_pb2_grpc import SecretServiceStub
from tests.apps.django_sites import DjangoAdmin, OldDjangoAdmin, OldWagtail, Wagtail
from tests.support.desk import Desk

pytestmark = pytest.mark.slow


@pytest.fixture
def desk(make_service):
    desk = Desk(make_service())
    with desk.agent, desk.operator:
        yield desk


def upgraded(desk, old, new, name, *steps, params=()):
    """Saves the skill on `old`, and gives `new` its address."""
    with old:
        desk.save(name, old, *old.sign_in_steps(), *steps, params=params)
    secret = SetSecretRequest(name=f"{name}-password", value=old.password, hosts=[f"{old.host}:{old.port}"])
    desk.operator.stub(SecretServiceStub).SetSecret(secret)
    new.port = old.port
    return new


def test_a_list_of_wagtail_pages(desk):
    old = OldWagtail()
    fields = "title=.title-wrapper a", "status=.status-tag"
    steps = ("goto", old.url("/admin/pages/5/")), ("extract", "#page-reorder-form tbody tr", *fields)
    with upgraded(desk, old, Wagtail(), "guides", *steps):
        repair = desk.agent.repair("guides")
        print(repair)
        assert repair.state == REPAIR_STATE_MENDED
        desk.answer(repair.proposal_id)
        rows = desk.agent.run("guides").json()["items"]
    assert sorted(row["title"] for row in rows) == ["Baking", "Cycling", "Gardening", "Sailing"]
    assert {row["status"].casefold() for row in rows} == {"live"}


def test_a_django_form(desk):
    old = OldDjangoAdmin()
    steps = (
        ("goto", old.url("/admin/shop/customer/add/")),
        ("fill", ".field-name > div > input", "Tess Walker"),
        ("fill", "#id_email", "tess@example.com"),
        ("click", "[name=_save]"),
    )
    with upgraded(desk, old, DjangoAdmin(), "add", *steps, params=["name=Tess Walker"]) as django:
        before = django.customers()
        repair = desk.agent.repair("add")
        print(repair)
        assert (repair.state, django.customers()) == (REPAIR_STATE_MENDED, before)
        desk.answer(repair.proposal_id)
        desk.agent.run("add", args={"name": "Ines Moura"}, on_event=desk.say_yes)
        assert django.customers()[-1]["name"] == "Ines Moura"
