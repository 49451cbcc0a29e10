"""For MkDocs: the README is the home page, and linked files outside docs/ become pages too."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")
TABLE_MARK = re.compile(r"^<!-- (table .*|end) -->$", re.MULTILINE)


def place_of(path: str) -> str:
    """In the site, of a path in the repository."""
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"repository/{path}.md" if path.endswith(".py") else f"repository/{path}"


def path_of(place: str) -> str:
    if place.startswith("repository/"):
        return place.removeprefix("repository/")
    return "README.md" if place == "index.md" else f"docs/{place}"


def target(path: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = ["README.md", *(path_of(page.src_uri) for page in files.documentation_pages())]
    seen = set()
    while waiting:
        path = waiting.pop()
        if path in seen or not (ROOT / path).is_file():  # MkDocs reports the missing ones
            continue
        seen.add(path)
        content = (ROOT / path).read_bytes()
        if path.endswith(".md"):
            waiting += [target(path, link) for link in LINK.findall(content.decode())]
        if path.endswith(".py"):
            content = b"# `%s`\n\n````python\n%s````" % (path.encode(), content)
        if not path.startswith("docs/"):
            files.append(File.generated(config, place_of(path), content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    place = page.file.src_uri

    def moved(link: re.Match[str]) -> str:
        there = place_of(target(path_of(place), link[0]))
        return posixpath.relpath(there, posixpath.dirname(place) or ".")

    return markdown if place.endswith(".py.md") else LINK.sub(moved, TABLE_MARK.sub("", markdown))
