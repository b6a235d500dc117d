"""Saving a browse as the skill `made`, and running it."""

import json

from tests.server.authoring.agents import CliAgent
from tests.support.site import Response


def as_json(document, status=200):
    return Response(json.dumps(document), status=status, headers={"Content-Type": "application/json"})


def saver(cli):
    """Browses, saves the skill as ./made, and gives what skillify printed. A pair is a role and a name."""

    def save(site, steps, *params):
        agent = CliAgent(cli)
        agent.open(site.host)
        for step in steps:
            agent.browse(*(agent.ref(*word) if isinstance(word, tuple) else word for word in step))
        saved = cli.as_person("skillify", "made", *(f"--param={one}" for one in params), "--project", "--yes")
        agent.close()
        print(saved.err)
        return saved.ok().err

    return save


def run(cli, *args, **given):
    return cli("run", "made", "--unattended", *args, *(f"--arg={k}={v}" for k, v in given.items()))


def fails(done, *said, code=1):
    assert (done.code, done.out) == (code, ""), done.err
    assert [words for words in said if words not in done.err] == [], done.err


def script(cli):
    return (cli.cwd / ".skillcell/skills/made/script.py").read_text()
