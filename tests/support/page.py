"""The labelling page on the real stages, and ways to use it: over HTTP, and in a browser."""

import os
import shutil
import time
from contextlib import closing, contextmanager
from functools import cache

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.ndimage import distance_transform_edt

from ell_annotator.config import AnnotatorConfig
from ell_core.classes import MPCAT40
from ell_core.pose import Pose
from ell_experiments.human import HumanLabels
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from support.worlds import box_world, flat

PATIENCE_S = 60
WALL, FLOOR, CEILING, SOFA = map(MPCAT40.id_of, ("wall", "floor", "ceiling", "sofa"))
_OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@cache
def view(yaw_rad=2.3, width=128, height=96):
    """The truth of a view with two walls, the floor, the ceiling and a sofa."""
    with box_world(flat(), image_width=width, image_height=height) as world:
        world.reset(0, start=Pose.planar(3.2, 1.2, yaw_rad))
        return world.truth()


def middle_of(truth, class_id):
    """The (column, row) that lies deepest inside a class."""
    depth = distance_transform_edt(np.pad(truth.labels == class_id, 1))[1:-1, 1:-1]
    assert depth.max() > 2
    return [int(i) for i in np.unravel_index(depth.argmax(), depth.shape)[::-1]]


def until(condition):
    """The first true value of `condition()`."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return value


@contextmanager
def human_labels(folder=None, **settings):
    perception = Perception(PerceptionConfig(backbone="resnet18"), folder)
    perception.begin_building("flat", None)
    config = AnnotatorConfig.parse({"page_port": 0, "label_wait_s": 0, **settings})
    with closing(HumanLabels(config, perception)) as human:
        yield human


def ask(human, truth):
    """Request a label as the runner does, and return the key of its sheet."""
    human.request(truth.frame, lambda: None)
    return human.desk.sheets()[-1].key


class Client(httpx.Client):
    """Calls what the page calls."""

    def __init__(self, url):
        super().__init__(base_url=url.partition("?")[0], timeout=PATIENCE_S, trust_env=False)

    def state(self):
        return self.get("api/state").raise_for_status().json()

    def request_key(self):
        """Waits for an open request."""
        return until(lambda: [s for s in self.state()["sheets"] if s["status"] == "open"])[0]["key"]

    def edit(self, key, tool, **fields):
        self.post(f"api/sheets/{key}/edits", json={"tool": tool, **fields}).raise_for_status()

    def command(self, name):
        self.post("api/run", json={"command": name}).raise_for_status()

    def finish(self):
        until(lambda: self.state()["phase"] == "review")
        self.post("api/finish", json={}).raise_for_status()

    def guess(self, key):
        """The name of the guess once every edit is learned, and its class ids in one row."""
        until(lambda: not self.state()["learning"])
        response = self.get(f"api/sheets/{key}/guess").raise_for_status()
        return response.headers["X-Guess"], np.frombuffer(response.content, np.uint8)


@contextmanager
def chromium():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH: install it (on Debian, apt-get install chromium)")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE_FLAGS)


class Person:
    """Uses the page in a browser. Points are the frame's (column, row), before any zooming."""

    def __init__(self, page, shape):
        self.page, self._size = page, np.array(shape[::-1])

    def wait_for_frame(self, key):
        expect(self.page.locator("#canvas")).to_have_attribute("data-frame", key)

    def on_screen(self, point):
        box = self.page.locator("#canvas").bounding_box()
        sides = np.array([box["width"], box["height"]])
        scale = 0.98 * min(sides / self._size)
        middle = sides / 2 + (box["x"], box["y"])
        return (middle + (np.array(point) + 0.5 - self._size / 2) * scale).tolist()

    def pick(self, name):
        self.page.get_by_title(name, exact=True).click()

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.on_screen(point))

    def drag(self, first, *others):
        self.page.mouse.move(*self.on_screen(first))
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*self.on_screen(point), steps=4)
        self.page.mouse.up()

    def wait_until_learned(self):
        expect(self.page.locator("#saved")).to_have_text("Saved")
