"""The manual's links lead somewhere, and its Python is public and runs."""

import re
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

from tests.public_surface import MODULES
from tests.support.stepped import SteppedHost

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    titles = (re.sub(r"\]\(.*?\)", "", each) for each in re.findall(r"^#+ (.*)", prose(page), re.M))
    slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {*slugs, *(f"{slug}-{number}" for slug in slugs for number in range(1, slugs.count(slug)))}


def test_every_relative_link_and_anchor_resolves():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(page)))
        if not re.match(r"[a-z]+:", link)
    ]
    broken = []
    for page, link in links:
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(CHECKOUT)}: {link}")
    assert links and not broken


def test_pages_and_examples_import_only_public_names():
    statement = re.compile(r"^\s*(?:from|import) (fluid(?:ml|host)[\w.]*)(?: import (\([^)]*|.*))?", re.M)
    imports = [
        (file.name, module, set(re.findall(r"\w+", names)))
        for file in [*PAGES, *CHECKOUT.glob("patches/**/*.py")]
        for module, names in statement.findall(file.read_text("utf-8"))
    ]
    private = [
        (file, module, names)
        for file, module, names in imports
        if module not in MODULES or not names <= set(import_module(module).__all__)
    ]
    assert imports and not private


def test_the_python_page_lists_the_public_modules():
    section = prose(CHECKOUT / "docs/python.md").partition("## What is stable")[2]
    assert tuple(re.findall(r"^\| `([\w.]+)` \|", section, re.M)) == MODULES


def test_the_example_type_answers(types, tmp_path):
    names = {"__name__": "example"}
    exec(
        re.search(r"```python\n(.*?)```", (CHECKOUT / "docs/writing-objects.md").read_text("utf-8"), re.S)[1],
        names,
    )
    host = SteppedHost({**types, "gain": names["Gain"]}, tmp_path)
    host("fluid/new gain g @factor 2")
    host.add_points("in", [[1, 2]])
    assert host("g/transform in in @factor 3") == [1]
    assert host.content("in")["0"].tolist() == [3, 6]
    assert list(host("g/transformpoint 1 2")) == [2, 4]
    host.scheduler.close()
