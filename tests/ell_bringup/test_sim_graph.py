"""A paused simulation in separate processes, used from outside as a user's own node would."""

import os
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from support.ros import require_ros

require_ros()

from ell_interfaces import msg, srv
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import Image, PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

import ell_bringup
from ell_core.frame_folder import FrameFolder
from ell_core.map_files import read_map
from ell_core.metrics import pixel_accuracy
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from ell_ros import clouds, messages, qos
from ell_ros.poses import read_pose
from support.commands import episodes
from support.stacks import PATIENCE_S, User, launched, new_namespace, wait_for

pytestmark = pytest.mark.ros

DISPLAY_TYPES = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "Path": "nav_msgs/msg/Path",
    "Image": "sensor_msgs/msg/Image",
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "PointStamped": "geometry_msgs/msg/PointStamped",
    "Pose": "geometry_msgs/msg/PoseStamped",
    "PoseArray": "geometry_msgs/msg/PoseArray",
}


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    folder, namespace = tmp_path_factory.mktemp("sim"), new_namespace()
    settings = {"backbone": "resnet18", "image_width": 96, "image_height": 64, "seed": 2}
    settings |= {"agent": "uniform", "every": 1000, "max_annotations": 0, "start_paused": True}
    with (
        User(namespace) as user,
        launched(
            folder / "log", processes=True, namespace=namespace, out=folder / "run", **settings
        ) as launch,
    ):
        actions = user.listen(msg.Action, "action")
        wait_for(lambda: actions or launch.poll() is not None, "the first action")
        assert actions, (folder / "log").read_text()
        yield SimpleNamespace(user=user, launch=launch, out=folder / "run", log=folder / "log")


def accuracy(user):
    truth = messages.read_annotation(user.call(srv.GetTruth, "truth").views[0])
    classes = messages.read_classes(user.call(srv.GetModel, "get_model").model.classes)
    percept = user.call(srv.GetPercept, "get_percept")
    return pixel_accuracy(messages.read_labels(percept.segmentation), classes, truth)


def test_annotate_raises_the_accuracy_on_that_view(sim):
    before = accuracy(sim.user)
    assert sim.user.call(srv.Annotate, "annotate").error.code == msg.Error.NONE
    assert accuracy(sim.user) > max(before + 0.3, 0.8)
    places = sim.user.listen(PoseArray, "label_places", qos.LATCHED)
    assert len(wait_for(lambda: places)[-1].poses) == 1


def test_a_saved_model_is_loaded_back_and_the_labels_it_replaces_are_kept(sim, tmp_path):
    user, saved = sim.user, tmp_path / "saved"

    def segment():
        answer = user.call(srv.Segment, "segment", frames=[view.frame], inputs="rgbd")
        return messages.read_labels(answer.labels[0])

    view = user.call(srv.GetTruth, "truth").views[0]
    label_id = user.call(srv.Annotate, "annotate").label_id
    assert not user.call(srv.UsePath, "save_model", path=str(saved)).error.code
    before = segment()
    one_class = messages.labels_message(np.full_like(before, before.min()))
    user.call(srv.SubmitLabel, "submit_label", label_id=label_id, labels=one_class, predict=True)
    assert (segment() != before).any()

    assert "model.json" in user.call(srv.UsePath, "load_model", path=str(tmp_path)).error.message
    assert "no model" in user.call(srv.UsePath, "save_model", path=str(sim.log)).error.message
    assert not user.call(srv.UsePath, "load_model", path=str(saved)).error.code
    np.testing.assert_array_equal(segment(), before)
    assert accuracy(user) > 0.7
    kept = Perception(PerceptionConfig(model=sim.out / "model_before_load_1", same_building=True))
    assert (kept.label(label_id).labels == before.min()).all()


