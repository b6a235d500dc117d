"""Ends of a table: pagers, and links that only look like one."""

PAGERS = [
    "</table><a href=?n=b>next &gt;&gt;</a>",
    "</table><a href=?n=b>Older -&gt;</a>",
    "</table><button>Next page ▶</button>",
    "<tr><th><table><tr><th><a href=?@startwith=50>next &gt;&gt;</a></table></table>",
    "<tr><td><a href=?page=2>Next</a></table>",
]
OWN_LINKS = ["<tr><td><a href=/album?id=3>Next</a></table>", "</table><a href=/guide>Next steps</a>"]


def listing(end):
    return f'<meta charset="utf-8"><table><tr class=row><td>a<tr class=row><td>b{end}'
