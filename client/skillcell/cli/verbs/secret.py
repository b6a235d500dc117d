"""Store passwords that the server types for a skill, which never sees them."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain
from skillcell.decoding import decode_text
from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import secret_pb2
from skillcell.v1.secret_pb2_grpc import SecretServiceStub

GROUP = "Operator"
EXAMPLES = """
skillcell secret set shop-password --host shop.example.com
pass show shop | head -1 | skillcell secret set shop-password --host shop.example.com
skillcell secret set shop-code --totp --host shop.example.com
skillcell secret rm shop-password
"""

_MAX_INPUT_BYTES = 64 * 1024


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{set,list,rm}")

    store = actions.add_parser("set", help="store a secret, read from a prompt or stdin")
    store.set_defaults(action=_set)
    store.add_argument("name", metavar="NAME", help="the name that skills use, as in {{secret:NAME}}")
    store.add_argument(
        "--host", action="append", required=True, help="a site where it may be typed; repeatable"
    )
    store.add_argument("--any-field", action="store_true", help="allow fields other than password fields")
    store.add_argument(
        "--totp", action="store_true", help="store a base32 key or an otpauth: URL; `fill` types its code"
    )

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
        name=args.name, value=value, hosts=args.host, any_field=args.any_field, totp=args.totp
    )
    secret = secrets.SetSecret(request).secret
    if args.totp and not secret.totp:
        secrets.DeleteSecret(secret_pb2.DeleteSecretRequest(name=args.name))
        raise SkillcellError(
            Reason.BAD_USAGE, "The server is too old for --totp, so the secret was removed", "Upgrade it"
        )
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
    """The value on stdin, without the byte-order mark and the one line end that editors and `echo` add."""
    data = sys.stdin.buffer.read(_MAX_INPUT_BYTES) if sys.stdin else b""
    # Nobody can look at a stored secret, so refuse what would take a guess: Windows-1252, and
    # UTF-16 with no byte-order mark, which shows as a NUL in the first two bytes.
    if 0 not in data[:2]:
        with suppress(UnicodeDecodeError):
            return decode_text(data, unicode_only=True).removesuffix("\n").removesuffix("\r")
    raise SkillcellError(Reason.BAD_USAGE, "The value on stdin is not text", "Pipe it in as UTF-8")


def _fields(secret: secret_pb2.SecretInfo) -> str:
    if secret.totp:
        return f"one-time codes in {'any text field' if secret.any_field else 'one-line fields'}"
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
