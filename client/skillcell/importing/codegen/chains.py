"""What is read from a source in either language: chains such as `page.get_by_text("a").first.click()`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ChainCall:
    first: str | None = None  # the first argument, if it is a plain string
    options: Sequence[str] = ()
    empty_list: bool = False  # the first argument is `[]`
    arguments: Mapping[int | str, "CallChain"] = field(default_factory=dict)  # by position or keyword


@dataclass(frozen=True)
class ChainLink:
    name: str  # `()` where the value itself is called
    line: int
    call: ChainCall | None = None


@dataclass(frozen=True)
class CallChain:
    root: str  # a variable's name; or `Module` or `Pytest` in angle brackets
    links: Sequence[ChainLink] = ()
    binds: str = ""  # the variable that gets its value


@dataclass(frozen=True)
class SourceFunction:
    parameters: Sequence[str]
    chains: Sequence[CallChain]


@dataclass
class ReadSource:
    functions: dict[str, SourceFunction] = field(default_factory=dict)
    chains: list[CallChain] = field(default_factory=list)  # in the order of the file
    strings: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)


MODULE, PYTEST = "<Module>", "<Pytest>"
FIXTURES = ("page", "context", "browser")
LOCAL_ONLY = "and a cell has no other program, no network and no terminal"
