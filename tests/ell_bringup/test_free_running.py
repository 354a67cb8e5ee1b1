"""The stages' nodes as on a robot: a camera that waits for nobody, and a person who labels late."""

import threading
from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from support.ros import require_ros

require_ros()

from ell_interfaces import msg, srv
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Bool, String

from ell_bringup.stack import STAGES, Stack
from ell_core.actions import Action, ActionResult, EndReason
from ell_core.classes import ClassList
from ell_core.frame_folder import FrameFolder
from ell_core.grid import OCCUPIED
from ell_core.pose import Pose
from ell_ros import clouds, messages, qos
from ell_ros.conductor import Conductor
from ell_ros.config import BridgeConfig
from ell_ros.corrections import MapCorrection, fill_correction
from ell_ros.frames import FramePublisher
from ell_ros.stack_node import StackNode
from support.commands import episodes
from support.stacks import User, hosted, new_namespace, wait_for
from support.worlds import box_world, flat

pytestmark = pytest.mark.ros

NAMES = [node.name for node in STAGES]


class Camera(StackNode):
    """A bridge whose robot stands still. It streams frames, and sends the results it is given."""

    def __init__(self, **options):
        super().__init__("camera", BridgeConfig, **options)
        self.world = box_world(flat(), image_width=64, image_height=64)
        self.frame = self.world.reset(0, start=Pose.planar(2.0, 2.0, 0.0))
        self.results, self.stamp_ns, self.over = deque(), 0, threading.Event()
        self.conductor, self.frames = Conductor(self), FramePublisher(self)
        self.result_topic = self.advertise(msg.ActionResult, "action_result", qos.EVENTS)

    def run(self):
        self.conductor.gather()
        self.conductor.begin_episode("home")
        while not self.wait_until(self.over.is_set, 0.03):
            self.stamp_ns += 2
            self.frames.publish(replace(self.frame, stamp_ns=self.stamp_ns))
            if self.results:  # stamped with a frame that never arrives
                result = messages.result_message(self.results.popleft(), self.stamp_ns - 1)
                self.result_topic.publish(result)
        self.conductor.end_episode(EndReason.INTERRUPTED)
        self.conductor.finish()


@pytest.fixture
def robot(tmp_path):
    namespace, out = new_namespace(), tmp_path / "run"
    settings = {"lockstep": "false", "labels": "human", "nodes": ",".join(NAMES), "out": str(out)}
    settings |= {"backbone": "resnet18", "agent": "uniform", "every": "1"}
    with User(namespace) as user, hosted(Stack(STAGES, settings, namespace), Camera) as nodes:
        actions, camera = user.listen(msg.Action, "action"), nodes["camera"]
        wait_for(lambda: camera.stamp_ns > 4, "frames")

        def decide(result=None):
            count = len(actions)
            camera.results.append(result)
            return wait_for(lambda: actions[count:], "an action")[0]

        def finish():
            camera.over.set()
            wait_for(camera.stopping.is_set, "the run's end")
            return episodes(out)[0]

        yield SimpleNamespace(**locals(), perception=nodes["perception"].perception)
    assert [node.error for node in nodes.values() if node.error] == []


def submit(user, label_id, labels, classes, predict=False):
    image, listed = messages.labels_message(labels), messages.classes_message(classes)
    fields = {"label_id": label_id, "labels": image, "classes": listed, "predict": predict}
    return user.call(srv.SubmitLabel, "submit_label", **fields)


def test_labels_come_late_or_never_and_are_replaced_deleted_and_renamed(robot):
    user, truth = robot.user, robot.camera.world.truth()
    assert robot.decide().action == Action.ANNOTATE
    assert robot.decide(ActionResult(Action.ANNOTATE)).action != Action.ANNOTATE
    user.call(srv.Annotate, "annotate")
    user.call(srv.Annotate, "annotate")
    requests = user.listen(msg.LabelRequest, "label_request", qos.LATCHED_QUEUE)
    kept, deleted, _ = (r.label_id for r in wait_for(lambda: len(requests) == 3 and requests))
    np.testing.assert_array_equal(messages.read_frame(requests[0].frame).rgb, truth.frame.rgb)

    for label_id, labels in (
        (kept, truth.labels[:9]),
        (kept, truth.labels * 0 - 1),
        (99, truth.labels),
    ):
        assert submit(user, label_id, labels, truth.classes).error.code == msg.Error.LABEL_REFUSED
    assert not user.call(srv.GetModel, "get_model").model.trained

    assert not submit(user, deleted, truth.labels, truth.classes).error.code
    assert not submit(user, kept, truth.labels, truth.classes).error.code
    assert not user.call(srv.DeleteLabel, "delete_label", label_id=deleted).error.code
    user.call(srv.EditClass, "edit_class", name="cat")
    answer = submit(user, kept, np.full_like(truth.labels, 7), ClassList({7: "Cat"}), predict=True)
    cat = messages.read_classes(answer.classes).id_of("cat")
    assert (messages.read_labels(answer.prediction) == cat).mean() > 0.95
    assert not user.call(srv.EditClass, "edit_class", class_id=cat, name="lion").error.code

    episode = robot.finish()
    assert (episode["annotations"], episode["miou"], episode["coverage"]) == (1, None, None)
    saved = FrameFolder(robot.out / episode["folder"] / "annotations")
    assert len(saved) == 1
    assert {saved[0].truth.classes[i] for i in np.unique(saved[0].truth.labels)} == {"lion"}


