"""Store passwords that the server types for a skill, which never sees them."""

import codecs
import sys
from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain
from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import secret_pb2
from skillcell.v1.secret_pb2_grpc import SecretServiceStub

GROUP = "Operator"
EXAMPLES = """
skillcell secret set shop-password --host shop.example.com
pass show shop | head -1 | skillcell secret set shop-password --host shop.example.com
skillcell secret rm shop-password
"""

_MAX_INPUT_BYTES = 64 * 1024


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{set,list,rm}")

    store = actions.add_parser("set", help="store a secret, read from a prompt or stdin")
    store.set_defaults(action=_set)
    store.add_argument("name", metavar="NAME", help="as in {{secret:NAME}}")
    store.add_argument("--host", action="append", required=True, help="where it may be typed; repeatable")
    store.add_argument("--any-field", action="store_true", help="allow fields other than password fields")

    listing = actions.add_parser("list", help="list the secrets, never their values")
    listing.set_defaults(action=_list)
    add_json(listing)

    remove = actions.add_parser("rm", help="remove a secret")
    remove.set_defaults(action=_remove)
    remove.add_argument("name", metavar="NAME")


def main(args: Namespace, context: Context) -> None:
    client = context.operator("manage secrets", stdin_is_data=args.action is _set)
    args.action(client.stub(SecretServiceStub), args, context)


def _set(secrets: SecretServiceStub, args: Namespace, context: Context) -> None:
    value = _prompt(args.name, context) if context.person.at_terminal else _piped()
    request = secret_pb2.SetSecretRequest(
        name=args.name, value=value, hosts=args.host, any_field=args.any_field
    )
    secret = secrets.SetSecret(request).secret
    context.console.note(f"Stored {secret.name}, for {_fields(secret)} on {', '.join(secret.hosts)}")


def _prompt(name: str, context: Context) -> str:
    import getpass

    try:
        return getpass.getpass(context.person.words(f"Value of {name}: ", f"Valor de {name}: "), sys.stderr)
    except (EOFError, UnicodeError):
        raise SkillcellError(
            Reason.BAD_USAGE, "No value was read", "Type it, or pipe it in as UTF-8"
        ) from None


def _piped() -> str:
    """Less what `echo` and editors add: a byte-order mark, and one line end."""
    data = sys.stdin.buffer.read(_MAX_INPUT_BYTES) if sys.stdin else b""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding).removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError:
        raise SkillcellError(
            Reason.BAD_USAGE, "The value on stdin is not text", "Pipe it in as UTF-8"
        ) from None


def _fields(secret: secret_pb2.SecretInfo) -> str:
    return "any text field" if secret.any_field else "password fields"


def _list(secrets: SecretServiceStub, args: Namespace, context: Context) -> None:
    found = secrets.ListSecrets(secret_pb2.ListSecretsRequest()).secrets
    if args.json:
        context.console.json([plain(secret) for secret in found])
        return
    rows = ([one.name, ", ".join(one.hosts), _fields(one), local_time(one.updated_at)] for one in found)
    context.console.table(["NAME", "HOSTS", "GOES INTO", "SET"], rows)


def _remove(secrets: SecretServiceStub, args: Namespace, context: Context) -> None:
    secrets.DeleteSecret(secret_pb2.DeleteSecretRequest(name=args.name))
    context.console.note(f"Removed {args.name}")
