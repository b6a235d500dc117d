"""A skill's script, before it is written as Python."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from skillcell_server.authoring.params import Certainty, Param, Sighting, Spelling
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.url_credentials import split_credentials
from skillcell_server.secrets.secret import MENTION

OPENS_A_URL = ("goto", "newtab")
FILES = "files"
FILE_NAME = "the first file's name"  # which no argument can be called


@dataclass(frozen=True)
class Text:
    text: str
    holes: tuple[Sighting, ...] = ()  # in order, and apart


@dataclass(frozen=True)
class SecretName:
    name: str


@dataclass(frozen=True)
class InputFile:
    """One of the run's files, named by an argument. With no argument, all of them."""

    param: Param | None = None


Word = Text | SecretName | InputFile
Option = Word | bool | int | str | None | list["Option"] | dict[str, "Option"]


@dataclass(frozen=True)
class Action:
    """One call of the SDK, which sends one command."""

    command: str
    words: tuple[Word, ...]
    number: int  # of the browse's step that it repeats or checks
    step: Step | None = None
    options: Mapping[str, Option] = field(default_factory=dict)
    is_output: bool = False

    @property
    def recorded(self) -> list[str]:
        return [word.text for word in self.words if isinstance(word, Text)]


@dataclass(frozen=True)
class Program:
    actions: tuple[Action, ...]
    params: tuple[Param, ...]
    private: frozenset[Param] = field(default_factory=frozenset)  # credentials, whose values are not kept
    reads: tuple[Param, ...] = ()  # variables, with the values that they had in the browse
    inputs: tuple[str, ...] = ()  # the names of the files that the browse uploaded

    @property
    def secrets(self) -> list[str]:
        typed = [word.name for word in self.words() if isinstance(word, SecretName)]
        return list(dict.fromkeys([*self.url_secrets, *typed]))

    @property
    def url_secrets(self) -> dict[str, str]:
        """Each secret that is the password of a URL, with that URL."""
        urls = (url for one in self.actions if one.command in OPENS_A_URL for url in one.recorded)
        return {
            mention[1]: url
            for url, credentials in map(split_credentials, urls)
            if credentials and (mention := MENTION.fullmatch(credentials.password))
        }

    @property
    def takes_all_files(self) -> bool:
        return InputFile() in self.words()

    @property
    def recorded_args(self) -> dict[str, str]:
        return {param.name: REDACTED if param in self.private else param.value for param in self.params}

    def words(self) -> Iterator[Word]:
        for action in self.actions:
            yield from action.words
            yield from _words_in(dict(action.options))

    def file_names(self, upload: Action) -> list[Text]:
        """Each as the script knows it."""
        files = (word.param for word in upload.words if isinstance(word, InputFile))
        named = (param or Param(FILE_NAME, min(self.inputs)) for param in files)
        return [
            Text(p.value, (Sighting(p, 0, len(p.value), Spelling.PLAIN, Certainty.WHOLE),)) for p in named
        ]

    def selector(self, recorded: str) -> Text:
        return next((w for w in self.words() if isinstance(w, Text) and w.text == recorded), Text(recorded))


def _words_in(option: Option) -> Iterator[Word]:
    if isinstance(option, list | dict):
        for child in option.values() if isinstance(option, dict) else option:
            yield from _words_in(child)
    elif isinstance(option, Text | SecretName | InputFile):
        yield option
