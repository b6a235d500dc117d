"""On a page that says it is an article, find the article's own text among what surrounds it."""

import re
from collections.abc import Iterator

from render import BLOCKS, HEADINGS
from selectolax.lexbor import LexborHTMLParser, LexborNode

SAYS_ARTICLE = (
    'meta[property="og:type"][content*=article i], meta[property^="article:"], [itemprop~=articleBody],'
    "[itemtype*=Article], [itemtype*=BlogPosting], .hentry, .entry-content, article time"
)
ARTICLE_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"\w*(Article|BlogPosting)"')
# Words in the class or id of what stands around an article's text, or interrupts it.
ASIDE = re.compile(
    r"\b(share|shares|sharing|sharedaddy|social|related|relatedposts|recommend\w*|comments?|disqus|respond"
    r"|newsletter|subscribe|subscription|signup|promo|ads?|advert\w*|sponsor\w*|outbrain|taboola|trending|popular"
    r"|byline|author|bio|tags|meta|timestamp|breadcrumbs?|pagination|footer|sidebar|caption|credits?"
    r"|cookies?|modal|popup|sr only|screen reader|visually ?hidden)\b"
)
KEPT_WHOLE = ("pre", "code", "table")
CELLS = {"td", "th", "tr", "tbody", "thead"}
SHORTEST_ARTICLE = 250
SENTENCE = 60


def says_article(page: LexborHTMLParser) -> bool:
    described = (node.text() for node in page.css('script[type="application/ld+json"]'))
    return page.css_first(SAYS_ARTICLE) is not None or any(map(ARTICLE_TYPE.search, described))


def article_in(body: LexborNode) -> list[LexborNode]:
    """Its title and its text, or nothing if no part of the page reads like an article."""
    scores = Scores(body)
    best = max(scores.nodes, key=lambda node: scores.net[node.mem_id], default=None)
    if best is None or scores.prose[best.mem_id] < SHORTEST_ARTICLE:
        return []
    if best.mem_id in scores.discounted:  # In a forum, the comments are the content.
        return []
    best = with_its_like(best, scores)
    while best.tag not in ("body", "div", "article", "section", "main", "td") and best.parent is not None:
        best = best.parent
    title = None if best.css_first("h1") else title_before(best, body)
    half = scores.prose[best.mem_id] / 2
    clutter = list(clutter_in(best, scores, half))
    if sum(scores.prose[node.mem_id] for node in clutter) > half:
        return []
    for node in clutter:
        node.decompose()
    return [best] if title is None else [title, best]


class Scores:
    """For each element, the characters of prose in it, and those less what speaks against it."""

    def __init__(self, body: LexborNode) -> None:
        self.nodes: list[LexborNode] = []  # Inner ones first, so that they win a tie.
        self.prose: dict[int, float] = {}
        self.net: dict[int, float] = {}
        self.size: dict[int, tuple[int, int]] = {}  # All its characters, and those in links.
        self.discounted: set[int] = set()
        self._measure(body, in_data=False)
        self._discount(body, self.prose[body.mem_id], 1)

    def _measure(self, node: LexborNode, in_data: bool) -> tuple[int, int]:
        """Returns the characters that belong to the block around it, and those of them in links."""
        in_data = in_data or node.tag == "pre" or is_data_table(node)
        own = linked = size = links = 0
        prose = net = 0.0
        for child in node.iter(include_text=True):
            if child.is_text_node:
                length = len(" ".join((child.text_content or "").split()))
                own, size = own + length, size + length
            elif child.is_element_node:
                more, more_linked = self._measure(child, in_data)
                own, linked = own + more, linked + more_linked
                size, links = size + self.size[child.mem_id][0], links + self.size[child.mem_id][1]
                prose += self.prose[child.mem_id]
                net += self.net[child.mem_id]
        if node.tag == "a" and "href" in node.attributes:
            linked, links, prose, net = own, size, 0, -(size - own)
        if node.tag in BLOCKS or node.tag in CELLS:
            if in_data or (own >= SENTENCE and linked < 0.6 * own and node.tag not in HEADINGS):
                prose, net = prose + own - linked, net + own - linked
            elif own and (linked > own / 2 or node.tag not in ("p", "li", "dt", "dd", *HEADINGS[1:])):
                net -= own + 10
            own = linked = 0
        self.nodes.append(node)
        self.prose[node.mem_id], self.net[node.mem_id], self.size[node.mem_id] = prose, net, (size, links)
        return own, linked

    def _discount(self, node: LexborNode, total: float, weight: float) -> float:
        """Prose in comments and teasers counts for little. Returns what this took off the node's score."""
        if is_aside(node) and (self.prose[node.mem_id] < 0.6 * total or is_comments(node)):
            weight = 0.1
        if weight < 1:
            self.discounted.add(node.mem_id)
        before = self.net[node.mem_id]
        lost = sum(self._discount(child, total, weight) for child in node.iter() if child.is_element_node)
        self.net[node.mem_id] = min(before, before * weight) if weight < 1 else before - lost
        return max(before, 0) if weight < 1 else lost


