"""Reads the manual: its links, and the commands and code that it shows."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("zynnia/networks/*.md"))]
# After any prompt, `cd &&`, variables and folder.
COMMAND = re.compile(r"(?:\w*\$ )?(?:.*&& )?(?:\w+=\S* )*(?:\S*/)?((?:zynnia|make|pytest|python3? -m) .*)")


@dataclass(frozen=True)
class Shown:
    source: str
    text: str
    whole: bool = True  # in a block. A sentence may name only part of a command

    @property
    def words(self):
        words = shlex.split(self.text, comments=True)
        return words[: next((n for n, word in enumerate(words) if word in ("|", ">", "&&", "&")), None)]

    def __str__(self):
        return f"{self.source}: {self.text.splitlines()[0][:80]}"


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield from (token, *(token.children or ()))


def commands_in(source, text, whole=True):
    lines = text.replace("\\\n", " ").splitlines()
    return [Shown(source, found[1], whole) for line in lines if (found := COMMAND.fullmatch(line.strip()))]


def commands(*programs):
    found = [
        shown
        for page in PAGES
        for token in tokens(page)
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("", "sh", "bash", "console"))
        for shown in commands_in(page.name, token.content, token.type == "fence")
    ]
    return [shown for shown in dict.fromkeys(found) if shown.words[0] in programs]


def python_blocks():
    return [Shown(page.name, token.content) for page in PAGES for token in tokens(page) if token.info == "python"]


def links(page):
    return [link for token in tokens(page) if (link := token.attrGet("href") or token.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    parts = list(tokens(page))
    headings = [parts[number + 1].content for number, token in enumerate(parts) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
