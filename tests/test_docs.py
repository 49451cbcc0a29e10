import json
import re
import runpy
import tomllib
from importlib import import_module

import gymnasium as gym
import pytest

from support import EVERY_ID, FORKS, ROOT, keywords_for

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = [page for page in PAGES if page.parent.name != "tutorials"]  # Those have their own tests.


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@FORKS
@pytest.mark.parametrize("page", [p for p in GUIDES if examples(p)], ids=lambda page: page.name)
def test_the_python_examples_run(page):
    exec("\n".join(examples(page)), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_match_the_result_files_and_links_lead_somewhere(page, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    text = page.read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "benchmarks/tables.py"))["updated"](text) == text
    links = re.findall(r"\]\(([^)#:]+)[)#]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_site_lists_every_page():
    nav = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    listed = re.findall(r'"([^"]+\.md)"', json.dumps(nav))
    assert {ROOT / path for path in listed} == {*PAGES, ROOT / "CHANGELOG.md"}


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_every_id_has_a_page_with_its_spaces(env_id, monkeypatch):
    assert any(f"`{env_id}`" in page.read_text("utf-8") for page in ROOT.glob("docs/envs/*.md"))
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    shown = json.loads((ROOT / "benchmarks/results/spaces.json").read_bytes())["spaces"]
    if "root" not in keywords_for(env_id) and env_id != "EvaImages-v0":
        spaces_of = runpy.run_path(str(ROOT / "benchmarks/gallery.py"))["spaces_of"]
        assert shown[env_id] == spaces_of(gym.make(env_id, split="val"))


@pytest.mark.parametrize("package", ["eva_gym", "eva_agents"])
def test_the_api_reference_lists_every_public_name(package):
    page = (ROOT / f"docs/api/{package}.md").read_text("utf-8")
    assert set(re.findall(r"\w+", page.partition("members:")[2])) == set(
        import_module(package).__all__
    )


def public_parts(item):
    """Return an item of the API reference, and its public members if it is a class."""
    members = item.all_members.items() if item.is_class else ()
    return [item, *(member for name, member in members if not name.startswith("_"))]


def test_every_name_in_the_api_reference_has_a_description():
    griffe = pytest.importorskip("griffe")
    extensions = griffe.load_extensions(
        str(ROOT / "docs/option_help.py"), "griffe_inherited_docstrings"
    )
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "agents"], extensions=extensions)
    loader.load("eva_gym")
    loader.load("eva_agents")
    reference = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    modules = re.findall(r"^::: (\S+)", reference, re.MULTILINE)
    names = [f"{path}.{name}" for path in modules for name in import_module(path).__all__]
    assert "eva_gym.evaluate" in names
    parts = [part for name in names for part in public_parts(loader.modules_collection[name])]
    missing = sorted({part.canonical_path for part in parts if not part.docstring})
    assert not missing, "\n".join(missing)
