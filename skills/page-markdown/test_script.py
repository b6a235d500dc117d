import json
from pathlib import Path

from script import convert

FIXTURES = Path(__file__).parent / "fixtures"


def markdown(html, selector=None):
    return convert(html, "https://example.com/a/b", selector)["markdown"]


def test_the_fixture():
    [entry] = json.loads((FIXTURES / "replay.har").read_bytes())["log"]["entries"]
    result = convert(entry["response"]["content"]["text"], entry["request"]["url"])
    assert result["title"] == "Keeping a starter alive | A made-up blog"
    assert result["markdown"] + "\n" == (FIXTURES / "article.md").read_text()


def test_elements():
    for html, expected in [
        ("<p>a<b> b </b>c<br>d", "a **b** c  \nd"),
        (
            "<a href='../x (1)'>x</a> <a href='javascript:go()'>y</a>",
            "[x](https://example.com/x%20%281%29) y",
        ),
        ("<base href=/root/><img src=i.png alt='[i]'>", r"![\[i\]](https://example.com/root/i.png)"),
        ("<ol start=9><li>a<ul><li>b</ul><li><p>c<p>d</ol>", "9. a\n   - b\n10. c\n\n    d"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        ("<pre>```\n  x<br>y</pre>", "````\n```\n  x\ny\n````"),
        ("<code>a`b</code>", "`` a`b ``"),
        ("<a href=/p><h2>Card</h2><p>text</p></a>", "## [Card](https://example.com/p)\n\ntext"),
        ("<table><tr><td rowspan=2>a|b<td>c<tr><td>d</table>", "| a\\|b | c |\n| --- | --- |\n|  | d |"),
        ("<table><tr><td><h1>Layout</h1><td>text</table>", "# Layout\n\ntext"),
        ("<table><tr><th>N<tr><td><table><td>a<td>b</table></table>", "| N |\n| --- |\n| a b |"),
    ]:
        assert markdown(html) == expected, html


def test_text_stays_text():
    html = "<p># a *b* &lt;i&gt; snake_case</p><p>1. [x](y)</p>"
    assert markdown(html) == "\\# a \\*b\\* \\<i> snake_case\n\n1\\. \\[x\\](y)"


def test_content_is_found_without_main_or_article():
    prose = "Long enough to matter. " * 5
    html = f"<div><div><a href=/>Home</a> | <a href=/x>More</a></div><div><h1>T</h1><p>{prose}</div></div>"
    assert markdown(html) == f"# T\n\n{prose.strip()}"


def test_a_list_of_articles_is_kept_whole():
    assert markdown("<main><article>one</article><article>two</article></main>") == "one\n\ntwo"


def test_a_selector_overrides_the_guess():
    assert markdown("<main>a</main><aside><div>b<div>c</div></div></aside>", "aside div") == "b\n\nc"


ARTICLE = '<meta property="og:type" content="article">'
PROSE = "A sentence that is long enough to be taken for the prose of an article. " * 4


def test_an_article_loses_its_surroundings_and_keeps_its_parts():
    text = markdown(
        f"""{ARTICLE}<main><h1>Title</h1><div class=byline>By Ann</div>
        <div><p>{PROSE}<h2 id=comments-in-c>Use</h2>
        <pre><span class=comment># note</span></pre><div class=share-bar>Share this</div>
        <table><tr><th>A<th>B<tr><td>1<td class=author>Bo</table>
        <ul><li><a href=/more>More</a></ul><p>{PROSE}</div>
        <div class=comment-list><p>Rude. {PROSE * 3}</div></main>"""
    )
    for kept in "# Title", "## Use", "```\n# note\n```", "| 1 | Bo |", "[More](https://example.com/more)":
        assert kept in text
    assert not any(left_out in text for left_out in ("Ann", "Share", "Rude"))


def test_a_page_of_several_parts_is_kept_whole_though_it_says_article():
    links = "".join(f"<li><a href=/{n}>A link with a long name</a>" for n in range(30))
    for part in "<section>{}</section>", "<article>{}</article>", "<div class=comment>{}</div>":
        parts = [
            f"<p>First. {PROSE * 2}",
            f"<p>Second. {PROSE}<ul>{links}</ul>",
            f"<p>Third. {PROSE}<ul>{links}</ul>",
        ]
        text = markdown(f"{ARTICLE}<main><h1>T</h1><div>{''.join(map(part.format, parts))}</div></main>")
        assert all(word in text for word in ("First", "Second", "Third")), part
