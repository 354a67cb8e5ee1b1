"""`--labels human`: whole runs, answered through the page's HTTP routes."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from ell_core.frame_folder import FrameFolder, FrameFolderWriter
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from support.commands import ell, episodes
from support.page import FLOOR, PATIENCE_S, WALL, Client, ask, human_labels, middle_of, until, view

VIEWS = [2.3, 2.2, 2.1, 2.0]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    writer = FrameFolderWriter(folder := tmp_path_factory.mktemp("walk"))
    for index, yaw_rad in enumerate(VIEWS):
        writer.put(str(index), view(yaw_rad).frame)
    return folder


@contextmanager
def running(capsys, command, *words):
    """A client of the command's page. The command has ended well on exit."""
    words = (
        command,
        "--finish-wait-s",
        PATIENCE_S,
        *words,
        "--labels",
        "human",
        "--page-port",
        0,
        "--backbone",
        "resnet18",
    )
    with ThreadPoolExecutor(1) as thread:
        status = thread.submit(ell, *words)
        url = until(lambda: re.search(r"browser: (\S+)", capsys.readouterr().err))[1]
        with Client(url) as client:
            yield client
        assert status.result(PATIENCE_S) in (0, 130)


def click(client, key, truth, class_id):
    client.edit(key, "surface", class_id=class_id, points=[middle_of(truth, class_id)])


def test_a_replay_waits_for_each_label_and_keeps_later_corrections(recording, tmp_path, capsys):
    with running(capsys, "replay", recording, "--every", 2, "--out", tmp_path) as client:
        first = client.request_key()
        click(client, first, view(), WALL)
        assert client.state()["waiting"] and len(client.state()["sheets"]) == 1
        client.edit(first, "done")
        second = client.request_key()
        assert (client.guess(second)[1] == WALL).all()
        click(client, second, view(VIEWS[2]), WALL)
        client.edit(second, "done")
        until(lambda: client.state()["phase"] == "review")
        click(client, first, view(), FLOOR)
        client.edit(second, "discard")
        client.post(f"api/classes/{FLOOR}", json={"name": "carpet"}).raise_for_status()
        client.finish()
    (episode,) = episodes(tmp_path)
    assert (episode["annotations"], episode["end_reason"]) == (1, "source_ended")
    ((kept,),) = [FrameFolder(tmp_path / episode["folder"] / "annotations")]
    assert {kept.truth.classes.get(i) for i in np.unique(kept.truth.labels)} == {
        None,
        "wall",
        "carpet",
    }

    carry_on = "--model", tmp_path / "model", "--same-building", "--max-annotations", 1
    with running(capsys, "replay", recording, *carry_on, "--out", tmp_path / "again") as client:
        client.request_key()
        assert [sheet["status"] for sheet in client.state()["sheets"]] == ["labelled", "open"]
        client.command("stop")
        client.finish()
    assert episodes(tmp_path / "again")[0]["end_reason"] == "interrupted"


def test_a_run_that_nobody_answers_ends_by_itself(tmp_path, capsys):
    small = "--image-width", 64, "--image-height", 64, "--steps", 6, "--every", 2
    waits = "--label-wait-s", 0.05, "--finish-wait-s", 0.05
    with running(
        capsys, "run", "--scene", "house:0", "--agent", "uniform", *small, *waits, "--out", tmp_path
    ):
        pass
    (episode,) = episodes(tmp_path)
    assert (episode["annotations"], episode["end_reason"]) == (0, "step_limit")


def test_each_edit_is_on_disk_when_it_is_confirmed(tmp_path):
    with human_labels(tmp_path) as human, Client(human.url) as client:
        key = ask(human, view())
        click(client, key, view(), FLOOR)
        client.guess(key)
        marks = human.desk.sheet(key).labels
        after_a_kill = Perception(PerceptionConfig(model=tmp_path, same_building=True))
    assert np.array_equal(after_a_kill.label(0).labels, marks)
