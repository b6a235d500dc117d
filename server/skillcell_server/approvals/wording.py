"""What a person is told, in English or Portuguese."""

import shlex

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, Event
from skillcell_server.policy.consent import HeldWrite, Question
from skillcell_server.policy.requester import Requester
from skillcell_server.store.approvals import Request

_ENGLISH = {
    "action": '{skill} wants to use `{action}` on "{name}" at {url}',
    "action click": '{skill} wants to click "{name}" on {url}',
    "action confirm": '{skill} wants to answer OK to "{name}" on {url}',
    "sign_in": "Please sign in at {url} (asked by {skill})",
    "handoff": "{skill} needs a person to finish a step at {url}",
    "handoff message": '{skill} needs a person to finish a step at {url}, and says: "{name}"',
    "answer handoff": "Do it in `skillcell console`, or give up with `skillcell deny {id}`",
    "approved handoff": "The person has finished, so the work goes on",
    "profile": '{skill} wants to use your profile "{name}" on {site}',
    "write": "{skill} wants to send {action} {url}",
    "answer write": "See its fields with `skillcell approvals {id}`. "
    "Answer with `skillcell approve {id}` or `skillcell deny {id}`, or in `skillcell console`",
    "blocked": "Request {id} was answered by blocking that endpoint, so nothing was sent",
    "declare": "To let the skill send it, add this under `writes:` in its SKILL.md:",
    "declare browse": "A skill would declare it under `writes:` as:",
    "was blocked": "{method} {url} was not sent. To unblock it: skillcell grants --revoke {grant}",
    "resource": "Also add {host} to `resources:`",
    "trust": "The skill declares this write, which counts once your user has run `skillcell trust {skill}`",
    "no rule": "No line of `writes:` can describe this request, so a person must approve it each time",
    "until closed": "To allow it in the browse, ask your user to run `skillcell approve {id} --until-closed`",
    "answer": "Answer with `skillcell approve {id}` or `skillcell deny {id}`, or in `skillcell console`",
    "approved sign in": "The sign-in of request {id} is done",
    "answer sign_in": "Sign in through `skillcell console`, or give up with `skillcell deny {id}`",
    "approved": "Request {id} was approved",
    "denied": "Request {id} was denied",
    "lapsed": "Request {id} got no answer",
    "unattended": "No person could be asked",
    "always": "To allow it from now on, ask your user to run `skillcell approve {id} --always`",
    "again": "Try again when a person can answer",
    "login": "Ask your user to run `skillcell login {login}`",
}
_PORTUGUESE = {
    "action": '{skill} quer usar `{action}` em "{name}", na página {url}',
    "action click": '{skill} quer clicar em "{name}", na página {url}',
    "action confirm": '{skill} quer responder OK a "{name}", na página {url}',
    "sign_in": "Entre na sua conta em {url} (pedido por {skill})",
    "handoff": "{skill} precisa que alguém conclua uma etapa em {url}",
    "handoff message": '{skill} precisa que alguém conclua uma etapa em {url}, e diz: "{name}"',
    "answer handoff": "Conclua pelo `skillcell console`, ou desista com `skillcell deny {id}`",
    "approved handoff": "A pessoa concluiu a etapa, e o trabalho continua",
    "profile": '{skill} quer usar o seu perfil "{name}" em {site}',
    "write": "{skill} quer enviar {action} {url}",
    "answer write": "Veja os campos com `skillcell approvals {id}`. "
    "Responda com `skillcell approve {id}` ou `skillcell deny {id}`, ou em `skillcell console`",
    "blocked": "A resposta ao pedido {id} foi bloquear esse endereço, e nada foi enviado",
    "declare": "Para que a skill possa fazer este envio, acrescente isto em `writes:`, no SKILL.md:",
    "declare browse": "Uma skill declararia este envio em `writes:` assim:",
    "was blocked": "{method} {url} não foi enviado. Para desbloquear: skillcell grants --revoke {grant}",
    "resource": "Acrescente também {host} em `resources:`",
    "trust": "A skill declara este envio, o que vale depois que o usuário executar `skillcell trust {skill}`",
    "no rule": "Nenhuma linha de `writes:` descreve este envio, então alguém precisa aprová-lo a cada vez",
    "until closed": "Para permitir nesta navegação, peça ao usuário: `skillcell approve {id} --until-closed`",
    "answer": "Responda com `skillcell approve {id}` ou `skillcell deny {id}`, ou em `skillcell console`",
    "approved sign in": "A entrada do pedido {id} foi concluída",
    "answer sign_in": "Entre pelo `skillcell console`, ou desista com `skillcell deny {id}`",
    "approved": "O pedido {id} foi aprovado",
    "denied": "O pedido {id} foi negado",
    "lapsed": "O pedido {id} ficou sem resposta",
    "unattended": "Não havia a quem perguntar",
    "always": "Para permitir de agora em diante, peça ao usuário: `skillcell approve {id} --always`",
    "again": "Tente de novo quando alguém puder responder",
    "login": "Peça ao usuário que execute `skillcell login {login}`",
}


