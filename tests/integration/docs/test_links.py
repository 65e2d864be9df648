"""Links into the manual and out of it lead somewhere, and its chart shows its own figures."""

import functools
import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from pages import ROOT, Page, require_no_faults
from PIL import Image

SOURCES = ("benchmarks", "cmake", "examples", "include", "tests", "tools")

read_page = functools.cache(Page)


def relative_links(page):
    """Each link with its file and its anchor."""
    for link in page.links:
        url = urlsplit(link.text)
        if not url.scheme:
            file = page.path.parent / unquote(url.path) if url.path else page.path
            yield link, file.resolve(), unquote(url.fragment)


def link_faults(page):
    for link, file, anchor in relative_links(page):
        if not file.exists():
            yield link.fault(f"there is no {link.text}")
        elif anchor and anchor not in read_page(file).anchors:
            yield link.fault(f"{file.name} has no heading #{anchor}")


def test_each_link_and_anchor_resolves(manual):
    require_no_faults(link_faults, manual)


@pytest.mark.parametrize("link", ["[a](gone.md)", "![a](gone.png)", "| a |\n|-|\n| [a](#gone) |"])
def test_one_that_does_not_is_a_fault(planted, link):
    page = planted(f"# The `first` one, here\n\n[Good](planted.md#the-first-one-here)\n\n{link}")
    [fault] = link_faults(page)
    assert "gone" in fault


def test_the_readme_links_to_each_page(manual):
    readme, *others = manual
    linked = {file for _, file, _ in relative_links(readme)}
    assert [page.path for page in others if page.path not in linked] == []


def test_each_page_that_the_sources_name_exists():
    files = [file for folder in SOURCES for file in (ROOT / folder).rglob("*") if file.is_file()]
    named = {
        (file, name)
        for file in files
        for name in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(errors="replace"))
    }
    assert named
    assert [(file, name) for file, name in named if not (ROOT / name).exists()] == []


def test_the_chart_has_the_figures_of_the_benchmark_pages(tmp_path):
    drawn = tmp_path / "headline.png"
    subprocess.run([sys.executable, ROOT / "benchmarks/headline.py", drawn], check=True)
    with Image.open(drawn) as new, Image.open(ROOT / "docs/images/headline.png") as kept:
        assert kept.info["Description"] == new.info["Description"], "run benchmarks/headline.py"
