"""`skillcell doctor` and `skillcell reset` come here, since the client may not import the server."""

import argparse
import asyncio
import logging
import os
import sys
from dataclasses import asdict

from skillcell.cli.console import Console
from skillcell.config import load_settings
from skillcell.errors import ExitCode
from skillcell_server.base.settings import read_settings, setup_environment
from skillcell_server.doctor.checks import examine
from skillcell_server.doctor.findings import Finding, FindingState
from skillcell_server.doctor.fix import fix
from skillcell_server.doctor.outcome import exit_code_of
from skillcell_server.doctor.reset import reset


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="skillcell doctor")
    parser.add_argument("--fix", action="store_true", help="first install or build what is missing")
    parser.add_argument("--no-check", action="store_true", help="stop after --fix")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("--reset", action="store_true", help="only clear away this home's leftovers")
    return parser.parse_args()


def _show(findings: list[Finding], console: Console) -> None:
    width = max(len(finding.name) for finding in findings)
    for finding in findings:
        first, *more = f"{finding.detail}\n{finding.hint}".strip().splitlines() or [""]
        head = f"{finding.state:<7}  {finding.name:<{width}}  "
        console.print("\n".join([head + first, *(" " * len(head) + line for line in more)]))


def _doctor(options: argparse.Namespace, console: Console) -> ExitCode:
    raw = load_settings(os.environ)
    settings = read_settings(raw)
    if options.reset:
        reset(settings, console.note)
        return ExitCode.DONE
    if options.fix:
        fix(settings, setup_environment(settings), console.note)
    if options.no_check:
        return ExitCode.DONE

    findings = asyncio.run(examine(settings, raw))
    healthy = all(finding.state is not FindingState.FAILED for finding in findings)
    if options.json:
        console.json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        _show(findings, console)
    return ExitCode.DONE if healthy else ExitCode.UNAVAILABLE


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    sys.exit(exit_code_of(lambda console: _doctor(_options(), console)))
