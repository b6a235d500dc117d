"""Scores the bundled page-markdown on a checkout of scrapinghub/article-extraction-benchmark.

    python -m benchmarks.page_markdown CHECKOUT [FIRST_CHARACTERS_OF_IDS]

The words of the Markdown, without images and the addresses of links, are compared with each page's
labelled text in runs of four. Precision and recall are averaged over the pages.
"""

import gzip
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from statistics import mean

_SKILL = Path(__file__).parent.parent / "skills/page-markdown"
_NOT_WORDS = re.compile(r"!\[(?:\\.|[^\]\\])*\]\([^)]*\)|(?<!\\)\]\([^)]*\)")


def _runs(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(len(words) - 3, min(len(words), 1))))


def scores(checkout: Path, first_characters: str) -> Iterator[tuple[str, float | None, float]]:
    """Each page's id, precision (None if nothing was found) and recall."""
    sys.path.insert(0, str(_SKILL))
    sys.setrecursionlimit(5000)
    convert: Callable[[str, str], dict[str, str]] = import_module("script").convert
    for page, labelled in json.loads((checkout / "ground-truth.json").read_bytes()).items():
        if page[0] in first_characters:
            html = gzip.decompress((checkout / f"html/{page}.html.gz").read_bytes()).decode()
            found = _runs(_NOT_WORDS.sub("", convert(html, labelled["url"])["markdown"]))
            wanted = _runs(labelled["articleBody"])
            shared = (found & wanted).total()
            yield page, shared / found.total() if found else None, shared / wanted.total()


def main(checkout: str, first_characters: str = "0123456789abcdef") -> None:
    pages = list(scores(Path(checkout), first_characters))
    precision = mean(each for _, each, _ in pages if each is not None)
    recall = mean(each for _, _, each in pages)
    f1 = 2 * precision * recall / (precision + recall)
    print(f"{len(pages)} pages: F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
