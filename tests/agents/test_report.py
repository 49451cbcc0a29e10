import re
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest
from playwright.sync_api import sync_playwright

import eva_agents
from data_sets import write_folder
from eva_agents.cli import main
from eva_agents.report import sections
from eva_agents.report.study import Study
from eva_gym import evaluate
from support import QUICK, UNSEEN, tiny_run

NAMES = ["<img src=x onerror=alert(1)>", "$\\frac{ & <!--<script>"]


def report(agent, *flags):
    write_folder("own", classes=NAMES)
    sensing = "--env EvaImageFolder-v0 --root own --image-size 16 --fovea 4 --glimpses 2"
    main(
        [
            "train",
            agent,
            *sensing.split(),
            "--epochs",
            "1",
            "--batch-size",
            "8",
            "--run-dir",
            "<b>",
            *flags,
        ]
    )
    main(["report", "<b>"])
    return Path("report.html").read_text("utf-8")


def test_the_page_works_in_a_browser_loads_nothing_and_keeps_names_as_text():
    assert "Left out. This agent" not in report("eva")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        troubles, requests = [], []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog) or dialog.dismiss())
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("report.html").resolve().as_uri())
        page.select_option("#episode", index=1)
        first = page.get_attribute("#frame", "src")
        page.fill("#step", "1")
        assert page.get_attribute("#frame", "src") != first
        assert (page.inner_text("h1"), page.inner_text("#glimpse")) == ("<b>", "Glimpse 2 of 2")
        assert sorted(page.locator("#beliefs th").all_inner_texts()) == sorted(NAMES)
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 100)")
    assert (troubles, [url for url in requests if not url.startswith("data:")][1:]) == ([], [])


def test_what_an_sb3_policy_cannot_supply_is_left_out_with_the_reason():
    reasons = " ".join(re.findall(r"Left out\. (.*)</p>", report("a2c")))
    assert all(words in reasons for words in ("no gate", "no recurrent state", "probabilities"))


def test_an_agent_that_stops_gets_every_section():
    page = report("eva", "--stop", "--glimpse-cost", "0.9", "--lr", "0.5")
    assert evaluate(eva_agents.load("<b>"), "EvaImageFolder-v0", root="own").lengths.min() == 1
    assert "Left out. This agent" not in page and "NaN%" not in page


def test_every_section_samples_for_a_run_that_is_evaluated_by_sampling(monkeypatch):
    agent, asked = tiny_run(recipe=replace(QUICK, evaluation="sampled")).agent, set()
    predict = agent.predict
    monkeypatch.setattr(agent, "predict", lambda *given: asked.add(given[3]) or predict(*given))
    envs = gym.make_vec("EvaImages-v0", 12, **UNSEEN, **agent.sensing)
    study = Study("run", agent, envs, "test", 12, 0, None, envs)
    for section in (sections.controls, sections.perturbations, sections.sensitivity):
        section(study)
    assert asked == {False}
