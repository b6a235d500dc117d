"""Install a skill's requirements.txt into its _vendor/ folder, for the cell's Python.

Only wheels are used, so no package's code runs outside a cell. The files count in the skill's digest
and towards its limits. Set UV_DEFAULT_INDEX to use another index than PyPI.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import takes_path
from skillcell.cli.context import Context

GROUP = "Skills"
EXAMPLES = """
skillcell vendor ./invoices
"""


def configure(parser: ArgumentParser) -> None:
    takes_path(parser, "folder", folder=True, help="the skill's folder")


def main(args: Namespace, context: Context) -> None:
    from skillcell.company_network import download_environment
    from skillcell.terminal import one_line
    from skillcell.vendoring.folder import vendor
    from skillcell.vendoring.platform import ask_cell

    limits = context.folder_limits
    settings = context.settings
    environ = download_environment(settings.get("upstream_proxy"), settings.get("extra_ca"), context.environ)
    done = vendor(context.cwd / args.folder, lambda: ask_cell(context.agent()), limits, environ)
    for package in done.packages:
        context.console.print(one_line(package))
    context.console.note(
        f"vendored for {done.platform}. The skill has {done.files:,} of {limits.max_files:,} files, and "
        f"{done.size / 2**20:.1f} of {limits.max_bytes / 2**20:.1f} MiB"
    )
