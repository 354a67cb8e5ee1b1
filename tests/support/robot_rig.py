"""The robot bridge's logic wired to a simulated base, on simulated time and without ROS."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from ell_core.actions import Action, ActionResult
from ell_core.camera import Intrinsics
from ell_core.pose import Pose
from ell_experiments.simulated_base.bag_writer import blank
from ell_experiments.simulated_base.drivers import Hardware, SimulatedBase
from ell_robot_bridge.bridge import TICK_S, Bridge, Sighting
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.motion import VelocityDrive
from ell_robot_bridge.streams import Stream
from support.worlds import box_world

SMALL = Hardware(camera=Intrinsics.from_hfov(160, 120, math.pi / 2))
STEP_S = TICK_S / 2


class Rig:
    def __init__(self, solids, start=(1.0, 2.0, 0.0), hardware=SMALL, *, parts=None, **settings):
        """`parts` changes the hardware, and `settings` the bridge."""
        self.world = box_world(solids)
        self.world.reset(0, Pose.planar(*start))
        self.base = SimulatedBase(self.world, replace(hardware, **parts or {}), blank)
        self.body = self.base.body
        self.config = RobotBridgeConfig.parse(settings)
        self.commands: list[tuple[float, float]] = []
        self.alive = set(self.config.nodes)
        self.tamper: Callable[[Stream, object], None] = lambda stream, message: None
        self.on_sighting: Callable[[Sighting], None] = lambda sighting: None
        self.results: list[ActionResult] = []
        drive = None if self.config.passive else VelocityDrive(self._send, lambda: None)
        self.bridge = Bridge(self.config, drive, self._now_s, self._now_s)
        self.pilot = self.bridge.pilot
        self.bridge.receive(Stream.TF_STATIC, self.base.static_transforms())
        self._steps = 0

    def started(self) -> Rig:
        self.run(0.5)
        assert self.bridge.start() is None
        return self

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        """Give the time that passed."""
        begin_s = self.base.now_s
        while self.base.now_s < begin_s + seconds and not until():
            for node in self.alive:
                self.bridge.heartbeats.beat(node)
            for stream, message in self.base.advance(STEP_S):
                self.tamper(stream, message)
                self.bridge.receive(stream, message)
                if sighting := self.bridge.poll():
                    self.results += [sighting.result] if sighting.result else []
                    self.on_sighting(sighting)
            self._steps += 1
            if self._steps % 2:
                self.bridge.tick()
        return self.base.now_s - begin_s

    def act(self, action: Action) -> ActionResult:
        count = len(self.results)
        self.pilot.request(action)
        self.run(30, until=lambda: len(self.results) > count)
        return self.results[count]

    def _now_s(self) -> float:
        return self.base.now_s

    def _send(self, speed_m_s: float, turn_rad_s: float) -> None:
        self.commands.append((speed_m_s, turn_rad_s))
        self.body.command(speed_m_s, turn_rad_s)
