"""Check that skills still work, and whether the skill or its site is at fault.

Each skill first runs on its recording. If its access is `read`, it then runs on the live site.
With no names, all project and global skills are checked.

Exit codes (the first of 1 to 4 that applies to any skill):
  0  every skill is fine
  1  a skill is broken, or its site has changed
  2  a skill could not be checked
  3  the profile is signed out, or a skill is not approved
  4  a site is unreachable
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json, takes_path
from skillcell.cli.context import Context
from skillcell.cli.library import own_skills
from skillcell.cli.live_run import add_live_run_options, live_run
from skillcell.cli.render import plain, word
from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.rpc.authoring import check_skill
from skillcell.skills.folder import folder_from_files
from skillcell.skills.lookup import find_callers_skill
from skillcell.skills.refresh import replace_files
from skillcell.terminal import one_line
from skillcell.v1.authoring_pb2 import VERDICT_SKILL_BROKEN, VERDICT_UNCHECKED, Check, Finding, Verdict
from skillcell.v1.common_pb2 import TIER_BUNDLED, SkillRef
from skillcell.v1.library_pb2 import ListSkillsRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"
EXAMPLES = """
skillcell check --json
skillcell check shop-search --allow-write
skillcell check invoices --update
"""


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    takes_path(parser, "skills", folder=True, nargs="*", metavar="NAME|DIR", help="the skills to check")
    add("--allow-write", action="store_true", help="also run skills that may click and fill on the live site")
    add("--update", action="store_true", help="if the live run is fine, save it as the skill's new recording")
    add(
        "--force",
        action="store_true",
        help="with --update, save it even if the output has lost rows or fields",
    )
    add_live_run_options(parser, default_timeout="60s")
    add_json(parser)


def main(args: Namespace, context: Context) -> int:
    if args.force and not args.update:
        raise SkillcellError(
            Reason.BAD_USAGE, "--force works only with --update", "Add --update, or leave --force out"
        )
    if (args.arg or args.input) and len(args.skills) != 1:
        raise SkillcellError(
            Reason.BAD_USAGE, "--arg and --input work only when you check one skill", "Name it"
        )
    names = list(dict.fromkeys(args.skills)) or _all_names(context)
    checks = []
    for name in names:
        checks.append(check := _check(name, args, context, alone=len(names) == 1))
        if not args.json:
            _print(check, context)
    if args.json:
        context.console.json([plain(check) for check in checks])
    elif not checks:
        context.console.note("there are no project or global skills to check")
    return min((check.exit_code for check in checks if check.exit_code), default=ExitCode.DONE)


def _all_names(context: Context) -> list[str]:
    request = ListSkillsRequest(callers_skills=own_skills(context))
    skills = context.agent().stub(LibraryServiceStub).ListSkills(request).skills
    return [skill.name for skill in skills if skill.tier != TIER_BUNDLED and not skill.shadowed]


def _check(name: str, args: Namespace, context: Context, *, alone: bool) -> Check:
    """One skill's fault does not keep the others from being checked."""
    try:
        return _run_check(name, args, context)
    except SkillcellError as error:
        broken = error.reason is Reason.BAD_SKILL
        if (alone and not broken) or error.reason.exit_code is ExitCode.UNAVAILABLE:
            raise
        return Check(
            skill=name,
            verdict=VERDICT_SKILL_BROKEN if broken else VERDICT_UNCHECKED,
            findings=[Finding(problem=error.message)],
            hint=error.hint,
            exit_code=ExitCode.SKILL_FAILED if broken else error.reason.exit_code,
        )


def _run_check(name: str, args: Namespace, context: Context) -> Check:
    skill = context.skill(name)
    changes_global = args.update and not skill.files and context.may_be_operator
    client = context.operator("update a global skill") if changes_global else context.agent()
    run = live_run(skill, args, context)
    files, check = check_skill(
        client, run, allow_write=args.allow_write, update=args.update, force=args.force
    )
    if files:
        _write(name, skill, files, context)
    return check


def _write(name: str, skill: SkillRef, files: dict[str, bytes], context: Context) -> None:
    found = find_callers_skill(name, context.cwd, context.user_home, context.home)
    # A server names these files, and may write nothing but a recording.
    if not found or not all(path.lower().endswith((".har", "fixtures/replay.json")) for path in files):
        raise SkillcellError(
            Reason.BAD_FILE, f"The new recording of {name} cannot be saved in the skill's folder", "Try again"
        )
    limits = context.folder_limits
    checked = folder_from_files(skill.name, ((file.path, file.content) for file in skill.files), limits)
    replace_files(found[0], checked, files, limits)


def _print(check: Check, context: Context) -> None:
    say = context.console.print
    verdict = word(Verdict, check.verdict).replace("_", " ")
    say(f"{one_line(check.skill)}: {verdict}{', recording updated' if check.updated else ''}")
    for finding in check.findings:
        say("  " + one_line(": ".join(filter(None, (finding.where, finding.problem)))))
    if check.hint:
        say(f"  next: {one_line(check.hint)}")
