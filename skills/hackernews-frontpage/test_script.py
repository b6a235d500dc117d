import json
from pathlib import Path

from script import parse_stories


def story(number, title='<a href="https://example.com/">Title</a>'):
    return f'<tr class="athing submission" id="{number}"><td><span class="titleline">{title}</span></td></tr>'


def details(html):
    return f"<tr><td>{html}</td></tr>"


def parse(*rows):
    return parse_stories(f"<table>{''.join(rows)}</table>")


def test_the_fixture_has_thirty_stories():
    har = json.loads((Path(__file__).parent / "fixtures/replay.har").read_bytes())
    stories = parse_stories(har["log"]["entries"][0]["response"]["content"]["text"])
    assert [item["rank"] for item in stories] == list(range(1, 31))
    assert stories[0] == {
        "rank": 1,
        "id": "90000001",
        "title": "A tide clock made from a bicycle wheel",
        "url": "https://example.com/1",
        "points": 412,
        "comments": 87,
    }


def test_counts_in_every_spelling():
    for score, link, expected in [
        ("1 point", "1 comment", (1, 1)),
        ("58 points", "12&nbsp;comments", (58, 12)),
        ("1,204 points", "1,033&nbsp;comments", (1204, 1033)),
        ("3 points", "discuss", (3, 0)),
    ]:
        html = (
            f'<span class="score">{score}</span><a class="hnuser">discuss</a><a>2 hours ago</a><a>{link}</a>'
        )
        [found] = parse(story(1), details(html))
        assert (found["points"], found["comments"]) == expected


def test_a_job_post_takes_nothing_from_the_next_story():
    following = story(2, '<a href="x">9 comments</a>') + details('<span class="score">5 points</span>')
    for job in (story(1), story(1) + details("<a>3 hours ago</a>")):
        first, second = parse(job, following)
        assert (first["points"], first["comments"], second["points"]) == (None, None, 5)


def test_a_row_with_no_title_is_no_story():
    assert [item["id"] for item in parse(story(1, ""), story(2, "<a> </a>"), story(3))] == ["3"]


def test_titles_are_text_and_links_are_absolute():
    [found] = parse(
        story(7, '<a href="item?id=7">Q&amp;A: &lt;b&gt;</a><span><a href="from">site</a></span>')
    )
    assert (found["title"], found["url"]) == ("Q&A: <b>", "https://news.ycombinator.com/item?id=7")
