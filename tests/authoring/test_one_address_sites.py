"""Sites of the older kind: one address for all pages, layout by tables, and status 200 for everything."""

import pytest

from tests.authoring.saving import fails, run

pytestmark = pytest.mark.slow


def test_a_moved_column_whose_headings_begin_with_the_same_script(cli, make_site, save):
    columns = ["id", "name"]
    code = f"<script>void '{'the same in each heading ' * 5}'</script>"

    def table(request):
        heads = "".join(f"<th>{code}{one}</th>" for one in columns)
        rows = "".join("<tr>" + "".join(f"<td>{one}{n}" for one in columns) for n in (1, 2))
        return f"<table><thead><tr>{heads}</thead><tbody>{rows}</table>"

    site = make_site({"/": table})
    save(site, [("goto", site.url()), ("extract", "tbody tr", "name=td:nth-child(2)")])
    assert run(cli).json()["items"] == [{"name": "name1"}, {"name": "name2"}]
    columns.insert(1, "owner")
    fails(run(cli), 'stands under "owner", not "name"')


@pytest.mark.parametrize(
    "pager",
    [
        '<table><tbody><tr><td colspan="2"><button>next</button></table>',
        '<input type="submit" value="Next">',
        '<a href="/?from=c">Next page (Cherry)</a>',
    ],
)
def test_a_list_that_has_come_to_have_a_pager(cli, make_site, save, pager):
    below = []
    rows = '<tr class="row"><td>a<td><button>Next</button><tr class="row"><td>b<td><button>Next</button>'
    site = make_site({"/": lambda _: f"<table><tbody>{rows}</table><form>{''.join(below)}</form>"})
    save(site, [("goto", site.url()), ("extract", "tr.row", "name=td")])
    assert run(cli).json()["count"] == 2
    below.append(pager)
    fails(run(cli), "the list goes on")
