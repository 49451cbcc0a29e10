import re
import runpy

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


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
