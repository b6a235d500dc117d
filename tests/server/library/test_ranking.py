import pytest

from skillcell.skills.folder import FolderLimits
from skillcell.skills.summary import Survey
from skillcell.v1.common_pb2 import TIER_BUNDLED, TIER_GLOBAL, TIER_PROJECT
from skillcell.v1.library_pb2 import SkillSummary
from skillcell_server.library.ranking import names_host, rank
from tests.support.library import BUNDLED


def skill(name, host, description, *triggers, access="read", tier=TIER_GLOBAL):
    return SkillSummary(
        name=name, hosts=[host], description=description, triggers=triggers, access=access, tier=tier
    )


SKILLS = [
    *Survey(FolderLimits()).of((path, TIER_BUNDLED) for path in BUNDLED.iterdir()),
    skill("invoices", "billing.test", "Every invoice with its amount and due date", "list my invoices"),
    skill("purge", "billing.test", "Deletes an invoice", "delete an invoice", access="write"),
    skill("shop-search", "shop.test", "Products and prices for a query", "search products", access="write"),
    skill("cotacoes", "banco.com.br", "Cotações do dólar e do euro", "cotação do dólar"),
    skill("boleto", "banco.com.br", "Paga um boleto", "pagar boleto", access="write"),
    skill("blog-posts", "blog.test", "The titles of the newest posts", "latest blog posts"),
]


@pytest.mark.parametrize(
    ("task", "host", "expected"),
    [
        ("What's on the Hacker News front page?", "", "hackernews-frontpage"),
        ("hacker news", "", "hackernews-frontpage"),
        ("get the top HN stories", "", "hackernews-frontpage"),
        ("scrape hn frontpage", "", "hackernews-frontpage"),
        ("latest hacker news stories", "", "hackernews-frontpage"),
        ("quais são as principais NOTICIAS do Hacker News?", "", "hackernews-frontpage"),
        ("scrape https://news.ycombinator.com/", "", "hackernews-frontpage"),
        ("stories", "news.ycombinator.com", "hackernews-frontpage"),
        ("get the tables from https://example.org/x", "", "page-tables"),
        ("extrair tabela", "example.org", "page-tables"),
        ("convert this article to markdown", "", "page-markdown"),
        ("show me my invoices", "", "invoices"),
        ("invoice amounts", "app.billing.test", "invoices"),
        ("please remove invoice 1042", "", "purge"),
        ("search products for red garden chairs", "", "shop-search"),
        ("product prices on shop.test", "", "shop-search"),
        ("cotacoes do dolar hoje", "", "cotacoes"),
        ("pague o boleto da luz", "", "boleto"),
        ("posts on the blog", "", "blog-posts"),
        ("", "", None),
        ("get the data from the page", "", None),
        ("book a flight to Lisbon", "", None),
        ("weather news for tomorrow", "", None),
        ("best front door paint", "", None),
        ("reserve a table for dinner", "", None),
        ("delete my hacker news account", "", None),
        ("submit a story to hacker news", "", None),
        ("pay my invoices", "", None),
        ("list my invoices", "shop.test", None),
        ("hacker news front page", "example.org", None),
        ("top stories on reddit.com", "", None),
        ("change my password", "billing.test", None),
        ("previsão do tempo", "banco.com.br", None),
        ("ver meu boleto", "", None),
    ],
)
def test_the_one_right_skill_or_none(task, host, expected):
    assert [match.skill.name for match in rank(task, host, SKILLS)] == ([expected] if expected else [])


def test_the_narrower_tier_wins_a_tie_but_not_against_a_better_fit():
    tiers = {"a": TIER_BUNDLED, "b": TIER_GLOBAL, "c": TIER_PROJECT}
    equal = [skill(name * 2, "a.test", "", "train times", tier=tier) for name, tier in tiers.items()]
    assert [match.skill.name for match in rank("train times", "", equal)] == ["cc", "bb", "aa"]
    better = skill("night", "a.test", "", "night train times", tier=TIER_BUNDLED)
    assert rank("night train times", "", [*equal, better])[0].skill.name == "night"


@pytest.mark.parametrize(
    ("declared", "host", "expected"),
    [
        ("shop.test", "m.shop.test", True),
        ("m.shop.test", "shop.test", True),
        ("shop.test", "myshop.test", False),
        ("shop.com", "com", False),
        ("localhost:3000", "localhost:4000", False),
        ("localhost:3000", "localhost", True),
        ("from-args", "from-args", False),
        ("not a host", "shop.test", False),
    ],
)
def test_whose_host_it_is(declared, host, expected):
    assert names_host(skill("s", declared, ""), host) is expected


@pytest.mark.parametrize(
    ("task", "first"),
    [
        ("my forum saved posts", "forum-saved"),
        ("search talk.example.com for rust", "forum-search"),
        ("帮我看看论坛的热门话题", "forum-hot"),
        ("site 731 orders", "site731-orders"),
        ("今天的天气", None),
    ],
)
def test_imported_skills_have_no_triggers_and_are_found_among_1500(task, first):
    about = {
        "save": "Save a post",
        "saved": "Saved posts",
        "search": "Find threads",
        "hot": "获取论坛热门话题",
    }
    forum = [
        skill(f"forum-{name}", "talk.example.com", text, access="script") for name, text in about.items()
    ]
    others = [skill(f"site{n}-orders", f"site{n}.test", f"Orders at site {n}") for n in range(1496)]
    matches = rank(task, "", forum + others)
    assert (matches[0].skill.name if matches else None) == first
