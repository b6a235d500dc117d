"""Print the completion script for a shell."""

from argparse import ArgumentParser, Namespace, _SubParsersAction

from skillcell.cli.context import Context
from skillcell.cli.parser import whole_parser

GROUP = "More"
EXAMPLES = """
skillcell completion bash > ~/.local/share/bash-completion/completions/skillcell
skillcell completion zsh > "${fpath[1]}/_skillcell"
skillcell completion fish > ~/.config/fish/completions/skillcell.fish
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh"], help="the shell")


def main(args: Namespace, context: Context) -> None:
    import shtab

    parser = whole_parser()
    _mark_paths(parser, {"file": shtab.FILE, "folder": shtab.DIRECTORY})
    context.console.write(f"{shtab.complete(parser, args.shell)}\n".encode())


def _mark_paths(parser: ArgumentParser, completers: dict[str, object]) -> None:
    for action in parser._actions:
        if kind := vars(action).get("completes"):
            vars(action)["complete"] = completers[kind]
        if isinstance(action, _SubParsersAction):
            for inner in action.choices.values():
                _mark_paths(inner, completers)
