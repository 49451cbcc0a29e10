"""The page in Chromium."""

import shutil
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright

from eva_agents.cli import main
from eva_gym import gaze
from playing import experiment, served
from support import noise, tiny_eva

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
COLOUR_AT = """(stage, [x, y]) =>
  [...stage.getContext("2d").getImageData(x * stage.width, y * stage.height, 1, 1).data]"""
UNSEEN = [0x3A, 0x3E, 0x45]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, link, name="Ann", device=DESKTOP):
    """Yield a page on which someone has joined. It may not err, alert or ask another server."""
    with browser.new_context(**device) as context:
        page, troubles, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog) or dialog.dismiss())
        page.on("request", lambda request: urls.append(request.url))
        page.goto(link)
        page.fill("#name", name)
        page.press("#name", "Enter")
        expect(page.locator("#next")).to_be_visible(timeout=30_000)
        yield page
        assert troubles == []
        assert [url for url in urls if not url.startswith((link, "data:"))] == []


def until(page, selector, text):
    """Wait for the text, and for the frame after which the page takes input again."""
    expect(page.locator(selector)).to_contain_text(text, timeout=30_000, use_inner_text=True)
    page.evaluate("() => new Promise(requestAnimationFrame)")


def start(page, title):
    page.click("#next")
    until(page, "#progress", title)


def look(page, x, y, left, touch=False):
    """x and y are shares of the picture."""
    stage = page.locator("#stage")
    box = stage.bounding_box()
    (stage.tap if touch else stage.click)(position={"x": x * box["width"], "y": y * box["height"]})
    until(page, "#left", f"{left} glimpse")


def colour_at(page, x, y):
    return page.locator("#stage").evaluate(COLOUR_AT, [x, y])[:3]


def fits(page, *selectors):
    size = page.viewport_size
    boxes = [page.locator(each).bounding_box() for each in selectors]
    ends = [(box["x"] + box["width"], box["y"] + box["height"]) for box in boxes]
    is_narrow = page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    return is_narrow and (np.array(ends) <= (size["width"], size["height"])).all()


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_from_the_first_click_to_the_scored_file(browser, device, capsys):
    sensing = {"fovea": 4, "scales": 1, "start": "center", "classes": ["cat", "dog", "owl"]}
    design, touch = experiment(keywords=sensing, trials=2, trail=device is DESKTOP), device is PHONE
    design.add_agent("tiny", tiny_eva(glimpses=3, **sensing)[0])
    titles = ["Practice 1 of 1", "Trial 1 of 2", "Trial 2 of 2"]
    with served(design) as link, opened(browser, link, device=device) as page:
        for title, index in zip(titles, design.order_for(1), strict=True):
            start(page, title)
            image, label = noise()["images"][index], design.classes[index % 3]
            assert colour_at(page, 0.225, 0.725) == UNSEEN
            expect(page.get_by_role("button", name=label)).to_be_disabled()
            look(page, 0.2, 0.7, 1, touch)
            assert colour_at(page, 0.225, 0.725) == image[14, 4].tolist()
            assert colour_at(page, 0.525, 0.475) == (UNSEEN if touch else image[9, 10].tolist())
            look(page, 0.8, 0.3, 0, touch)
            assert fits(page, "#stage", "#left", "#choices")
            page.get_by_role("button", name=label).click()
            until(page, "#verdict", f"Right. The answer is {label}.")
            expect(page.locator("#paths canvas")).to_have_count(2)
            expect(page.locator("#between")).to_be_visible()
            assert fits(page, "#paths")
        expect(page.locator("#summary tbody tr")).to_contain_text(["You100%2 of 2", "tiny"])
    for path in gaze.read_own("out/pictures", "out/fixations").scanpaths:
        assert_allclose(path.fixations, [(0, 0), (-0.6, 0.4), (0.6, -0.4)], atol=0.02)
        assert path.time >= path.durations.sum() > 0
    main(["gaze", "--root", "out/pictures", "--fixations", "out/fixations"])
    assert "| people, with each other |" in capsys.readouterr().out


def test_the_keyboard_plays_and_many_odd_names_are_searched_as_text(browser):
    odd = "<img src=x onerror=alert(1)>"
    classes = [odd, "Éclairs", "Éclair", *(f"kind {number}" for number in range(200))]
    design = experiment(keywords={"classes": classes, "start": "center", "glimpses": 2}, practice=0)
    with served(design) as link, opened(browser, link, odd) as page:
        for number, typed in enumerate(["eclair", "onerror"], 1):
            page.keyboard.press("Enter")
            until(page, "#progress", f"Trial {number}")
            for key in ("ArrowRight", "ArrowRight", "Shift+ArrowUp", "Space"):
                page.keyboard.press(key)
            until(page, "#left", "0 glimpses")
            page.keyboard.type(typed)
            page.keyboard.press("Enter")
            expect(page.locator("#next")).to_be_focused()
        until(page, "#paths", odd)
        assert page.inner_text("#who") == odd
    paths = gaze.read_own("out/pictures", "out/fixations").scanpaths
    assert [path.response for path in paths] == ["Éclair", odd]
    assert_allclose(paths[0].fixations[1], (1 / 6, -1 / 48), atol=1e-4)


def test_a_reload_a_second_tab_and_a_restart_grant_no_glimpse_and_invent_no_time(browser):
    design = experiment("EvaSearch-v0", {"split": "val", "glimpses": 5}, practice=0)
    with ExitStack() as first, opened(browser, link := first.enter_context(served(design))) as page:
        start(page, "Trial 1")
        until(page, "#tiles", "target")
        look(page, 0.3, 0.3, 3)
        page.reload()
        until(page, "#left", "3 glimpses")
        tab = page.context.new_page()
        tab.goto(link)
        tab.get_by_role("button", name="Go on as Ann").click()
        until(tab, "#left", "3 glimpses")
        look(tab, 0.7, 0.7, 2)
        look(page, 0.1, 0.9, 2)
        until(page, "#notice", "another tab")
        first.close()
        page.click("#stage")
        until(page, "#notice", "does not answer")
        with served(design, port=urlsplit(link).port):
            look(page, 0.7, 0.3, 1)
            page.keyboard.press("1")
            until(page, "#paths", "after 4 glimpses")
    (path,) = gaze.read_own("out/pictures", "out/fixations").scanpaths
    assert_allclose(path.fixations[1:], [(-0.4, -0.4), (0.4, 0.4), (0.4, -0.4)], atol=0.02)
    assert (path.time, np.isnan(path.durations).tolist()) == (None, [False, True, True, False])