def test_segmentation_and_mapping_go_on_during_a_refinement(robot, monkeypatch):
    user, truth, release = robot.user, robot.camera.world.truth(), threading.Event()
    refine = robot.perception.refine
    monkeypatch.setattr(robot.perception, "refine", lambda: release.wait() and refine())
    pictures, beats = (
        user.listen(Image, "segmentation"),
        user.listen(String, "heartbeat", qos.HEARTBEAT),
    )
    label_id = user.call(srv.Annotate, "annotate").label_id
    assert not submit(user, label_id, truth.labels, truth.classes).error.code
    stored_ns = robot.camera.stamp_ns
    robot.decide()
    wait_for(lambda: sum(messages.stamp_of(p) > stored_ns for p in pictures) > 1, "segmentations")
    wait_for(lambda: {beat.data for beat in beats} >= set(NAMES), "heartbeats")
    assert (messages.read_labels(pictures[-1]) < 0).all()
    assert len(pictures) < robot.camera.stamp_ns / 2
    release.set()
    wait_for(lambda: (messages.read_labels(pictures[-1]) >= 0).all(), "the new weights")


def test_the_policy_waits_for_a_person_until_the_page_is_gone(robot):
    user = robot.user
    waiting = user.create_publisher(Bool, "waiting_for_label", qos.LATCHED)
    waiting.publish(Bool(data=True))
    requests = user.listen(msg.LabelRequest, "label_request", qos.LATCHED_QUEUE)
    wait_for(waiting.get_subscription_count)
    robot.camera.results.append(None)
    wait_for(lambda: requests, "the request")
    waiting.publish(Bool(data=True))
    asked_ns = robot.camera.stamp_ns
    wait_for(lambda: robot.camera.stamp_ns > asked_ns + 20)
    assert robot.actions == []
    user.destroy_publisher(waiting)
    assert wait_for(lambda: robot.actions)[0].action == Action.ANNOTATE


def test_the_run_ends_while_the_policy_waits_for_a_busy_perception(robot, monkeypatch):
    plans = robot.user.listen(msg.Plan, "plan")
    robot.user.call(srv.GetPercept, "get_percept")
    monkeypatch.setattr(robot.nodes["perception"], "has_work", lambda: False)
    robot.camera.results.append(None)
    asked_ns = messages.stamp_of(wait_for(lambda: plans)[0].result)
    wait_for(lambda: robot.camera.stamp_ns > asked_ns + 20)
    assert robot.finish()["end_reason"] == "interrupted"


def test_laser_points_are_mapped_and_a_correction_moves_the_map_and_labels(robot, monkeypatch):
    user, camera, truth = robot.user, robot.camera, robot.camera.world.truth()
    maps = user.listen(OccupancyGrid, "map", qos.LATCHED)
    places = user.listen(PoseArray, "label_places", qos.LATCHED)
    scans = user.create_publisher(PointCloud2, "scan_points", qos.STREAM)
    corrections = user.create_publisher(Path, "map_correction", qos.EVENTS)
    submit(user, user.call(srv.Annotate, "annotate").label_id, truth.labels, truth.classes)

    def occupied(x_m):
        return maps and messages.read_grid(maps[-1]).at(np.array([[x_m, 2.02]]))[0] == OCCUPIED

    def scan_behind_the_robot():
        scans.publish(clouds.points_message(np.array([[1.02, 2.02, 0.2]]), camera.stamp_ns))
        return occupied(1.02)

    wait_for(scan_behind_the_robot, "the laser's obstacle")
    wait_for(lambda: corrections.get_subscription_count() == 2)
    node = robot.nodes["perception"]  # from here on it keeps a frame of the old map
    monkeypatch.setattr(node, "has_work", lambda: bool(node._inbox.corrections))
    move, path = Pose.planar(0.5, 0, 0), Path()
    camera.frame = replace(
        truth.frame, base=move @ truth.frame.base, camera=move @ truth.frame.camera
    )
    fill_correction(path, MapCorrection(camera.stamp_ns + 1, (0,), (move,)), "map", PoseStamped)
    corrections.publish(path)
    wait_for(lambda: occupied(1.52) and not occupied(1.02), "the moved obstacle")
    wait_for(lambda: places[-1].poses[0].position.x == pytest.approx(2.5), "the moved label")
    submit(user, user.call(srv.Annotate, "annotate").label_id, truth.labels, truth.classes)
    for label_id in (0, 1):
        label = user.call(srv.GetLabel, "get_label", label_id=label_id).annotation
        assert label.frame.view.base.position.x == pytest.approx(2.5)
