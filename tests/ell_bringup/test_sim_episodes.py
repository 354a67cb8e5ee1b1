"""Whole runs through the nodes, over real DDS."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import yaml

from support.ros import require_ros

require_ros()

from ell_interfaces.msg import Plan
from ell_interfaces.srv import GetPercept, UsePath

from ell_bringup.sim_stack import RECIPE
from ell_core.map_files import read_map
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import RunConfig
from ell_experiments.runner import run
from ell_perception.fast.learner import FastLearner
from ell_perception.perception import Perception
from ell_sim_bridge.node import SimBridgeNode
from support.commands import episodes
from support.scene_files import write_glb, write_mp3d
from support.stacks import PATIENCE_S, User, hosted, launched, new_namespace, wait_for
from support.worlds import flat, room

pytestmark = pytest.mark.ros

CHEAP = {"backbone": "resnet18", "image_width": 64, "image_height": 64}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "flat"
    write_mp3d(folder, flat())
    return folder


def files(out):
    return {path.relative_to(out) for path in out.glob("[0-9]*/**/*")} | {
        p.name for p in out.iterdir()
    }


def assert_same_run(out, again):
    """`again` is written by the in-process runner, from the config.yaml of `out`."""
    run(RunConfig.parse({**yaml.safe_load((out / "config.yaml").read_text()), "out": again}))
    assert files(out) == files(again)
    for ours, theirs in zip(episodes(out), episodes(again), strict=True):
        for name in ("steps.csv", "map.pgm", "map.yaml", "semantic.ply"):
            file = f"{ours['folder']}/{name}"
            assert (out / file).read_bytes() == (again / file).read_bytes(), file
        untimed = [name for name in theirs if "seconds" not in name]
        assert [ours[name] for name in untimed] == [theirs[name] for name in untimed]


def run_here(**arguments):
    """The errors of a run whose nodes are in this process."""
    given = {"namespace": new_namespace(), **{name: str(v) for name, v in arguments.items()}}
    with hosted(RECIPE.stack(given)) as nodes:
        wait_for(lambda: any(node.stopping.is_set() for node in nodes.values()), "the run's end")
    return [str(node.error) for node in nodes.values() if node.error]


def test_separate_processes_repeat_the_in_process_run_over_two_scenes(scene, tmp_path):
    out, log = tmp_path / "ros", tmp_path / "log"
    settings = {"scene": f"{scene},house:1", "agent": "uncertainty", "steps": 25, "seed": 3}
    with launched(
        log, processes=True, namespace=new_namespace(), out=out, **settings, **CHEAP
    ) as launch:
        assert launch.wait(PATIENCE_S) == 0, log.read_text()
    assert str(out / "report.html") in log.read_text()
    first, second = episodes(out)
    assert first["annotations"] > 0
    assert first["miou_at_start"] is None and second["miou_at_start"] > 0
    assert_same_run(out, tmp_path / "again")


def test_the_oracle_asks_as_it_does_in_process_with_noise_on(scene, tmp_path):
    out = tmp_path / "ros"
    settings = {"scene": scene, "agent": "oracle", "oracle_threshold": 0.97, "noise": True}
    assert run_here(out=out, steps=15, **settings, **CHEAP) == []
    assert episodes(out)[0]["annotations"] > 1
    assert_same_run(out, tmp_path / "again")


def test_a_slow_scoring_never_sees_the_next_label_and_torch_keeps_to_one_thread(
    scene, tmp_path, monkeypatch
):
    out, score, threads = tmp_path / "ros", Bookkeeper.score, set()

    def on_record(method):
        return lambda *arguments: threads.add(threading.get_ident()) or method(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Bookkeeper, "score", lambda keeper: time.sleep(0.4) or score(keeper))
        for name in ("encode", "predict", "fit"):
            patch.setattr(FastLearner, name, on_record(getattr(FastLearner, name)))
        assert run_here(out=out, scene=scene, agent="uniform", every=3, steps=9, **CHEAP) == []
    assert episodes(out)[0]["annotations"] == 3
    assert len(threads) == 1
    assert_same_run(out, tmp_path / "again")


def test_the_run_goes_on_if_a_model_is_loaded_in_the_middle_of_a_step(scene, tmp_path, monkeypatch):
    namespace, percepts = new_namespace(), []
    labels_at, load = SimBridgeNode._labels_at, Perception.load

    def load_before_answering(node, view):
        for service in () if percepts else ("save_model", "load_model"):
            user.call(UsePath, service, path=str(tmp_path / "saved"))
        return labels_at(node, view)

    def load_while_asked(perception, folder):
        load(perception, folder)
        percepts.append(pool.submit(user.call, GetPercept, "get_percept"))
        time.sleep(0.3)

    monkeypatch.setattr(SimBridgeNode, "_labels_at", load_before_answering)
    monkeypatch.setattr(Perception, "load", load_while_asked)
    settings = {"scene": scene, "agent": "uniform", "every": 1, "steps": 4, **CHEAP}
    with User(namespace) as user, ThreadPoolExecutor() as pool:
        assert run_here(out=tmp_path / "ros", namespace=namespace, **settings) == []
    assert percepts[0].result().segmentation.width == 64
    assert episodes(tmp_path / "ros")[0]["annotations"] == 1


def test_one_process_explores_to_the_end_with_a_parameter_file(tmp_path):
    out, log, params = tmp_path / "run #1: a", tmp_path / "log", tmp_path / "params.yaml"
    settings = {"scene": [str(write_glb(tmp_path / "room.glb", room(3, 3)))], "steps": 1}
    params.write_text(json.dumps({"/**": {"ros__parameters": {**settings, "learner": "none"}}}))
    with launched(log, namespace=new_namespace(), params_file=params, out=out, steps=300) as launch:
        assert launch.wait(PATIENCE_S) == 0, log.read_text()
    (episode,) = episodes(out)
    assert (episode["end_reason"], episode["miou"]) == ("explored", None)
    assert episode["coverage"] > 0.9


def test_a_killed_node_ends_the_run_and_the_map_is_kept(tmp_path):
    out, log, namespace = tmp_path / "ros", tmp_path / "log", new_namespace()
    with (
        User(namespace) as user,
        launched(log, processes=True, namespace=namespace, out=out, learner="none") as launch,
    ):
        plans = user.listen(Plan, "plan")
        wait_for(lambda: len(plans) > 5, "some steps")
        children = psutil.Process(launch.pid).children()
        (planner,) = (child for child in children if "ell_planner.node" in child.cmdline())
        planner.send_signal(signal.SIGKILL)
        assert launch.wait(PATIENCE_S) == 1
        assert not any(child.is_running() for child in children)
    assert "planner ended with code -9" in log.read_text()
    (episode,) = episodes(out)
    assert episode["end_reason"] == "interrupted"
    assert read_map(out / episode["folder"] / "map.yaml").free_m2 > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scenes": "house:1"}, "unknown setting 'scenes': did you mean 'scene'?"),
        ({"scene": "nowhere.glb"}, "nowhere.glb"),
        ({"agent": "nobody"}, "unknown agent 'nobody'"),
    ],
)
def test_bad_settings_stop_the_run_before_it_writes(arguments, cause, tmp_path):
    (error,) = run_here(out=tmp_path / "ros", learner="none", **arguments)
    assert cause in error
    assert not (tmp_path / "ros").exists()


def test_a_scene_without_labels_is_refused_to_an_agent_that_asks(tmp_path):
    scene = write_glb(tmp_path / "room.glb", room(3, 3))
    (error,) = run_here(out=tmp_path / "ros", scene=scene, agent="uniform", **CHEAP)
    assert "has no labels" in error
    assert not (tmp_path / "ros").exists()


def test_a_used_output_folder_is_refused_in_one_line_and_left_alone(tmp_path):
    (tmp_path / "ros").mkdir()
    (tmp_path / "ros/summary.json").write_text("mine")
    with launched(tmp_path / "log", namespace=new_namespace(), out=tmp_path / "ros") as launch:
        assert launch.wait(PATIENCE_S) == 1
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert "already holds a run" in line
    assert [path.read_text() for path in (tmp_path / "ros").iterdir()] == ["mine"]