class Wording:
    def __init__(self, request: Request, locale: str, advice: str = "") -> None:
        self._request = request
        self._phrases = _phrases(locale)
        self._advice = advice

    def say(self, phrase: str) -> str:
        # Cut short, so that a long name or URL cannot push the way to answer out of a message.
        values = {key: str(value)[:300] for key, value in vars(self._request).items()}
        slot = [] if self._request.name == "default" else ["--slot", self._request.name]
        action = "" if self._request.kind == "write" else self._request.action  # a page chooses the method
        if phrase == "handoff" and self._request.name:
            phrase = "handoff message"
        text = self._phrases.get(f"{phrase} {action}") or self._phrases[phrase]
        return text.format_map(values | {"login": shlex.join([self._request.url, *slot])})

    def question(self) -> str:
        kind = self._request.kind
        answer = f"answer {kind}" if kind in ("sign_in", "write", "handoff") else "answer"
        return f"{self.say(kind)}. {self.say(answer)}"

    def refusal(self, how: str) -> SkillcellError:
        """`how` is denied, lapsed or unattended."""
        request = self._request
        if request.kind == "sign_in":
            reason, hint = Reason.SIGN_IN_NEEDED, self.say("login")
        elif how == "denied":
            reason, hint = Reason.APPROVAL_DENIED, ""
        else:
            lasting = "until closed" if request.browse else "always"
            reason, hint = Reason.APPROVAL_NEEDED, self.say(lasting if request.grant_id else "again")
        hint = "\n".join(filter(None, [self._advice, hint]))
        details = {"id": request.id, "kind": request.kind}
        return SkillcellError(reason, f"{self.say(request.kind)}. {self.say(how)}", hint, details)


def declaring_advice(write: HeldWrite, requester: Requester) -> str:
    """What would let the write go with no question."""
    phrases = _phrases(requester.locale)
    if write.awaits_trust:
        return phrases["trust"].format(skill=requester.name)
    if not write.rules:
        return phrases["no rule"]
    lines = [
        phrases["declare" if requester.digest else "declare browse"],
        *(f"- {rule}" for rule in write.rules),
    ]
    if write.missing_resource and requester.digest:
        lines.append(phrases["resource"].format(host=write.missing_resource))
    return "\n".join(lines)


def blocked_warning(question: Question, grant_id: str, requester: Requester) -> str:
    phrase = _phrases(requester.locale)["was blocked"]
    return phrase.format(method=question.action, url=question.url[:300], grant=grant_id)


def _phrases(locale: str) -> dict[str, str]:
    return _PORTUGUESE if locale.lower().startswith("pt") else _ENGLISH


def requested_event(request: Request, wording: Wording) -> Event:
    details = {key: getattr(request, key) for key in ("id", "kind", "skill", "action", "name", "url")}
    details |= {
        "causes": ",".join(request.causes),
        "seconds": f"{request.expires_at - request.created_at:.0f}",
    }
    return Event(kind=EVENT_KIND_APPROVAL_REQUESTED, message=wording.question(), details=details)


def too_late(request: Request) -> SkillcellError:
    if request.state != "lapsed":
        return SkillcellError(Reason.BAD_USAGE, f"Request {request.id} was already {request.state}")
    flag = "--until-closed" if request.browse else "--always"
    hint = (
        f"To allow it next time: skillcell approve {request.id} {flag}"
        if request.grant_id
        else "Try it again"
    )
    return SkillcellError(Reason.BAD_USAGE, f"Request {request.id} has lapsed, and nothing was done", hint)
