"""Every node of robot.launch.py in its own process, driving a simulated base over DDS.

Times are the base's simulated ones, which wait for the bridge, so a slow computer changes none.
"""

import json
import math

import pytest

from support.ros import require_ros

require_ros()


from ell_core.camera import Intrinsics
from ell_core.map_files import read_map
from ell_core.metrics import coverage
from ell_core.pose import Pose
from ell_experiments.simulated_base import halts
from ell_experiments.simulated_base.drivers import Hardware
from ell_experiments.simulated_base.labeller import Labeller
from ell_experiments.simulated_base.on_ros import base_on_ros
from ell_experiments.simulated_base.stack_process import robot_stack
from support.worlds import Box, box_world, partition, room

pytestmark = pytest.mark.ros

HOUSE = [
    *room(5.5, 3),
    *partition(3, 3, (1.0, 2.0)),
    Box((0, 1.6), (2.3, 3), (0, 0.8), "sofa"),
    Box((4.3, 5.5), (0, 0.8), (0.7, 0.75), "table"),
]


def test_it_explores_a_house_learns_a_label_and_follows_slam(tmp_path):
    world = box_world(HOUSE)
    world.reset(0, Pose.planar(1.2, 1.2, 0))
    settings = {"max_speed_m_s": 0.5, "max_turn_rad_s": 1.5, "backbone": "resnet18"}
    settings |= {"agent": "uniform", "max_annotations": 1, "use_sim_time": "true"}
    with (
        base_on_ros(world, Hardware(drift=0.02), simulated_time=True) as robot,
        robot_stack(tmp_path, **settings) as stack,
    ):
        labeller = Labeller(robot)
        robot.base.map_from_odom = Pose.planar(0.4, -0.3, 0)
        labeller.start_robot()
        labeller.submit()
        for topic in ("/map", "/tf", "/tf_static"):
            owners = {info.node_name for info in robot.node.get_publishers_info_by_topic(topic)}
            assert owners <= {"simulated_base"}
        robot.hurry(3)
        robot.base.close_loop()
        while robot.state != "stopped" and robot.base.now_s < 500:
            robot.hurry(400, until=lambda: robot.state != "running")
            if robot.state == "paused":  # a busy computer starved a node of its heartbeat
                robot.start()
        assert stack.wait(120) == 0, (tmp_path / "log.txt").read_text()

    episode = json.loads((tmp_path / "run/summary.json").read_text())["episodes"][0]
    assert (episode["end_reason"], episode["annotations"]) == ("explored", 1)
    assert labeller.models[-1].trained
    assert robot.body.collisions == 0
    grid = read_map(tmp_path / "run" / episode["folder"] / "map.yaml")
    assert coverage(grid, world.floor_truth()) >= 0.9


def test_each_stop_condition_halts_it_within_half_a_second(tmp_path):
    world = halts.hall_world()
    hardware = halts.hardware(Intrinsics.from_hfov(160, 120, math.pi / 2))
    with (
        base_on_ros(world, hardware, simulated_time=True) as robot,
        robot_stack(tmp_path, use_sim_time="true", **halts.SETTINGS) as stack,
    ):
        seconds = dict(halts.Halts(robot, world, stack).each())
        assert stack.wait(120) != 0
    assert max(seconds.values()) <= 0.5, seconds
    assert robot.body.collisions == 0
