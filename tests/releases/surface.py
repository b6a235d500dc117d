"""Prints, as JSON, the public surface of whichever skillcell Python imports.

`offers` lists what a program may rely on, and may only grow. `requires` lists what each function or
command must be given, and may only shrink. The argument is a JSON object of `python -m` entries,
which says of each whether it takes flags.
"""

import argparse
import enum
import importlib
import importlib.util
import inspect
import json
import re
import runpy
import sys
import typing
from pathlib import Path
from unittest.mock import patch

import skillcell
from skillcell.cli.parser import whole_parser
from skillcell.errors import Reason

# A name that an earlier release lacks is passed over, so new ones can be added here.
DOCUMENTED = {
    "skillcell.client": "Browse Client Result RunFailed RunOptions skill_ref",
    "skillcell.aio": "AsyncBrowse AsyncClient",
    "skillcell.batch": "BatchResults",
    "skillcell.aio_batch": "AsyncBatchResults",
    "skillcell.rpc.batches": "BatchOptions InputResult",
    "skillcell.errors": "ExitCode Reason SkillcellError",
    # The keywords and the result of a browse's methods.
    "skillcell.rpc.browses": "BrowseOptions CommandOptions CommandResult",
    "skillcell.testing": "SkillcellContainer",
    "skillcell.testing.plugin": "skillcell_client skillcell_service skillcell_settings",
    "skillcell.sdk.browse_client": "BrowseError args browse emit input_path output_path over_http secret",
}
PROTOCOL_METHODS = ("__init__", "__enter__", "__exit__", "__aenter__", "__aexit__")

offers = set()
requires = {}


def describe_function(name, function):
    offers.add(f"{name} is {'async' if inspect.iscoroutinefunction(function) else 'blocking'}")
    requires[name] = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers.add(f"{name} takes {parameter.kind.description} arguments")
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            offers.add(f"{name} takes {parameter.name} at position {position}")
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            offers.add(f"{name} takes {parameter.name} by keyword")
        if parameter.default is parameter.empty:
            requires[name].append(parameter.name)
        elif not callable(parameter.default):
            offers.add(f"{name} defaults {parameter.name} to {parameter.default!r}")


def describe_class(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("skillcell")]
    offers.update(f"{name} is a {base.__name__}" for base in kind.__mro__ if issubclass(base, Exception))
    if issubclass(kind, enum.Enum):
        offers.update(f"{name}.{member}" for member in kind.__members__)
        offers.update(f"{name}.{member.name} is {member.value}" for member in kind if isinstance(member, int))
        return
    if typing.is_typeddict(kind):
        offers.update(f"{name} takes {key}" for key in kind.__annotations__)
        requires[name] = sorted(kind.__required_keys__)
        return
    for base in ours:
        assigned = re.findall(r"self\.([a-z]\w*)(?:: [^=\n]+)? = ", inspect.getsource(base))
        offers.update(f"{name}.{attribute}" for attribute in assigned)
        for member in vars(base):
            if not member.startswith("_") or member in PROTOCOL_METHODS:
                offers.add(f"{name}.{member}")
                if inspect.isfunction(value := getattr(kind, member)) or inspect.ismethod(value):
                    describe_function(f"{name}.{member}", value)


def describe_python():
    for module_name, names in DOCUMENTED.items():
        module = importlib.util.find_spec(module_name) and importlib.import_module(module_name)
        for name in names.split():
            if (value := getattr(module, name, None)) is None:
                continue
            offers.add(full_name := f"{module_name}.{name}")
            if inspect.isclass(value):
                describe_class(full_name, value)
            elif inspect.isfunction(value):
                describe_function(full_name, value)
            elif type(value).__module__ == module_name:
                describe_class(full_name, type(value))
    for reason in Reason:
        offers.add(f"{reason.name} exits with {int(reason.exit_code)} and has the status {reason.grpc_code}")


def describe_command(name, parser):
    offers.add(name)
    requires[name] = []
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                describe_command(f"{name} {word}", inner)
            continue
        for label in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            offers.add(f"{name} {label}")
            offers.update(f"{name} {label} {form}" for form in forms_of(action))
            if action.required:
                requires[name].append(label)


def forms_of(action):
    """The ways in which an argument may be written."""
    if action.nargs in (0, "?", "*", "..."):
        yield "with no value"
    if action.nargs != 0:
        yield "with a value"
    if action.nargs in ("*", "+", "...") or isinstance(action, argparse._AppendAction):
        yield "with several values"
    yield from (f"with the value {choice}" for choice in action.choices or ())


class ParserFound(BaseException):
    """Stops a program before it does anything."""


def describe_entry(module, takes_flags):
    def stop(parser, *_):
        describe_command(f"python -m {module}", parser)
        raise ParserFound

    try:
        if takes_flags:
            with patch.object(argparse.ArgumentParser, "parse_args", stop), patch("sys.argv", ["", "--help"]):
                runpy.run_module(module, run_name="__main__")
        else:
            importlib.import_module(module)
            offers.add(f"python -m {module}")
    except ParserFound:
        pass
    except ModuleNotFoundError as error:
        print(error, file=sys.stderr)


if __name__ == "__main__":
    describe_python()
    describe_command("skillcell", whole_parser())
    for entry in json.loads(sys.argv[1]).items():
        describe_entry(*entry)
    source = str(Path(skillcell.__file__).parents[2])
    json.dump({"source": source, "offers": sorted(offers), "requires": requires}, sys.stdout)
