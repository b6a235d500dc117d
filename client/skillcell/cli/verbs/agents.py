"""Set up coding agents to use skillcell, or list skills for a prompt."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from skillcell.agents.context import skills_context
from skillcell.agents.environment import inherited_variables, printable_variables
from skillcell.agents.known import skills_on_disk
from skillcell.agents.products import PRODUCTS, Installation
from skillcell.agents.teaching import agent_skills, is_ours_to_replace
from skillcell.cli.arguments import add_json, takes_path
from skillcell.cli.context import Context
from skillcell.cli.saving import save_under
from skillcell.local import module_command
from skillcell.skills.lookup import project_root
from skillcell.skills.project import agents_project
from skillcell.v1.library_pb2 import ListSkillsRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Agents"
EXAMPLES = """
skillcell agents install --agent claude --project
skillcell agents context --host github.com
"""


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{install,context}")

    install = actions.add_parser("install", help="write Agent Skills; print MCP configuration and deny rules")
    install.set_defaults(action=_install)
    install.add_argument(
        "--agent", action="append", choices=PRODUCTS, help="set up only this agent; repeatable"
    )
    install.add_argument(
        "--project", action="store_true", help="write into this project, not your home folder"
    )
    takes_path(install, "--dir", folder=True, type=Path, help="write into this folder")
    install.add_argument("--force", action="store_true", help="also replace files that were edited")
    add_json(install)

    context = actions.add_parser("context", help="print a site's skills for a prompt, marked as untrusted")
    context.set_defaults(action=_context)
    context.add_argument("--host", default="", help="the site (default: every skill)")


def main(args: Namespace, context: Context) -> None:
    args.action(args, context)


def _install(args: Namespace, context: Context) -> None:
    products = {name: PRODUCTS[name] for name in args.agent or PRODUCTS}
    root = project_root(context.cwd) if args.project else context.user_home
    for folder in [args.dir] if args.dir else sorted({root / p.skills_folder for p in products.values()}):
        _write_skills(folder, context, force=args.force)

    here = _this_installation(context)
    if args.json:
        context.console.json({name: product.snippets(here) for name, product in products.items()})
        return
    if here.project:
        context.console.note(
            f"These parts are for the project {here.project}. For another, change --project in them."
        )
    context.console.note("No agent's settings were changed. Add each part below to the file that it names:")
    for product in products.values():
        for path, snippet in product.snippets(here).items():
            context.console.print(f"\n# {product.title}: {path}\n{snippet}")


def _write_skills(folder: Path, context: Context, *, force: bool) -> None:
    for name, text in agent_skills().items():
        if force or is_ours_to_replace(folder / name / "SKILL.md"):
            context.console.note(f"Wrote {save_under(folder, f'{name}/SKILL.md', text.encode())}")
        else:
            context.console.warn(f"Kept {folder / name / 'SKILL.md'}, which was edited; --force replaces it")


def _this_installation(context: Context) -> Installation:
    home, settings = context.home, context.settings
    return Installation(
        command=module_command("skillcell", "mcp", "--guard"),
        variables=printable_variables(settings, context.environ),
        inherited=inherited_variables(settings, context.environ),
        private_files=[home / "operator.token", Path(settings.get("key_file", home / "master.key"))],
        config_file=home / "config.toml",
        project=str(agents_project(context.cwd, context.environ) or ""),
    )


def _context(args: Namespace, context: Context) -> None:
    request = ListSkillsRequest(callers_skills=skills_on_disk(context.cwd, context.environ), host=args.host)
    listed = context.agent().stub(LibraryServiceStub).ListSkills(request).skills
    if skills := [skill for skill in listed if not skill.shadowed and not skill.HasField("broken")]:
        context.console.print(skills_context(skills, args.host))
