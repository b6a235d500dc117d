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
