"""What stands around a control decides, where its own words say too little or too much."""

import pytest

from skillcell.errors import Reason
from tests.server.browser.gate.test_gate import ACT, CLICK, DO, acted, form, shop, show  # noqa: F401

GO = "<button id=t>Go</button>"
TITLE = "Remove old flag"
HELD = [
    *(
        (f"<div role=dialog aria-label='Delete account?'><input><button id=t {DO}>{name}</button>", "delete")
        for name in ("Yes", "OK", "Save")
    ),
    (f"<dialog open><h2>Sure?</h2>It will be deleted for good.<button id=t {DO}>Continue</button>", "delete"),
    (f"<h1>Excluir conta</h1>{form('<input type=password><button id=t>Confirmar</button>')}", "excluir"),
    (form("<input type=hidden name=_method value=delete><button id=t>Tidy</button>"), "delete"),
    (form(f"<select name=a><option>Delete selected users</select>{GO}"), "delete"),
    (f"<form id=posts-filter><select><option>Move to trash</select>{GO}</form>", "delete"),
    ("<form method=post action=/customer/2/delete/><input id=t type=submit value='Yes, I’m sure'>", "delete"),
    (form("<table><tr><td>Delete all unactivated accounts<td><button id=t>Run</button></table>"), "delete"),
    ("<a id=t href=/issues/51/delete>Delete</a>", "delete"),
    ("<a id=t href=/issues/51/delete>🗑</a>", "delete"),
    ("<a id=t href=/x/51>Delete invoice</a>", "delete"),
    (f"<a id=t href=/x?_wpnonce=5f>{TITLE}</a>", "remove"),
    (f"<h1>Delete the shop</h1><h2>Summary</h2>{form('<button id=t>Yes</button>')}", "delete"),
    ("<a id=t href=/x/51>Delete my account</a>", "delete"),
    (f"<a id=t href='/x?action=remove'>{TITLE}</a>", "remove"),
    (f"<a id=t href=/issues/51 data-method=post>{TITLE}</a>", "remove"),
    (f"<label><input id=t type=checkbox>{TITLE}</label>", "remove"),
    (f"<button id=t onclick=\"prompt('Delete the account? Reason:') !== null && {ACT}\">Tidy", "delete"),
]
FREE = [
    f"<a id=t href=/issues/51>{TITLE}</a>",
    "<a id=t href=/help/how-to-delete-a-branch>How to delete a branch</a>",
    "<a id=t href=/post/12>News</a>",
    f"<table><tr><td><input id=t type=checkbox aria-label='Select {TITLE}'><td><a href=/51>{TITLE}</a>",
    f"<h1>{TITLE}</h1>" + form("<input><button id=t>Save</button><button>Delete</button>"),
    "<div role=dialog><h2>Edit post</h2><input><button id=t>Save</button><button>Delete</button>",
    "<div role=dialog>We use cookies. You can delete them at any time.<button id=t>OK</button>",
    "<div role=dialog><h2>Delete it?</h2><form method=post action=/1/delete><button id=t>Cancel</button>",
    "<form method=post action='/login?next=/1/delete'><input><button id=t>Continue</button>",
    "<form role=search><select><option>Delete</select><input value=delete><button id=t>🔍</button>",
    "<button id=t>Remove filter</button>",
    "<button id=t onclick=\"prompt('Post title?')\">Rename</button>",
]


@pytest.mark.slow
async def test_a_plain_control_is_held_for_its_setting(shop, open_browser):  # noqa: F811
    browser = await open_browser(shop)
    for page, cause in HELD:
        await show(browser, shop, page)
        assert (await browser.error(*CLICK)).reason is Reason.APPROVAL_DENIED, page
        assert [held.causes for held in browser.asked] == [(cause,)], page
        assert not await acted(browser, shop), page


@pytest.mark.slow
async def test_titles_filters_and_ordinary_forms_ask_nobody(shop, open_browser):  # noqa: F811
    browser = await open_browser(shop)
    browser.person = browser.yes
    for page in FREE:
        await show(browser, shop, page, CLICK)
        assert not browser.asked, page
