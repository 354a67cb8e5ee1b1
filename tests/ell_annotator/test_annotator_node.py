"""The page on the real nodes, over DDS."""

import re
import time

import numpy as np
import pytest

from support.commands import episodes
from support.page import FLOOR, WALL, Client, until
from support.ros import require_ros

require_ros()

from ell_bringup.sim_stack import RECIPE
from support.stacks import hosted, new_namespace

pytestmark = pytest.mark.ros


def stack(out, **settings):
    small = {"backbone": "resnet18", "image_width": 64, "image_height": 64, "page_port": 0}
    run = {"scene": "house:0", "agent": "uniform", "labels": "human", "out": out}
    given = {**small, **run, "namespace": new_namespace(), **settings}
    return RECIPE.stack({name: str(value) for name, value in given.items()})


def page(capsys):
    return Client(until(lambda: re.search(r"browser: (\S+)", capsys.readouterr().out))[1])


def paint(client, key, class_id, row):
    client.edit(key, "brush", class_id=class_id, points=[[0, row], [63, row]], radius_px=8)


def test_the_robot_waits_for_labels_and_the_run_keeps_them(tmp_path, capsys):
    with (
        hosted(stack(tmp_path, steps=8, every=3, max_annotations=2)) as nodes,
        page(capsys) as client,
    ):
        first = client.request_key()
        added = client.post("api/classes", json={"name": "<rug>"}).json()["id"]
        assert client.post(f"api/classes/{added}", json={"name": "wall"}).status_code == 422
        paint(client, first, WALL, 20)
        paint(client, first, added, 56)
        until(lambda: np.mean(client.guess(first)[1][-64:] == added) > 0.9)
        assert client.state()["waiting"] and len(client.state()["sheets"]) == 1
        live = client.get("api/live").json()
        assert live["camera"].startswith("data:image/jpeg") and live["map"]["free_m2"] > 0

        client.command("pause")
        until(lambda: client.state()["phase"] == "paused")
        client.edit(first, "done")
        time.sleep(0.3)
        assert len(client.state()["sheets"]) == 1
        client.command("start")
        second = client.request_key()
        paint(client, second, FLOOR, 56)
        client.edit(second, "done")

        until(lambda: client.state()["phase"] == "review")
        client.edit(first, "discard")
        until(lambda: set(client.guess(first)[1]) == {FLOOR})
        client.finish()
        until(nodes["recorder"].stopping.is_set)
    assert not [node.error for node in nodes.values() if node.error]
    (episode,) = episodes(tmp_path)
    assert (episode["annotations"], episode["end_reason"]) == (1, "step_limit")


def test_with_no_answer_the_robot_goes_on_and_a_late_label_is_scored(tmp_path, capsys, monkeypatch):
    settings = {"steps": 6, "every": 1, "label_wait_s": 0.1}
    with hosted(stack(tmp_path, **settings)) as nodes, page(capsys) as client:
        until(lambda: client.state()["phase"] == "review")
        assert [sheet["status"] for sheet in client.state()["sheets"]] == ["open"] * 3
        perception = nodes["perception"].perception
        refine = perception.refine
        monkeypatch.setattr(perception, "refine", lambda: time.sleep(0.5) or refine())
        paint(client, client.request_key(), WALL, 20)
        client.finish()
        until(nodes["recorder"].stopping.is_set)
    (episode,) = episodes(tmp_path)
    assert episode["annotations"] == 1 and episode["miou"] is not None
