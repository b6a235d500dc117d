"""What a person is told, in English or Portuguese."""

import shlex

from skillcell.errors import Reason, SkillcellError
from skillcell_server.store.approvals import Request

_ENGLISH = {
    "action": '{skill} wants to use `{action}` on "{name}" at {url}',
    "action click": '{skill} wants to click "{name}" on {url}',
    "action confirm": '{skill} wants to answer OK to "{name}" on {url}',
    "sign_in": "Please sign in at {url} (asked by {skill})",
    "profile": '{skill} wants to use your profile "{name}" on {site}',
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
    "profile": '{skill} quer usar o seu perfil "{name}" em {site}',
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
    def __init__(self, request: Request, locale: str) -> None:
        self._request = request
        self._phrases = _PORTUGUESE if locale.lower().startswith("pt") else _ENGLISH

    def say(self, phrase: str) -> str:
        # Cut short, so that a long name or URL cannot push the way to answer out of a message.
        values = {key: str(value)[:300] for key, value in vars(self._request).items()}
        slot = [] if self._request.name == "default" else ["--slot", self._request.name]
        text = self._phrases.get(f"{phrase} {self._request.action}") or self._phrases[phrase]
        return text.format_map(values | {"login": shlex.join([self._request.url, *slot])})

    def question(self) -> str:
        kind = self._request.kind
        return f"{self.say(kind)}. {self.say('answer sign_in' if kind == 'sign_in' else 'answer')}"

    def refusal(self, how: str) -> SkillcellError:
        """`how` is denied, lapsed or unattended."""
        request = self._request
        if request.kind == "sign_in":
            reason, hint = Reason.SIGN_IN_NEEDED, self.say("login")
        elif how == "denied":
            reason, hint = Reason.APPROVAL_DENIED, ""
        else:
            reason, hint = Reason.APPROVAL_NEEDED, self.say("always" if request.grant_id else "again")
        return SkillcellError(reason, f"{self.say(request.kind)}. {self.say(how)}", hint, {"id": request.id})