def with_its_like(best: LexborNode, scores: Scores) -> LexborNode:
    """One of several chapters, posts or teasers is not the whole, even if the others are mostly links."""
    node = best
    while node.tag != "body" and (parent := node.parent) is not None:
        kind = (node.tag, node.attributes.get("class"))
        like = [one for one in parent.iter() if (one.tag, one.attributes.get("class")) == kind]
        others = [one for one in like if one.mem_id != node.mem_id and not is_aside(one)]
        is_part = node.tag in ("section", "li") or sum(scores.prose[one.mem_id] > 0 for one in others) > 1
        if others and is_part and node.css_first("h1") is None:
            best = parent
        elif scores.prose[parent.mem_id] > scores.prose[node.mem_id] and node.mem_id != best.mem_id:
            break
        node = parent
    return best


def words_of(node: LexborNode) -> str:
    names = f"{node.attributes.get('class') or ''} {node.attributes.get('id') or ''}"
    # A post's own tags and the page's layout are often among its classes.
    names = re.sub(r"(?<!\S)(tag|category|has|with|no)-\S+", "", names)
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", names).lower()


def is_aside(node: LexborNode) -> bool:
    if node.tag in ("body", "main", *HEADINGS):
        return False
    # A section's id is made from its heading, which may be about anything.
    if node.tag == "section" and not node.attributes.get("class") and not is_comments(node):
        return False
    return node.tag in ("figcaption", "footer") or bool(ASIDE.search(words_of(node)))


def is_comments(node: LexborNode) -> bool:
    return bool(re.search(r"\bcomments?\b", words_of(node))) and node.css_first("h1") is None


def is_data_table(node: LexborNode) -> bool:
    return node.tag == "table" and node.css_first("td table, td p ~ p, td h1, td h2") is None


def clutter_in(node: LexborNode, scores: Scores, most: float) -> Iterator[LexborNode]:
    for child in node.iter():
        if not child.is_element_node or child.tag in KEPT_WHOLE:
            continue
        size, links = scores.size[child.mem_id]
        is_menu = child.tag in ("div", "section") and links > 0.7 * size
        is_form = child.tag == "form"
        holds_content = scores.prose[child.mem_id] > most or child.css_first("h1, pre, table") is not None
        # A picture's frame is often named after its caption.
        is_picture = child.tag != "figcaption" and child.css_first("img") is not None and size <= 300
        if not holds_content and (is_menu or ((is_aside(child) or is_form) and not is_picture)):
            yield child
        else:
            yield from clutter_in(child, scores, most)


def title_before(text: LexborNode, body: LexborNode) -> LexborNode | None:
    """The heading of the nearest block around the text that has one."""
    node: LexborNode | None = text
    while node is not None and node.mem_id != body.mem_id:
        node = node.parent
        if node is not None and (title := node.css_first("h1")) is not None:
            return title
    return None
