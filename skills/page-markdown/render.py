"""HTML elements as Markdown."""

import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborNode

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("p", "div", "pre", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "hr", "table", "body", "main"),
    *("article", "section", "header", "footer", "figure", "figcaption", "details", "summary", "form"),
    *("fieldset", "address", "center", "nav", "aside"),
}
ANY_BLOCK = ", ".join(sorted(BLOCKS))
MARKS = {"strong": "**", "b": "**", "em": "*", "i": "*", "del": "~~", "s": "~~"}


class Renderer:
    def __init__(self, url: str, base: str | None) -> None:
        self.base = url
        self.base = self.address(base) or url

    def blocks(self, nodes: Iterable[LexborNode]) -> list[str]:
        found: list[str] = []
        for are_blocks, run in groupby(nodes, is_block):
            if are_blocks:
                for node in run:
                    found += self.block(node)
            else:
                found.append(paragraph("".join(map(self.inline, run))))
        return [block for block in found if block]

    def block(self, node: LexborNode) -> list[str]:
        if node.tag in HEADINGS:
            text = self.line(node)
            return [f"{'#' * int(node.tag[1])} {text}"] if text else []
        if node.tag == "hr":
            return ["---"]
        if node.tag == "pre":
            return [code_block(node)]
        if node.tag in ("ul", "ol"):
            return [self.item_list(node)]
        if node.tag == "table":
            return self.table(node)
        inner = self.blocks(node.iter(include_text=True))
        if node.tag == "blockquote" and inner:
            return ["\n".join(f"> {line}".rstrip() for line in "\n\n".join(inner).split("\n"))]
        if node.tag == "a" and inner and (address := self.address(node.attributes.get("href"))):
            inner[0] = re.sub(r"\A(#+ )?([^\n]+)\Z", lambda m: f"{m[1] or ''}[{m[2]}]({address})", inner[0])
        return inner

    def item_list(self, node: LexborNode) -> str:
        number = number_in(node, "start")
        lines: list[str] = []
        marker = ""
        for child in node.iter():
            text = ""
            for block in self.block(child):
                gap = "\n" if re.match(r"(-|1\.) ", block) else "\n\n"
                text += gap + block if text else block
            # A list put straight into a list belongs to the item before it.
            if text and child.tag in ("ul", "ol") and lines:
                lines.append(indent(text, len(marker)))
            elif text:
                marker = f"{number}. " if node.tag == "ol" else "- "
                lines.append(marker + indent(text, len(marker)).lstrip())
                number += 1
        return "\n".join(lines)

    def table(self, node: LexborNode) -> list[str]:
        rows = [[*row.iter()] for group in node.iter() for row in group.iter() if row.tag == "tr"]
        rows = [[cell for cell in row if cell.tag in ("td", "th")] for row in rows]
        cells = [cell for row in rows for cell in row]
        has_heads = any(cell.tag == "th" for cell in cells)
        lays_out_a_page = not has_heads and any(cell.css_first("table, h1, h2, pre") for cell in cells)
        if len(cells) < 2 or lays_out_a_page:
            return [block for cell in cells for block in self.blocks(cell.iter(include_text=True))]
        grid: list[dict[int, str]] = [{} for _ in rows]
        for top, row in enumerate(rows):
            left = 0
            for cell in row:
                while left in grid[top]:
                    left += 1
                for covered in grid[top : top + max(number_in(cell, "rowspan"), 1)]:
                    covered.update(dict.fromkeys(range(left, left + min(number_in(cell, "colspan"), 50)), ""))
                grid[top][left] = self.line(cell).replace("|", r"\|")
        width = max(max(row, default=0) for row in grid) + 1
        lines = [[row.get(column, "") for column in range(width)] for row in grid if row]
        lines.insert(1, ["---"] * width)
        captions = [paragraph(self.line(child)) for child in node.iter() if child.tag == "caption"]
        return [*captions, "\n".join(f"| {' | '.join(line)} |" for line in lines)]

    def line(self, node: LexborNode) -> str:
        return " ".join(self.inline(node).split())

    def inline(self, node: LexborNode) -> str:
        if not node.is_element_node:
            return escape(node.text_content or "") if node.is_text_node else ""
        if node.tag == "br":
            return "\n"
        if node.tag == "img":
            address = self.address(node.attributes.get("src")) or self.address(
                node.attributes.get("data-src")
            )
            return f"![{escape(node.attributes.get('alt') or '')}]({address})" if address else ""
        if node.tag in ("code", "kbd", "samp"):
            code = " ".join(node.text().split())
            fence, pad = backticks(code, 1), " " * ("`" in code)
            return f"{fence}{pad}{code}{pad}{fence}" if code else ""
        text = "".join([self.inline(child) for child in node.iter(include_text=True)])
        if node.tag in MARKS:
            return around(text, MARKS[node.tag], MARKS[node.tag])
        if node.tag == "a" and (address := self.address(node.attributes.get("href"))):
            return around(text, "[", f"]({address})")
        return f" {text} " if node.tag in BLOCKS or node.tag in ("td", "th") else text

    def address(self, reference: str | None) -> str:
        """An absolute URL that is safe within Markdown's parentheses, or nothing."""
        try:
            url = urljoin(self.base, reference.strip()) if reference else ""
        except ValueError:
            return ""
        usable = url.lower().startswith(("http://", "https://", "mailto:"))
        return quote(url, safe="%/:?#@!$&'*+,;=[]~") if usable else ""


def is_block(node: LexborNode) -> bool:
    return node.is_element_node and (node.tag in BLOCKS or node.css_first(ANY_BLOCK) is not None)


def escape(text: str) -> str:
    return re.sub(r"[\\`*\[\]<~]|\b_|_\b|&(?=#?\w+;)", r"\\\g<0>", re.sub(r"\s+", " ", text))


def paragraph(text: str) -> str:
    lines = (re.sub(" +", " ", line).strip() for line in text.split("\n"))
    lines = (re.sub(r"^(?:(\d+)(?=[.)](?: |$))|(?=[#>=+|-]))", r"\1\\", line) for line in lines if line)
    return "  \n".join(lines)


def around(text: str, before: str, after: str) -> str:
    """Markdown's marks must touch the words, so spaces move outside them."""
    words = text.strip()
    return text.replace(words, f"{before}{words}{after}", 1) if words else text


def code_block(node: LexborNode) -> str:
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    code = node.text().strip("\n")
    classes = " ".join(part.attributes.get("class") or "" for part in (node, *node.css("code")))
    language = re.search(r"\blang(?:uage)?-([\w+#-]+)", classes)
    fence = backticks(code, 3)
    return f"{fence}{language[1] if language else ''}\n{code}\n{fence}" if code.strip() else ""


def backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def indent(text: str, width: int) -> str:
    return "\n".join(" " * width + line if line else "" for line in text.split("\n"))


def number_in(node: LexborNode, attribute: str) -> int:
    text = node.attributes.get(attribute) or ""
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 1
