"""The manual's pages, and the examples in them.

Every `sh` and `python` block is run, unless `<!-- not run: REASON -->` comes just before it.
"""

import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
NOT_RUN = re.compile(r"<!-- not run: \S.* -->")


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def blocks(page):
    """The language and code of each block that is not marked."""
    return [
        (token.info, token.content)
        for before, token in pairwise(tokens(page))
        if token.type == "fence" and not NOT_RUN.match(before.content)
    ]


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    return [link for token in inline if (link := token.attrGet("href") or token.attrGet("src"))]
