"""The bridge's node alone, over DDS, with the test as its policy."""

import math
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.ros import require_ros

require_ros()

from ell_interfaces import msg
from geometry_msgs.msg import TwistStamped

from ell_core.actions import Action, Outcome
from ell_core.pose import Pose
from ell_experiments.simulated_base.on_ros import base_on_ros
from ell_robot_bridge.streams import Stream
from ell_ros import qos
from support.nav2 import BehaviourServer
from support.robot_rig import SMALL
from support.worlds import box_world, room

pytestmark = pytest.mark.ros


class Session:
    def __init__(self, robot, process):
        self.robot, self.process, self.results = robot, process, []
        node = robot.node
        node.create_subscription(
            msg.ActionResult, "/ell/action_result", self.results.append, qos.EVENTS
        )
        self._actions = node.create_publisher(msg.Action, "/ell/action", qos.EVENTS)

    def begin(self, action):
        """Returns once the robot moves."""
        self.robot.run(60, until=lambda: self.results and self._actions.get_subscription_count())
        self._count = len(self.results)
        self._actions.publish(msg.Action(action=int(action)))
        self.robot.run(10, until=lambda: self.robot.body.moving)
        assert self.robot.body.moving

    def outcome(self):
        self.robot.hurry(20, until=lambda: len(self.results) > self._count)
        return Outcome(self.results[self._count].outcome)

    def seconds_to_halt(self):
        return self.robot.run(5, until=lambda: not self.robot.body.moving)


@contextmanager
def session(*parameters, **options):
    world = box_world(room(7, 4))
    world.reset(0, Pose.planar(1, 2, 0))
    command = [sys.executable, "-m", "ell_robot_bridge.node", "--ros-args", "-r", "__ns:=/ell"]
    for parameter in ("use_sim_time:=true", 'nodes:=""', *parameters):
        command += ["-p", parameter]
    with (
        base_on_ros(world, SMALL, simulated_time=True, **options) as robot,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            yield Session(robot, process)
        finally:
            process.kill()


@pytest.mark.parametrize("end", ["stop", signal.SIGINT], ids=str)
def test_it_drives_a_stamped_base_and_sends_a_stop_as_it_ends(end):
    with session("step_m:=1.0", twist=TwistStamped) as s:
        s.robot.run(60, until=lambda: "no problem" in s.robot.diagnostics)
        assert (s.robot.state, s.robot.commands) == ("waiting", [])
        s.robot.start()
        s.begin(Action.FORWARD)
        s.robot.send("stop") if end == "stop" else s.process.send_signal(end)
        assert s.seconds_to_halt() <= 0.5
        assert s.robot.commands[-1].linear.x == 0
        assert s.process.wait(30) == 0


def test_it_drives_through_nav2_and_cancels_its_goals():
    with session("drive:=nav2") as s:
        robot, body = s.robot, s.robot.body
        robot.run(60, until=lambda: "behavior_server" in robot.diagnostics)
        assert not robot.call("start").success
        server = BehaviourServer(robot)
        robot.start()
        for action in (Action.FORWARD, Action.RIGHT):
            s.begin(action)
            assert s.outcome() is Outcome.DONE
        assert body.pose.xy_m == pytest.approx((1.25, 2), abs=0.03)
        assert math.degrees(body.pose.yaw_rad) == pytest.approx(-15, abs=3)

        s.begin(Action.FORWARD)
        server.collision_ahead = True
        assert s.outcome() is Outcome.BUMPED
        server.collision_ahead = False

        s.begin(Action.FORWARD)
        robot.send("pause")
        assert s.seconds_to_halt() <= 0.5
        assert s.outcome() is Outcome.ABORTED
        robot.start()
        s.begin(Action.FORWARD)
        s.process.terminate()
        assert s.seconds_to_halt() <= 0.5
        assert (server.cancelled, robot.commands) == (2, [])


def test_silence_is_explained_in_the_log_and_on_diagnostics():
    with session("camera_qos:=reliable", "depth_topic:=/nowhere", "passive:=true") as s:
        s.robot.base.muted = {Stream.TF, Stream.ODOMETRY}
        s.robot.run(100, until=lambda: "set depth_topic to one of" in s.robot.diagnostics)
        assert s.robot.node.count_publishers("/cmd_vel") == 0
        s.process.terminate()
        for said in (s.robot.diagnostics, s.process.communicate(timeout=30)[1]):
            assert "nothing publishes /nowhere" in said
            assert "QoS mismatch: /camera/camera/color/image_raw is best effort" in said
            assert "TF does not join odom and base_link" in said
