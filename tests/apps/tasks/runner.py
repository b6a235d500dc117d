"""Does a task as an agent would: one browse, skillify with no edit, and then runs of the saved skill."""

import re
import time
from contextlib import contextmanager

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.rpc.authoring import check_skill, draft_skill
from skillcell.rpc.library import add_skill
from skillcell.rpc.runs import RunCall
from skillcell.skills.folder import DEFAULT_LIMITS
from skillcell.skills.manifest import parse_manifest
from skillcell.v1.approval_pb2 import AnswerApprovalRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.authoring_pb2 import VERDICT_FINE, DraftSkillRequest
from skillcell.v1.browse_pb2 import BrowseRef
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, SkillRef
from skillcell.v1.secret_pb2 import SetSecretRequest
from skillcell.v1.secret_pb2_grpc import SecretServiceStub
from tests.apps.tasks.task import Ref

SIGN_IN = {
    "gitea": ("Username or Email", "Password", "Sign In"),
    "django": ("Username", "Password", "Log in"),
    "wagtail": ("Username", "Password", "Sign in"),
    "datasette": ("Username", "Password", "Log in"),
    "jupyterlab": (None, "Password or token", "Log in"),
}
LOOK_SECONDS = 60
TAKES_AN_ADDRESS = ("goto", "fetch", "download")


class LoudFailure(Exception):
    """skillcell did not do the task, and said so. An AssertionError is a wrong result with exit 0."""


class Operator:
    """Says yes to the gate's own questions and no to any other, so that a `writes:` too narrow shows."""

    def __init__(self, client):
        self.client = client

    def on_event(self, event):
        print(f"    {event.message}")
        if event.kind == EVENT_KIND_APPROVAL_REQUESTED:
            answer = AnswerApprovalRequest(id=event.details["id"], approve=event.details["kind"] == "action")
            self.client.stub(ApprovalServiceStub).AnswerApproval(answer)

    def store_secret(self, name, value, host):
        self.client.stub(SecretServiceStub).SetSecret(SetSecretRequest(name=name, value=value, hosts=[host]))


class Explorer:
    def __init__(self, browse, operator, task):
        self._browse, self._operator, self._task = browse, operator, task
        self._snapshot = ""

    def explore(self):
        for command, *given in [*self._sign_in(), *self._task.steps]:
            words = [self._ref(word) if isinstance(word, Ref) else word for word in given]
            if command in TAKES_AN_ADDRESS:
                words[0] = self._task.app.url(words[0])
            reply = self._send(command, *words, inputs=self._task.inputs if command == "upload" else {})
            print(f"  {command} {' '.join(words)}: {' '.join(reply.split())[:200]}")
            if command not in ("fill", "select"):
                self._snapshot = ""

    def _sign_in(self):
        app = self._task.app
        name, password, submit = SIGN_IN[app.name]
        steps = [
            ("goto", app.login_path),
            *([("fill", Ref(rf'\[textbox\] "{name}'), app.username)] if name else []),
            ("fill", Ref(rf'\[textbox\] "{password}'), app.password),
            ("click", Ref(rf'\[button\] "{submit}"')),
        ]
        return steps if self._task.signs_in else []

    def _ref(self, wanted):
        """Looks again while the page is still drawing, as an agent would. No snapshot is saved."""
        deadline = time.monotonic() + LOOK_SECONDS
        while not (found := re.search(rf"(@[ec]\d+) {wanted.pattern}", self._snapshot)):
            if time.monotonic() > deadline:
                raise LoudFailure(f"No line of the snapshot matches {wanted.pattern}:\n{self._snapshot}")
            self._snapshot = self._send("snapshot", *(("--find", wanted.find) if wanted.find else ("-i",)))
        return found[1]

    def _send(self, *words, **options):
        return self._browse.command(*words, bare=True, on_event=self._operator.on_event, **options).text


class SavedSkill:
    def __init__(self, agent, operator, folder, application):
        self._agent, self._operator, self._app = agent, operator, application
        self.manifest = parse_manifest(folder)
        self.files = folder.files
        self._ref = SkillRef(name=self.manifest.name)
        self._store_password(application.password)

    def run(self, inputs=None, **args):
        result = self._run(inputs, args)
        if result.exit_code:
            raise LoudFailure(f"Exit {result.exit_code} with {args}: {result.run.failure.message}")
        return result

    def rows(self, **args):
        """Each row as a tuple of its fields."""
        output = self.run(**args).json()
        assert output["count"] == len(output["items"])
        return [tuple(item.values()) for item in output["items"]]

    def must_fail(self, inputs=None, **args):
        result = self._run(inputs, args)
        assert result.exit_code, f"Exit 0 with {args}, which cannot have worked: {result.output}"
        if result.exit_code not in (ExitCode.SKILL_FAILED, ExitCode.REFUSED):
            raise LoudFailure(
                f"Exit {result.exit_code} does not name the cause: {result.run.failure.message}"
            )

    def must_fail_with_a_wrong_password(self, **args):
        self._store_password("not-the-Password-1")
        self.must_fail(**args)
        self._store_password(self._app.password)

    def must_need_its_arguments(self):
        assert [one.name for one in self.manifest.args if one.default is not None or not one.required] == []
        try:
            self._run(None, {})
        except SkillcellError as refusal:
            assert refusal.reason is Reason.BAD_ARGUMENT
        else:
            raise AssertionError("It ran with no arguments")

    def must_be_checked_live(self):
        _, check = check_skill(self._agent, RunCall(self._ref, {}))
        if check.verdict != VERDICT_FINE:
            raise LoudFailure(f"`check` did not find it fine on the live site: {check}")

    def _store_password(self, password):
        for name in self.manifest.secrets:
            self._operator.store_secret(name, password, f"{self._app.host}:{self._app.port}")

    def _run(self, inputs, args):
        began, stderr = time.monotonic(), []
        result = self._agent.run(
            self._ref,
            args=args,
            inputs=inputs or {},
            on_event=self._operator.on_event,
            on_stderr=stderr.append,
            check=False,
        )
        said = f"{result.run.failure.message} {b''.join(stderr).decode()[-600:]}".strip()
        print(f"  run {args}: exit {result.exit_code} in {time.monotonic() - began:.0f} s. {said}")
        return result


@contextmanager
def loudly():
    try:
        yield
    except SkillcellError as error:
        raise LoudFailure(str(error)) from None


def save(name, task, agent, operator):
    with agent.open_browse(hosts=[task.app.host], intent=task.__doc__) as browse:
        Explorer(browse, operator, task).explore()
        params = [f"{key}={value}" for key, value in task.params.items()]
        request = DraftSkillRequest(name=name, browse=BrowseRef(id=browse.id), params=params)
    draft = draft_skill(agent, request, DEFAULT_LIMITS)
    print(*(draft.folder.files[file].decode() for file in ("SKILL.md", "script.py")), *draft.result.notes)
    add_skill(operator.client, draft.folder, confirmed=True)
    return SavedSkill(agent, operator, draft.folder, task.app)


def carry_out(name, task, agent, operator, runs):
    with loudly():
        skill = save(name, task, agent, operator)
        for n in range(1, runs + 1):
            task.attempt(skill, n)
        task.failures(skill)
        if task.writes:
            skill.must_need_its_arguments()
        if task.is_checked_live:
            skill.must_be_checked_live()
    size = len(skill.files["fixtures/replay.har"])
    print(f"  the recording is {size:,} bytes")
    if task.most_recording_bytes and size >= task.most_recording_bytes:
        raise LoudFailure(f"The recording is {size:,} bytes")
