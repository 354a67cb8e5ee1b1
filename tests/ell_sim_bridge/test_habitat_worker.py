"""The Habitat worker: its messages, and what users are told when it fails."""

import ast
import io
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

from ell_core.actions import Action
from ell_core.errors import ConfigError
from ell_core.pose import Pose
from ell_sim_bridge.habitat import process, worker
from ell_sim_bridge.habitat.process import HabitatError, WorkerProcess
from ell_sim_bridge.habitat.stage import prepare_stage
from ell_sim_bridge.locate import SceneFiles, locate
from ell_sim_bridge.readers.ply import read_object_ply
from ell_sim_bridge.scenes import open_world
from support import scene_files
from support.habitat import needs_habitat, small_config
from support.worlds import Box, flat, room


@pytest.fixture
def config(tmp_path):
    return small_config("habitat", tmp_path / "cache")


@pytest.fixture
def scan(tmp_path):
    return scene_files.write_mp3d(tmp_path / "flat", flat())


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Gives this interpreter a `habitat_sim` of a few lines, which fails as a real one can."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return (tmp_path / "habitat_sim.py").write_text


def test_messages_round_trip_and_a_cut_off_one_is_noticed():
    depth, stream = np.arange(12, dtype=np.float32).reshape(3, 4)[::-1], io.BytesIO()
    worker.send(stream, {"depth": depth, "name": "é\n", "ids": np.uint32([7])})
    message = worker.receive(io.BytesIO(stream.getvalue()))
    assert message["name"] == "é\n" and message["ids"].tolist() == [7]
    assert message["depth"].dtype == np.float32 and np.array_equal(message["depth"], depth)
    for length in range(len(stream.getvalue())):
        with pytest.raises(EOFError):
            worker.receive(io.BytesIO(stream.getvalue()[:length]))


def test_objects_cannot_cross_the_wire():
    header = b'{"values": {}, "arrays": [["a", "|O", [1]]]}\n'
    with pytest.raises(ValueError, match="OBJECT"):
        worker.receive(io.BytesIO(header + bytes(8)))


def test_the_worker_needs_only_python_39_numpy_and_habitat():
    nodes = list(ast.walk(ast.parse(Path(worker.__file__).read_text(), feature_version=(3, 9))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert modules - sys.stdlib_module_names == {"numpy", "habitat_sim"}


def test_an_interpreter_that_does_not_exist(tmp_path):
    with pytest.raises(HabitatError, match=r"cannot run .*nowhere.*--habitat-python"):
        WorkerProcess(tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent", "cannot import habitat_sim .*'absent'.*github.com/facebookresearch"),
        ("__version__ = '0.2.5'", "has habitat-sim 0.2.5: install 0.3.1 to 0.3.4"),
        ("raise ImportError('libEGL.so.1: cannot open')", "EGL.*install libegl1"),
        ("raise SystemExit('WindowlessContext: Unable to create')", "EGL.*Mesa"),
    ],
)
def test_a_broken_installation(install, source, message):
    install(source)
    with pytest.raises(HabitatError, match=message) as raised:
        WorkerProcess(None)
    assert "\n" not in str(raised.value)


def test_a_named_interpreter_does_not_see_this_ones_packages(install):
    install("raise SystemExit('from PYTHONPATH')")
    try:
        WorkerProcess(Path(sys.executable)).close()
    except HabitatError as error:
        assert "No module named 'habitat_sim'" in str(error)


def test_a_dead_worker_is_reported_every_time(install):
    install("__version__ = '0.3.1'; print('Habitat talks on standard output')")
    running = WorkerProcess(None)
    os.kill(running.pid, signal.SIGKILL)
    for _ in range(2):
        with pytest.raises(HabitatError, match=r"worker died .*memory"):
            running.call("snap", position=[0, 0, 0])


def test_a_silent_worker_is_given_up(install, monkeypatch):
    install("import time; time.sleep(60)")
    monkeypatch.setattr(process, "REPLY_TIMEOUT_S", 0.05)
    with pytest.raises(HabitatError, match="no answer"):
        WorkerProcess(None)


def test_the_staged_label_mesh_keeps_0_for_nothing(scan, config, tmp_path):
    boxes = flat()
    object_ids = [*range(len(boxes) - 1), -1]
    scene_files.write_ply(scan / "flat_semantic.ply", boxes, object_ids, quads=False)
    (folder := tmp_path / "stage").mkdir()
    stage = prepare_stage(locate(str(scan), config), config, folder)
    drawn = read_object_ply(folder / "labels.ply")[1][::12]
    names = [stage.classes.get(class_id) for class_id in stage.class_of_id[drawn].tolist()]
    assert names == [*(box.name for box in boxes[:-1]), None]
    assert (drawn == 0).tolist() == [name is None for name in names]


def test_a_map_is_sent_to_the_builtin_world(config, tmp_path):
    with pytest.raises(ConfigError, match="use --sim builtin"):
        prepare_stage(SceneFiles("map", "plan", tmp_path / "plan.yaml"), config, tmp_path)


@needs_habitat
def test_the_navmesh_stops_the_robot_but_does_not_trap_it(tmp_path, config):
    _, *shell = room(6, 4)
    slabs = [Box(x_m, (-0.1, 4.1), (-0.1, 0), "floor") for x_m in ((-0.1, 3), (3.08, 6.1))]
    with open_world(str(scene_files.write_mp3d(tmp_path / "a", slabs + shell)), config) as world:
        before_crack = Pose.planar(2.5, 2, 0)
        assert not world.storey.travel(before_crack, 0.5)[1]
        end, bumped = world.travel(before_crack, 0.5)
        assert bumped and 2.7 < end.xy_m[0] < 3
        assert not world.travel(end, -0.5)[1]
        assert not world.travel(Pose.planar(3.04, 2, 0), 0.5)[1]


@needs_habitat
def test_all_zero_semantics(scan, config):
    scene_files.write_ply(scan / "flat_semantic.ply", flat(), [-1] * len(flat()), quads=False)
    with pytest.raises(HabitatError, match=r"all zero: check that its label mesh"):
        open_world(str(scan), config)


@needs_habitat
def test_no_navmesh(tmp_path, config):
    inside_out = trimesh.creation.box(bounds=[[0, 0, 0], [6, 5, 2.5]])  # its floor faces down
    inside_out.export(tmp_path / "box.glb")
    with pytest.raises(HabitatError, match=r"no navmesh.*winding"):
        open_world(str(tmp_path / "box.glb"), config)


@needs_habitat
def test_a_gpu_that_is_not_there(scan, config):
    with pytest.raises(HabitatError, match=r"EGL.*CUDA device 63.*--habitat-gpu -1"):
        open_world(str(scan), config.replace(habitat_gpu=63))


@needs_habitat
def test_no_graphics_driver(scan, config, monkeypatch, tmp_path):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(tmp_path / "none.json"))
    with pytest.raises(HabitatError, match=r"EGL.*Mesa"):
        open_world(str(scan), config)


@needs_habitat
def test_a_crash_in_mid_episode(scan, config):
    with open_world(str(scan), config) as world:
        world.reset(0)
        os.kill(world.worker.pid, signal.SIGTERM)
        with pytest.raises(HabitatError, match=r"worker died \(Terminated"):
            world.step(Action.LEFT)
