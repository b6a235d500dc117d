import re

from tests.support.cli import write_skill
from tests.support.site import Response


def test_logs_finds_a_run_by_little_and_shows_the_sites_status(cli, make_site, service):
    site = make_site({"/gone": Response("<h1>No such page</h1>", 404)})
    cli = cli.using(SKILLCELL_TOKEN=service.issue(subject="reads-logs").token)
    assert "no runs yet" in cli("logs").err
    name = write_skill(cli, f'do("goto", "{site.url("/gone")}"); do("url"); print("{{}}")', name="lost")
    cli("run", name).ok()
    shown = cli("logs").ok().out
    assert re.search(r"HTTP 404 .* goto .*\nok .* url", shown)
    run_id = re.match(r"run +(\w+)", shown)[1]
    assert cli("logs", name).ok().out == cli("logs", run_id[:4]).ok().out == shown
    assert "There is no run" in cli("logs", "%").err
    assert "There is no run" in cli("logs", run_id[:10], SKILLCELL_TOKEN=service.token()).err
