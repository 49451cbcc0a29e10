"""A server of `eva-gym play` on a free port of loopback, and a scripted player for it."""

import asyncio
import base64
import io
import threading
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import numpy as np
import requests
from aiohttp import web
from PIL import Image

from eva_gym.play.experiment import Experiment
from eva_gym.play.server import application
from eva_gym.play.session import Session
from eva_gym.play.store import open_store
from support import noise


def experiment(env="EvaImages-v0", keywords=None, **design):
    """By default one trial for practice and three that count, of three glimpses at noise."""
    keywords = (noise() if env == "EvaImages-v0" else {}) | {"glimpses": 3} | (keywords or {})
    return Experiment(gym.make_vec(env, 1, **keywords), **{"trials": 3, "practice": 1} | design)


@contextmanager
def served(design, folder="out", port=0, classroom=False):
    """Yield the link."""

    def wait_for(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    with open_store(Path(folder), design) as store:
        runner = web.AppRunner(application(Session(design, store, lambda _: None), classroom))
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            wait_for(runner.setup())
            wait_for(web.TCPSite(runner, "127.0.0.1", port).start())
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/{store.key}/"
        finally:
            wait_for(runner.cleanup())
            wait_for(loop.shutdown_default_executor())
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def request(method, url, **keywords):
    with requests.Session() as client:
        client.trust_env = False  # A proxy must not get what is meant for loopback.
        return client.request(method, url, timeout=60, **keywords)


class Player:
    def __init__(self, link, name="Ann"):
        self.link, self.step = link, 0
        self.rules = request("GET", f"{link}rules").json()
        self.token = request("POST", f"{link}join", json={"name": name}).json()["token"]

    def post(self, kind, **message):
        own = {"token": self.token} | ({} if kind == "resume" else {"step": self.step})
        own |= {"duration": 250, "time": 750} if kind in ("look", "answer") else {}
        return request("POST", self.link + kind, json=own | message)

    def send(self, kind, **message):
        response = self.post(kind, **message)
        assert response.ok, response.text
        self.step = response.json()["step"]
        return response.json()

    def trial(self, targets=((0.5, -0.25), (-0.5, 0.25)), answer=0):
        """Return the screens, of which the last follows the answer."""
        screens = [self.send("next"), *(self.send("look", target=each) for each in targets)]
        return [*screens, self.send("answer", answer=answer if self.rules["classes"] else None)]


def pixels(layer):
    """Return a layer's picture as (C, H, W), from 0 to 1."""
    content = base64.b64decode(layer["url"].partition(",")[2])
    return np.moveaxis(np.atleast_3d(Image.open(io.BytesIO(content))), 2, 0) / 255


def files_in(folder="out"):
    return {file: file.read_bytes() for file in Path(folder).rglob("*.*") if file.name != ".lock"}
