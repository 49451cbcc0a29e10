import json
import re
import runpy

import gymnasium as gym
import pytest

from support import EVERY_ID, FORKS, ROOT, keywords_for

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@FORKS
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_python_examples_run(page):
    exec("\n".join(examples(page)), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_match_the_result_files_and_links_lead_somewhere(page, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    text = page.read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "benchmarks/tables.py"))["updated"](text) == text
    links = re.findall(r"\]\(([^)#:]+)[)#]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_notebook_is_its_tutorial():
    jupytext = pytest.importorskip("jupytext")
    page = ROOT / "docs/tutorials/own-agent.md"
    notebook = jupytext.read(page.with_suffix(".ipynb"))
    assert [cell.source for cell in notebook.cells] == [c.source for c in jupytext.read(page).cells]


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
        __import__(package).__all__
    )
