"""What a task declares. runner.py explores, saves, runs and judges it."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Ref:
    """Stands for the ref on the first line of `snapshot -i` that matches this pattern.

    With `find`, the line is sought in `snapshot --find` instead, for a control that has no name.
    """

    pattern: str
    find: str = ""


def named(role, name):
    return Ref(rf'\[{role}\] "{name}[:* ]*"')


def field(name):
    return named("(?:textbox|searchbox|spinbutton|combobox)", name)


def button(name):
    return named("button", name)


def link(name):
    return named("link", name)


class Task:
    """A subclass gives `steps`, `params` and `attempt`, and `failures` if it signs in or writes."""

    steps: ClassVar[list]  # After the sign-in. An address is a path.
    params: ClassVar[dict] = {}
    inputs: ClassVar[dict] = {}  # The files that the browse uploads.
    signs_in = True
    writes = False
    is_short = False  # Part of `scripts/test-apps --short`.
    is_checked_live = False
    most_recording_bytes = None

    def __init__(self, application):
        self.app = application

    def attempt(self, skill, n):
        """Change the data, run the skill for the nth time, and assert that the application agrees."""
        raise NotImplementedError

    def failures(self, skill):
        """Make the skill fail."""
        if self.signs_in:
            skill.must_fail_with_a_wrong_password(**self.params)
