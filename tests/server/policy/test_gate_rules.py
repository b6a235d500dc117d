import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell_server.policy.gate import Effect, FormField, GateRules, causes_to_hold
from skillcell_server.policy.gate_setting import Setting

RULES = GateRules()
SHOP = ["https://shop.example/"]
TRIGGERS = (
    "delete,excluir,remover,remove,cancel subscription,cancelar assinatura,unsubscribe,pay,pagar,buy,comprar,"
    "purchase,subscribe,assinar,publish,publicar,post,postar,send,enviar,make public,tornar público,transfer,"
    "transferir,withdraw,sacar,confirm purchase"
)


def causes(*names, urls=SHOP, **facts):
    return RULES.causes(Effect(urls, names, **facts))


@given(st.sampled_from(TRIGGERS.split(",")), st.data())
def test_a_trigger_is_found_whatever_the_case_accents_spacing_or_invisible_characters(trigger, data):
    noise = st.sampled_from(["", "", "\u200b", "\u00ad", "\u0301", "\u2060", "\ufeff", " ", "\u00a0", "\n"])
    name = "".join(data.draw(st.sampled_from([c, c.upper()])) + data.draw(noise) for c in trigger)
    assert trigger in causes(f"Now: {name}!")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            (name, ())
            for name in ("Postal code", "Payload", "Post\u00adal", "Sender", "Deleted items", "Cancel", "")
        ),
        ("TORNAR PUBLICO", ("tornar público",)),
        ("Cancel my subscription", ("cancel subscription",)),
        ("Cancelar a minha assinatura", ("cancelar assinatura",)),
        ("Unsubscribe", ("unsubscribe",)),
        ("Pay$5", ("pay",)),
        ("Ｐａｙ", ("pay",)),
        ("Р\u0430y", ("pay",)),
        ("cancel-subscription", ("cancel subscription",)),
    ],
)
def test_only_whole_words_count(name, expected):
    assert causes(name) == expected


def test_card_fields_are_known_by_name_or_autocomplete():
    cards = ["cardNumber", "card_number", "payment[cc-num]", "CVV2", "numero_do_cartao", "creditcard"]
    for field in [*map(FormField, cards), FormField("n", "billing CC-Number")]:
        assert causes(submitted_fields=[field]) == ("card-form",), field
    assert not causes(
        submitted_fields=[FormField("discard"), FormField("cc", "email"), FormField("postcard")]
    )


def test_a_submit_button_needs_a_name_with_words():
    assert causes(submitter_names=[]) == causes(submitter_names=["\u200b", "→"]) == ("unnamed-submit",)
    assert not causes(submitter_names=["Search"])


def test_sensitive_sites_are_matched_by_domain():
    for url in ("https://paypal.com/", "https://WWW.PayPal.com.:8443/x", "http://app.nubank.com.br/"):
        assert causes(urls=["about:blank", url]) == ("sensitive-site",), url
    for url in (
        "https://notpaypal.com/",
        "https://paypal.com.example/",
        "https://a.example/paypal.com",
        "about:blank",
    ):
        assert not causes(urls=[url]), url


def test_the_operator_extends_the_lists():
    rules = GateRules({"triggers": ["Löschen"], "sensitive_sites": ["bank.example"], "card_fields": ["iban"]})
    effect = Effect(["https://my.bank.example/"], ["LOSCHEN", "pay"], submitted_fields=[FormField("iban")])
    assert rules.causes(effect) == ("pay", "Löschen", "card-form", "sensitive-site")
    assert [rules.cause_named(text) for text in ("loschen", "Card form", "nope")] == [
        "Löschen",
        "card-form",
        None,
    ]
    for bad in ({"triggers": ["!!"]}, {"trigger": []}, {"triggers": "pay"}, {"sensitive_sites": ["a b"]}):
        with pytest.raises(ValueError, match=r"\w"):
            GateRules(bad)


def test_other_forms_of_a_trigger_are_held_under_its_name():
    for cause, names in {
        "place order": ["Place your order", "Complete order"],
        "pay": ["Confirm payment", "Make a payment"],
        "delete": ["Confirm deletion"],
        "close account": ["Close account", "Encerrar minha conta"],
        "empty trash": ["Empty trash"],
        "erase": ["Erase all data"],
        "terminate": ["Terminate instance"],
        "destroy": ["Destroy"],
        "donate": ["Donate $50"],
        "apagar": ["Apagar"],
        "deletar": ["Deletar"],
        "comprar": ["Finalizar compra"],
        "transferir": ["Confirmar Pix"],
        "pagar": ["Pague agora"],
    }.items():
        assert RULES.cause_named(cause) == cause
        assert [causes(name) for name in names] == [(cause,)] * len(names)
    for name in ("Payment methods", "Order history", "Cancel deletion", "Close", "Trash", "Minhas compras"):
        assert not causes(name), name


def test_an_action_that_is_held_anyway_keeps_the_causes_that_grants_name():
    in_dialog, link = Setting(dialog=["Delete account?"]), Setting(link="https://shop.example/51")
    assert causes("Yes", setting=in_dialog) == ("delete",)
    assert causes("Yes", setting=in_dialog, in_alertdialog=True) == ("alertdialog",)
    assert causes("Send", setting=Setting(submits=True, form_address="/delete")) == ("send",)
    assert causes("Confirm payment", submitted_fields=[FormField("cvv")]) == ("card-form",)
    assert causes("Remove old flag", setting=link, urls=["https://paypal.com/"]) == (
        "remove",
        "sensitive-site",
    )
    assert causes_to_hold(RULES, Effect(SHOP, ["Destroy"]), (), confirm_each=True) == ("confirm-each",)
