"""Reads the manual's Markdown as GitHub does."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin

ROOT = Path(__file__).resolve().parents[3]

_PARSER = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=6)


@dataclass(frozen=True)
class Excerpt:
    path: Path
    line: int
    text: str
    # The words after a block's opening fence. Only the first, its language, is rendered.
    info: tuple[str, ...] = ()

    def fault(self, cause):
        return f"{self.path}:{self.line}: {cause}"


class Page:
    def __init__(self, path):
        self.path = path
        self.blocks, self.spans, self.links, self.anchors = [], [], [], set()
        line = 1
        for token in _PARSER.parse(path.read_text(encoding="utf-8")):
            line = token.map[0] + 1 if token.map else line
            if token.type in ("fence", "code_block"):
                first = line + (token.type == "fence")
                self.blocks.append(Excerpt(path, first, token.content, tuple(token.info.split())))
            elif token.type == "heading_open":
                self.anchors.add(token.attrs["id"])
            self._read_inline(token.children or [], line)

    def _read_inline(self, tokens, line):
        for token in tokens:
            if token.type in ("softbreak", "hardbreak"):
                line += 1
            elif token.type == "code_inline":
                self.spans.append(Excerpt(self.path, line, token.content))
            elif token.type in ("link_open", "image"):
                target = token.attrs["href" if token.type == "link_open" else "src"]
                self.links.append(Excerpt(self.path, line, target))

    def written_in(self, language):
        return [block for block in self.blocks if block.info[:1] == (language,)]


def manual():
    """Every page, with the README first."""
    top = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
    return [Page(path) for path in (*top, *sorted((ROOT / "docs").rglob("*.md")))]


def require_no_faults(find, manual):
    if faults := [fault for page in manual for fault in find(page)]:
        pytest.fail("\n".join(faults), pytrace=False)
