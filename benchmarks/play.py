"""How soon a glimpse appears after a click in Chromium, alone and among 29 more players.

All players are scripts that click at random, so their answers mean nothing and are not reported.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psutil
import tyro
from measuring import report
from playwright.sync_api import Browser, sync_playwright

from eva_gym import gaze

CLASS_SIZE = 30
PAUSE = 0.2, 0.6  # the seconds between a player's steps
LOOKS = "performance.getEntriesByName('glimpse').map((each) => each.duration)"


def chromium_seconds() -> float:
    """Return the CPU time so far of all the browser's processes."""
    own = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    return sum(sum(each.cpu_times()[:4]) for each in own)  # with that of children that have ended


def click_through(browser: Browser, link: str, trials: int) -> tuple[list[float], float]:
    """Return each click's milliseconds to the frame that paints its glimpse, and their mean CPU."""
    rng, page, looks, seconds = np.random.default_rng(0), browser.new_page(), 0, 0.0
    page.goto(link)
    page.fill("#name", "Chromium")
    page.press("#name", "Enter")
    for _ in range(trials):
        page.click("#next")
        page.wait_for_selector("#stage")
        box: Any = page.locator("#stage").bounding_box()
        for _ in range(int(page.inner_text("#left").split()[0])):
            page.wait_for_timeout(1000 * rng.uniform(*PAUSE))
            x, y = rng.uniform(0.05, 0.95, 2) * (box["width"], box["height"])
            seconds -= chromium_seconds()
            page.mouse.click(box["x"] + x, box["y"] + y)
            page.wait_for_timeout(150)  # so that asking does not compete with the drawing
            seconds += chromium_seconds()
            looks += 1
            page.wait_for_function(f"(looks) => {LOOKS}.length === looks", arg=looks)
        page.locator("#choices button").first.click()
    page.wait_for_selector("#summary")
    times = page.evaluate(LOOKS)
    page.close()
    return times, 1000 * seconds / looks


async def play_by_messages(link: str, number: int) -> None:
    """Send what the page would send, without a browser."""
    rng = np.random.default_rng(number)
    async with aiohttp.ClientSession(raise_for_status=True) as client:

        async def send(kind: str, **message: Any) -> dict[str, Any]:
            await asyncio.sleep(rng.uniform(*PAUSE))
            return await (await client.post(link + kind, json=message)).json()

        rules = await (await client.get(f"{link}rules")).json()
        own, step = await send("join", name=f"script {number}"), 0
        timed = own | {"duration": 400, "time": 4000}
        for _ in range(rules["trials"]):
            step = (await send("next", **own, step=step))["step"]
            for target in rng.uniform(-0.9, 0.9, (rules["glimpses"] - 1, 2)).tolist():
                step = (await send("look", **timed, step=step, target=target))["step"]
            answer = 0 if rules["classes"] else None
            step = (await send("answer", **timed, step=step, answer=answer))["step"]


async def play_together(link: str, count: int) -> None:
    await asyncio.gather(*(play_by_messages(link, number) for number in range(1, count + 1)))


def measure(browser: Browser, flags: list[str], trials: int, players: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor() as pool:
        command = [sys.executable, "-m", "eva_agents", "play", *flags, "--no-browser", "--port=0"]
        command += [f"--trials={trials}", "--practice=0", f"--out={out}"]
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = server.stdout.readline().split()[-1]
                before = sum(server.cpu_times()[:2])
                others = pool.submit(asyncio.run, play_together(link, players - 1))
                times, drawing = click_through(browser, link, trials)
                others.result()
                seconds = sum(server.cpu_times()[:2]) - before
            finally:
                server.terminate()
                server.communicate()
        stored = gaze.read_own(Path(out, "pictures"), Path(out, "fixations")).scanpaths
    steps = sum(len(path.fixations) + 1 for path in stored)
    return {
        "Environment": flags[1],
        "Players": players,
        "Clicks": len(times),
        "Median, ms": float(np.median(times)),
        "95th percentile, ms": float(np.percentile(times, 95)),
        "Server's CPU for a step, ms": 1000 * seconds / steps,
        "Browser's CPU for a click, ms": drawing,
        "Trials stored": f"{len(stored)} of {players * trials}",
        "Load": os.getloadavg()[0],
    }


def main(gtsdb: Path | None = None) -> None:
    """With the folder of the GTSDB's road scenes, large pictures are measured too."""
    tasks = [(["--env", "EvaDigits-v0"], 16), (["--env", "EvaSearch-v0"], 5)]
    tasks += [(["--env", "EvaSigns-v0", "--root", str(gtsdb)], 20)] if gtsdb else []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rows = [measure(browser, *task, players) for task in tasks for players in (1, CLASS_SIZE)]
    report("play", rows)


if __name__ == "__main__":
    tyro.cli(main)