def test_a_late_subscriber_gets_the_map_and_can_have_it_saved(sim, tmp_path):
    maps = sim.user.listen(OccupancyGrid, "map", qos.LATCHED)
    grid = messages.read_grid(wait_for(lambda: maps)[0])
    assert maps[0].header.frame_id == "map" and grid.free_m2 > 0
    assert not sim.user.call(srv.UsePath, "save_map", path=str(tmp_path / "m.yaml")).error.code
    assert read_map(tmp_path / "m.yaml").free_m2 == pytest.approx(grid.free_m2)
    assert ".yaml" in sim.user.call(srv.UsePath, "save_map", path="").error.message


def test_every_rviz_topic_is_published_with_its_type_and_qos(sim):
    config = yaml.safe_load((Path(ell_bringup.__file__).parent / "config/ell.rviz").read_text())
    manager = config["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == messages.MAP_FRAME
    assert len(manager["Displays"]) >= 7
    for display in manager["Displays"]:
        topic = display["Topic"]
        name = f"{sim.user.get_namespace()}/{topic['Value']}"
        (publisher,) = wait_for(lambda n=name: sim.user.get_publishers_info_by_topic(n), name)
        profile = publisher.qos_profile
        assert publisher.topic_type == DISPLAY_TYPES[display["Class"].partition("/")[2]]
        assert profile.reliability.name == topic["Reliability Policy"].upper().replace(" ", "_")
        assert profile.durability.name == topic["Durability Policy"].upper().replace(" ", "_")


def test_settings_are_typed_parameters(sim):
    names = ["seed", "scene", "noise"]
    seed, scene, noise = sim.user.call(
        GetParameters, "sim_bridge/get_parameters", names=names
    ).values
    assert (seed.integer_value, scene.string_array_value) == (2, ["house:0"])
    assert noise.type == 1 and not noise.bool_value


def test_what_rviz_shows_arrives_and_tf_leads_to_the_camera(sim):
    user = sim.user
    tf, cameras = user.listen(TFMessage, "tf"), user.listen(PoseStamped, "camera_pose")
    overlays, paths = user.listen(Image, "overlay"), user.listen(PathMessage, "path")
    frontiers = user.listen(PointCloud2, "frontier_points")
    semantic = user.listen(PointCloud2, "semantic_cloud", qos.LATCHED)
    assert user.call(Trigger, "start").success
    wait_for(lambda: len(tf) > 5 and cameras and overlays and paths and frontiers and semantic)
    assert user.call(Trigger, "pause").message == "paused"

    assert (overlays[0].width, overlays[0].height, overlays[0].encoding) == (96, 64, "rgb8")
    assert len(clouds.read_points(frontiers[0])) > 0
    assert len(clouds.read_cloud(semantic[0]).labels) > 0
    to_base, to_camera = tf[-1].transforms
    assert (to_base.header.frame_id, to_camera.child_frame_id) == (
        "map",
        overlays[0].header.frame_id,
    )
    (camera,) = wait_for(lambda: [c for c in cameras if c.header.stamp == to_base.header.stamp])
    chained = read_pose(to_base.transform) @ read_pose(to_camera.transform)
    np.testing.assert_allclose(chained.matrix, read_pose(camera.pose).matrix, atol=1e-9)


def test_ctrl_c_leaves_the_map_the_labels_and_the_model(sim):
    """The last test of this module, since it ends the run."""
    assert not sim.user.call(srv.Annotate, "annotate").error.code
    count = len(sim.user.call(srv.GetModel, "get_model").model.label_ids)
    os.killpg(sim.launch.pid, signal.SIGINT)
    assert sim.launch.wait(PATIENCE_S) == 0
    assert "Traceback" not in sim.log.read_text()
    (episode,) = episodes(sim.out)
    folder = sim.out / episode["folder"]
    assert (episode["end_reason"], episode["annotations"]) == ("interrupted", count)
    assert read_map(folder / "map.yaml").free_m2 > 0
    assert len(FrameFolder(folder / "annotations")) == count
    assert (folder / "semantic.ply").stat().st_size > 1000
    assert Perception(PerceptionConfig(model=sim.out / "model")).trained
