"""Count how many adapters of a checkout import and get as far as a request or a page call of their own."""

import re
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.imports.outputs import check_outputs
from benchmarks.imports.reach import Reach, reach, with_same_rights
from benchmarks.server import Server, running_server
from skillcell.client import Client
from skillcell.importing.cell import run_in_cell
from skillcell.importing.importer import Conversion, ImportedSkill, convert
from skillcell.importing.opencli import LOCAL_PROGRAM
from skillcell.skills.folder import DEFAULT_LIMITS
from skillcell.terminal import one_line
from skillcell.v1.token_pb2 import ROLE_AGENT, IssueTokenRequest
from skillcell.v1.token_pb2_grpc import TokenServiceStub


def main() -> None:
    parser = ArgumentParser(prog="scripts/count-imports", description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of bb-sites or OpenCLI, or a folder in one")
    parser.add_argument("--jobs", type=int, default=3, help="runs at once (default 3)")
    parser.add_argument("--sandbox", default="auto", help="the cells' back end; bubblewrap costs the least")
    args = parser.parse_args()
    # The rest of OpenCLI's repository is the tool itself.
    folder = args.checkout / "clis" if (args.checkout / "clis").is_dir() else args.checkout
    with running_server(args.sandbox, warm_cells=0, warm_contexts=0) as server:
        in_cell = partial(run_in_cell, server.client)
        conversion = convert(folder, in_cell, user_home=Path.home(), limits=DEFAULT_LIMITS)
        with script_client(server) as client, ThreadPoolExecutor(args.jobs) as pool:
            groups = pool.map(partial(reach, client), with_same_rights(conversion.skills))
            report(conversion, [pair for group in groups for pair in group])
            outputs = list(check_outputs(client, conversion.skills))
    wrong = [(name, problem) for name, problem in outputs if problem]
    print(f"\n{len(outputs) - len(wrong)} of {len(outputs)} give the right output on a recording")
    for name, problem in wrong:
        print(f"       {name}: {one_line(problem)[:500]}")


def script_client(server: Server) -> Client:
    with server.operator() as operator:
        request = IssueTokenRequest(role=ROLE_AGENT, scopes=["read", "write", "script"])
        return Client(
            server.client.endpoint.address, operator.stub(TokenServiceStub).IssueToken(request).token
        )


def report(conversion: Conversion, reaches: list[tuple[ImportedSkill, Reach]]) -> None:
    refusals = [refusal for refusal in conversion.refusals if not refusal.cause.startswith(LOCAL_PROGRAM)]
    on_websites = len(reaches) + len(refusals)
    calls = Counter(each.call for _, each in reaches if each.call)
    print(conversion.project.origin)
    print(f"{len(reaches) + len(conversion.refusals):6} adapters")
    print(f"{on_websites:6} act on a website")
    for count, what in ((len(reaches), "import"), (calls.total(), "reach a request or a page call")):
        print(f"{count:6} {what} ({count / max(on_websites, 1):.1%})")
    print(f"       their first call: {', '.join(f'{call} {count}' for call, count in calls.most_common())}")
    _reasons("Refused at import", ((r.name or r.source.path, r.cause) for r in refusals))
    _reasons(
        "Imported, but made no call", ((s.draft.name, each.cause) for s, each in reaches if not each.call)
    )


def _reasons(title: str, causes: Iterable[tuple[str, str]]) -> None:
    names = defaultdict(list)
    for name, cause in causes:
        names[re.split(r"; ", cause)[0][:160]].append(name)
    print(f"\n{title}: {sum(map(len, names.values()))}")
    for cause, some in sorted(names.items(), key=lambda item: -len(item[1])):
        print(f"{len(some):6} {one_line(cause)}: {one_line(', '.join(some))}")


if __name__ == "__main__":
    main()
