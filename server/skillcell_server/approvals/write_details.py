"""What a person sees of a held write. It is bounded, says what it leaves out, and is stored sealed."""

import re
from collections.abc import Callable, Iterator

from skillcell.v1.approval_pb2 import WriteDetails, WriteField
from skillcell_server.policy.consent import HeldWrite
from skillcell_server.policy.write_fields import Ambiguous, WriteBody, read_body, read_query
from skillcell_server.store.schema import storable

MOST_FIELDS = 2000
MOST_CHARACTERS = 500_000  # at four bytes each, these and a screenshot fit in one gRPC message
_LONGEST_URL = 2000
_CREDENTIAL = re.compile(
    r"passw|passphrase|senha|secret|token(?!s)|csrf|xsrf|api.?key|card.?number|cc.?num"
    r"|(?<![a-z])(pass|pwd|pin|t?otp|cvv|cvc)(?![a-z])",
    re.IGNORECASE,
)
_JSON_MEMBER = re.compile(r'("([^"\\]{1,80})"\s{0,8}:\s{0,8}")((?:[^"\\]|\\.)*+)(?=")')
_FORM_PAIR = re.compile(r"((?:^|(?<=[&;?#]))([^&;?#=\s]{1,80})=)([^&;\s]*)")


def shown_url(url: str, redact: Callable[[str], str]) -> str:
    """Fit to be stored: a URL's user part, query, path parameters and fragment may hold private values."""
    address = re.sub(r"^([^/]*//)[^/]*@", r"\1", re.split("[?#]", redact(url), maxsplit=1)[0])
    return re.sub(r";[^/]*", "", address)


def write_details(write: HeldWrite, redact: Callable[[str], str]) -> WriteDetails:
    fields = list(_fields(write))
    # Redacted before they are cut, since half of a secret would not be recognised.
    shown = [(redact(name), redact(value)) for name, value in fields[:MOST_FIELDS]]
    longest = _longest_shown([len(text) for field in shown for text in field])
    return WriteDetails(
        page_url=storable(_hide_within(redact(write.page_url), _FORM_PAIR)[:_LONGEST_URL]),
        command=write.command,
        fields=[
            WriteField(
                name=storable(name[:longest]),
                value=storable(value[:longest]),
                omitted_characters=len(name[longest:]) + len(value[longest:]),
            )
            for name, value in shown
        ],
        omitted_fields=len(fields) - len(shown),
    )


def _fields(write: HeldWrite) -> Iterator[tuple[str, str]]:
    """What is no field of the request has a name in brackets."""
    address, _, query = write.url.partition("#")[0].partition("?")
    if ";" in address or len(address) > _LONGEST_URL:
        yield "(URL)", address
    try:
        yield from (
            (f"?{field.name}", _hidden(field.name, field.value)) for field in read_query(query).fields
        )
    except Ambiguous:
        yield "(query)", _hide_within(query, _FORM_PAIR)
    if not write.body_known:
        yield "(body)", "Not shown: the browser did not give it"
    elif write.body:
        yield from _body_fields(write.content_type, write.body)


def _body_fields(content_type: str, data: bytes) -> Iterator[tuple[str, str]]:
    try:
        body = read_body(content_type, data)
    except Ambiguous:
        body = WriteBody(understood=False)
    if any(field.place == "file" and field.value for field in body.fields):
        yield "(body)", f"{len(data):,} bytes. The content of its files is not shown"
    for field in body.fields:
        if field.place == "file":
            yield field.name, f"(file) {field.value}" if field.value else "(file with no name)"
        else:
            yield field.name, _hidden(field.name, field.value)
    if not body.fields:
        try:
            yield "(body)", _hide_within(_hide_within(data.decode(), _JSON_MEMBER), _FORM_PAIR)
        except UnicodeDecodeError:
            yield "(body)", f"Not shown: {len(data):,} bytes that are not text ({content_type or 'no type'})"


def _hidden(name: str, value: str) -> str:
    """A credential gives way to its length, so that a long text cannot leave unnoticed under such a name."""
    if _CREDENTIAL.search(name) and value not in ("", "true", "false", "null"):
        return f"[hidden, {len(value):,} characters]"
    return _hide_within(value, _JSON_MEMBER) if value.startswith(("{", "[")) else value


def _hide_within(text: str, pairs: re.Pattern[str]) -> str:
    return pairs.sub(
        lambda pair: pair[1] + _hidden(pair[2], pair[3]) if _CREDENTIAL.search(pair[2]) else pair[0], text
    )


def _longest_shown(lengths: list[int]) -> int:
    """Only the longest texts are cut, so that one huge field cannot push the others out of sight."""
    room = MOST_CHARACTERS
    for done, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - done)
        if length > share:
            return share
        room -= length
    return MOST_CHARACTERS
