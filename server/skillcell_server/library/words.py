"""A phrase in English, Portuguese or Chinese as the stems that carry its meaning."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

_FILLER = """
a about all also am an and any are as at be been by can could did do does for from give go has have here how
i if in into is it its just know let like many me much my need now of on or our out please s should so some
tell than that the their them then there these this those to today up us use user using via want wants was
we were what when where which who will with would www you your
agora ao aos as com como da das de do dos e ela ele em essa esse esta estao este eu favor foi gostaria ha
hoje isso meu meus minha minhas na nas no nos nossa nosso o onde os ou para pela pelo pode por pra preciso
quais qual quando quanto quantos que quero sao se seu sobre sua tem todas todos um uma umas uns voce
"""
# Words that fit nearly any skill. They count a little, and never make a match by themselves.
_VAGUE = """
check collect current data display download extract fetch find get grab info information json latest list
load look main new open page print pull read recent retrieve return run scrape search see show site skill
view web website
abrir atual baixar buscar consultar dados encontrar extrair informacao ler lista listar mostrar mostre obter
pagina pegar procurar raspar recente ultima ultimo ver verificar
"""
# A task that begins with one of these changes something. The words of a line mean the same.
_ACTIONS = """
delete remove erase excluir exclua remover remova apagar apague deletar
cancel unsubscribe cancelar cancele
pay pagar pague
buy purchase order book comprar compre encomendar reservar reserve
send submit post publish reply enviar envie postar poste publicar publique responder mandar mande
create add register criar crie adicionar adicione cadastrar cadastre
edit update change rename editar edite atualizar atualize alterar altere mudar mude
transfer withdraw transferir transfira sacar saque
subscribe assinar assine
vote upvote votar
"""
_ENDINGS = (
    *(("coes", "cao"), ("oes", "ao"), ("ais", "al"), ("eis", "el"), ("ens", "em"), ("ies", "y")),
    *(("sses", "ss"), ("ss", "ss"), ("news", "news"), ("ing", ""), ("ed", ""), ("s", "")),
)
VAGUE_WEIGHT = 0.25
# Chinese has no spaces, so each pair of characters counts as a word, unless filler stands in it.
_CHINESE_FILLER = re.compile("帮我|给我|我想|一下|看看|获取|查看|查询|[请的了吗]")
_WORD = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W_\u3400-\u9fff]+)")


def _stem(word: str) -> str:
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) + len(replacement) >= 3:
            word = word.removesuffix(ending) + replacement
            break
    return word[:-1] if len(word) > 3 and word.endswith("e") else word


_FILLER_WORDS = frozenset(_FILLER.split())
_VAGUE_STEMS = frozenset(map(_stem, _VAGUE.split()))
_ACTION_OF = {word: line.split()[0] for line in _ACTIONS.strip().split("\n") for word in line.split()}


@dataclass(frozen=True)
class Phrase:
    weights: Mapping[str, float]
    # The change that it begins by naming, if any.
    action: str | None

    @property
    def telling(self) -> set[str]:
        return {stem for stem, weight in self.weights.items() if weight > VAGUE_WEIGHT}

    def share_in(self, other: Mapping[str, float]) -> float:
        """How much of this phrase `other` has, given how far each of its stems counts."""
        total = sum(self.weights.values())
        return (
            sum(weight * other.get(stem, 0) for stem, weight in self.weights.items()) / total if total else 0
        )


@lru_cache(maxsize=16_384)  # Each match asks again for the name and description of every skill.
def phrase(text: str) -> Phrase:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = [
        word
        for word in map("".join, _WORD.findall(_CHINESE_FILLER.sub(" ", bare)))
        if word not in _FILLER_WORDS
    ]
    action = _ACTION_OF.get(words[0]) if words else None
    stems = [_stem(word) for word in ([action, *words[1:]] if action else words)]
    return Phrase({s: VAGUE_WEIGHT if s in _VAGUE_STEMS or s.isdigit() else 1.0 for s in stems}, action)
