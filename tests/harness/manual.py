"""The manual, as data. docs/testing.md says how its examples are marked."""

import re
from dataclasses import dataclass

from harness.programs import ROOT

PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
_FENCE = re.compile(r"^( *(?:```+|~~~+))(.*)\n((?:.*\n)*?)\1$", re.MULTILINE)


@dataclass
class Block:
    """A fenced block. One that opens with `toml in=edge.toml` has the mark `in`."""

    page: str
    line: int
    language: str
    mark: str
    value: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def _blocks():
    for page, text in PAGES.items():
        for fence in _FENCE.finditer(text):
            language, _, words = fence[2].partition(" ")
            mark, _, value = words.partition("=")
            line = text.count("\n", 0, fence.start()) + 1
            yield Block(page, line, language, mark, value, fence[3])


BLOCKS = list(_blocks())


def example(name):
    """The text of the block that is marked `name=NAME`."""
    [block] = [block for block in BLOCKS if (block.mark, block.value) == ("name", name)]
    return block.text


def prose(page):
    """A page without its fenced blocks."""
    return _FENCE.sub("", PAGES[page])


def code_spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def first_column(text, heading):
    """The code spans in the first column of each table whose first heading matches."""
    tables = re.findall(rf"^\| {heading} \|.*\n\| ---.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return code_spans(" ".join(re.findall(r"^\|([^|]*)", "".join(tables), re.MULTILINE)))


def documented_metrics():
    """The GraphQL role is not one. docs/agent.md leaves out the prefix of its own."""
    text = " ".join(prose(page) for page in PAGES if page.startswith("docs/"))
    whole = re.findall(r"`(waybill_(?!reader_)\w*[a-z])[`{]", text)
    agents = first_column(PAGES["docs/agent.md"], "Metric")
    return {*whole, *(f"waybill_edge_{name}" for name in agents)}
