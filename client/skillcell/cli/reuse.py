"""`runs --reuse`: the browses that a skill could have spared."""

from argparse import ArgumentParser, Namespace
from typing import Any

from skillcell.cli.context import Context
from skillcell.cli.library import shortened
from skillcell.cli.render import counted, plain
from skillcell.client import Client
from skillcell.errors import SkillcellError
from skillcell.v1.authoring_pb2 import ListExplorationsRequest
from skillcell.v1.authoring_pb2_grpc import AuthoringServiceStub

_VERDICTS = {True: "covered", False: "not_covered", None: "unclear"}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--reuse",
        action="store_true",
        help="list the browses that a saved skill could have replaced, instead of runs",
    )
    add("--judge", metavar="URL", help="with --reuse, also ask a model at this OpenAI-compatible endpoint")
    add("--judge-model", default="", metavar="NAME", help="the model to ask, if the endpoint has several")


def report(args: Namespace, context: Context, client: Client) -> int:
    judge = None
    if args.judge:
        from skillcell.judge import Judge

        judge = Judge(args.judge, args.judge_model, context.settings.get("judge_key", ""))
    reply = client.stub(AuthoringServiceStub).ListExplorations(ListExplorationsRequest(limit=args.limit))
    rows, failure = [], None
    for each in reply.explorations:
        if args.skill not in ("", each.skill.name):
            continue
        row: dict[str, Any] = {**plain(each), "skill": each.skill.name, "judge": None}
        if judge and each.intent.strip() and not failure:
            try:
                covered, words = judge.covers(each.intent, each.skill)
                row["judge"] = {"verdict": _VERDICTS[covered], "answer": words}
            except SkillcellError as error:
                failure = error
        if row["fit"] != "none" or (row["judge"] and row["judge"]["verdict"] == "covered"):
            rows.append(row)
    if args.json:
        context.console.json(rows)
    else:
        _print(rows, reply.browses, context, judged=judge is not None)
    if failure:  # the report stands without the judge
        raise failure
    return 0


def _print(rows: list[dict[str, Any]], browses: int, context: Context, *, judged: bool) -> None:
    header = ["BROWSE", "HOST", "COMMANDS", "SKILL", "FIT", "TRIED", "JUDGE", "INTENT"]
    cells = [
        [
            *(row[key] for key in ("browse_id", "host", "commands", "skill", "fit")),
            row["tried"] or "no",
            row["judge"]["verdict"].replace("_", " ") if row["judge"] else "",
            shortened(row["intent"], 60),
        ]
        for row in rows
    ]
    if not judged:
        for line in (header, *cells):
            del line[-2]
    if rows:
        context.console.table(header, cells)
    missed = len({row["browse_id"] for row in rows})
    context.console.note(f"{missed} of the last {counted(browses, 'browse')} explored where a skill existed")
