"""A live robot as a source of frames and a sink of actions. Messages and clocks are passed in."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ell_core.actions import ActionResult
from ell_core.errors import InputError
from ell_core.frame import Frame
from ell_core.pose import Pose
from ell_robot_bridge.camera_feed import CameraFeed
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.diagnosis import Graph, explain_silence, qos_mismatch
from ell_robot_bridge.guard import Guard
from ell_robot_bridge.locator import Exposure, Locator, planar
from ell_robot_bridge.motion import Drive
from ell_robot_bridge.pilot import Pilot
from ell_robot_bridge.range_sensors import Contacts, scan_points_m
from ell_robot_bridge.streams import Stream, sources
from ell_robot_bridge.watchdog import Freshness, Heartbeats
from ell_ros.corrections import MapCorrection
from ell_ros.poses import NS_PER_S

TICK_S = 0.04
SILENCE_S = 2.5
"""Long enough for discovery; with a report every second, silence is explained within 5 s."""
_CLOCK_SLACK_S = 1.0
_FRAME_LIMIT_S = 2.0
_CAMERA = Stream.COLOUR, Stream.DEPTH, Stream.COLOUR_INFO, Stream.DEPTH_INFO


@dataclass(frozen=True, eq=False)
class Sighting:
    """A new frame, and what has to reach the other stages with it."""

    frame: Frame
    result: ActionResult | None
    corrections: tuple[MapCorrection, ...]
    scan_map_m: np.ndarray | None
    """(N, 3) laser returns, if there is a new scan."""

    def replacing(self, unsent: Sighting | None) -> Sighting:
        """An older frame may be dropped, but not what came with it."""
        if unsent is None:
            return self
        corrections = unsent.corrections + self.corrections
        return replace(self, result=self.result or unsent.result, corrections=corrections)


class Bridge:
    """Call `tick` every `TICK_S`, and `poll` after `receive`. With no `drive` it is passive."""

    def __init__(
        self,
        config: RobotBridgeConfig,
        drive: Drive | None,
        now_s: Callable[[], float],
        wall_s: Callable[[], float],
    ) -> None:
        self._config, self._drive, self._now_s, self._wall_s = config, drive, now_s, wall_s
        self._locator = locator = Locator(config)
        self._feed = feed = CameraFeed(config, locator)
        self._guard = Guard(config)
        self._contacts = Contacts()
        self.pilot = Pilot(config, self._guard, drive)
        self.heartbeats = Heartbeats(config.nodes, wall_s)
        self.sources = sources(config)
        self._handlers: dict[Stream, Callable[[Any], None]] = {
            Stream.COLOUR: partial(self._add_image, feed.add_colour),
            Stream.DEPTH: partial(self._add_image, feed.add_depth),
            Stream.COLOUR_INFO: feed.add_colour_info,
            Stream.DEPTH_INFO: feed.add_depth_info,
            Stream.TF: partial(locator.add_transforms, static=False),
            Stream.TF_STATIC: partial(locator.add_transforms, static=True),
            Stream.ODOMETRY: locator.add_odometry,
            Stream.SCAN: self._add_scan,
            Stream.BUMPER: self._add_contacts,
        }
        self._fresh = {
            "depth": Freshness("depth", config.stale_after_s),
            "pose": Freshness("pose", config.stale_after_s),
            "frame": Freshness("matched colour and depth", _FRAME_LIMIT_S),
        }
        self._born_s = wall_s()
        self._heard_s: dict[Stream, float] = {}
        self._errors: dict[str, str] = {}
        self._scan_m: np.ndarray | None = None
        self._has_bumper = False
        self._bumper_fault: str | None = None

    @property
    def base_frame(self) -> str:
        return self._locator.base_frame

    def receive(self, stream: Stream, message: Any) -> None:
        self._heard_s[stream] = self._wall_s()
        with self._noting(stream.value):
            self._handlers[stream](message)

    def poll(self) -> Sighting | None:
        """Show the newest depth to the guard, and give the newest frame if there is one."""
        now_s = self._now_s()
        with self._noting("depth", keep=True):
            if view := self._feed.next_view():
                if self._drive:
                    self._guard.see_depth(view)
                self._fresh["depth"].update(view.stamp_ns / NS_PER_S, now_s)
                self._errors.pop("depth", None)
        with self._noting("frame", keep=True):
            if found := self._feed.next_frame():
                self._errors.pop("frame", None)
                return self._sighting(*found, now_s)
        return None

    def tick(self) -> None:
        base = self._base()
        self.pilot.tick(self._now_s(), base, self.faults())

    def start(self) -> str | None:
        """Let the robot move; or give the reason why it stays."""
        base = self._base()
        return self.pilot.start(base, self.faults())

    def pause(self) -> None:
        self.pilot.pause(self._now_s())

    def stop(self) -> None:
        self.pilot.stop(self._now_s())

    def faults(self) -> list[str]:
        """Every reason to hold still."""
        now_s = self._now_s()
        faults = [freshness.fault(now_s) for freshness in self._fresh.values()]
        faults += [self._bumper_fault, self._drive.problem() if self._drive else None]
        if self._contacts.cliff:
            faults.append("the base reports a cliff or a lifted wheel: move it away by hand")
        return [fault for fault in faults if fault] + self.heartbeats.faults()

    def diagnose(self, graph: Graph) -> list[str]:
        """Each problem with its fix. Also notes the sensors that the robot has."""
        if graph.get(self._config.scan_topic):
            self._expect_scans()
        self._check_bumper(graph)
        wall_s = self._wall_s()
        if wall_s - self._born_s < SILENCE_S:
            return []
        if not self._now_s():
            return ["use_sim_time is set, but /clock is silent: publish it, or unset that"]
        self._base()
        static = self.sources[Stream.TF_STATIC]
        problems = [
            *(
                explain_silence(stream, source, graph)
                for stream, source in self.sources.items()
                if self._is_missed(stream, wall_s - self._heard_s.get(stream, -math.inf))
            ),
            *self._errors.values(),
            qos_mismatch(static, graph.get(static.topic, ())),
        ]
        if not any(problems):
            problems.append(self._explain_delay())
        if self._drive:
            problems += [self._bumper_fault, self._drive.problem(), self._guard.blind_spot()]
        return list(dict.fromkeys(filter(None, problems)))

    def _is_missed(self, stream: Stream, silent_s: float) -> bool:
        if stream is Stream.COLOUR_INFO:
            return silent_s == math.inf
        if stream is Stream.DEPTH_INFO:
            return silent_s == math.inf and self._feed.needs_depth_info()
        vital = stream in _CAMERA or (stream is Stream.SCAN and "scan" in self._fresh)
        return vital and silent_s > SILENCE_S

    def _explain_delay(self) -> str | None:
        """Everything arrives and can be read, yet it may be too old, or not match."""
        now_s = self._now_s()
        depth, frame = (self._fresh[name].fault(now_s) for name in ("depth", "frame"))
        if depth:
            return (
                f"{depth}: set use_sim_time with a simulator or a bag; else synchronise the "
                "computers' clocks (chrony); if images get lost, publish them as reliable, "
                "compressed or smaller"
            )
        if frame:
            return "colour and depth stamps do not match: raise max_pair_gap_s, or use one clock"
        return None

    def _base(self) -> Pose | None:
        with self._noting("pose"):
            latest_ns = self._locator.latest_base_ns()
            base = planar(self._locator.base(latest_ns))
            self._fresh["pose"].update(latest_ns / NS_PER_S, self._now_s())
            return base
        return None

    def _sighting(self, frame: Frame, correction: MapCorrection | None, now_s: float) -> Sighting:
        stamp_s = frame.stamp_ns / NS_PER_S
        self._fresh["frame"].update(stamp_s, now_s)
        scan_m, self._scan_m = self._scan_m, None
        return Sighting(
            frame,
            self.pilot.take_result(stamp_s),
            (correction,) if correction else (),
            None if scan_m is None else self._feed.map_from_odom.apply(scan_m),
        )

    def _add_image(self, add: Callable[[Any], None], message: Any) -> None:
        ahead_s = Exposure.of(message).stamp_ns / NS_PER_S - self._now_s()
        if ahead_s > _CLOCK_SLACK_S:
            raise InputError(
                f"images are stamped {ahead_s:.0f} s in the future: synchronise the computers' "
                "clocks (chrony), and set use_sim_time only with a simulator or a bag"
            )
        add(message)

    def _expect_scans(self) -> Freshness:
        return self._fresh.setdefault("scan", Freshness("laser scan", self._config.stale_after_s))

    def _add_scan(self, message: Any) -> None:
        freshness, scan = self._expect_scans(), Exposure.of(message)
        laser = self._locator.on_base(scan.frame, scan.stamp_ns)
        base = self._locator.base(min(scan.stamp_ns, self._locator.latest_base_ns()))
        points_m = base.apply(scan_points_m(message, laser, self._config))
        self._guard.see_scan(points_m[:, :2])
        self._scan_m = points_m
        # A scan is stamped at its first ray, and is not sent until its last.
        sweep_s = min(max(message.scan_time, 0.0), self._config.stale_after_s)
        freshness.update(scan.stamp_ns / NS_PER_S + sweep_s, self._now_s())

    def _add_contacts(self, message: Any) -> None:
        self._contacts.update(message)
        self.pilot.bump(self._contacts.bumped, self._now_s())
        if self._contacts.cliff:
            self.pilot.pause(self._now_s(), "the base reported a cliff or a lifted wheel")

    def _check_bumper(self, graph: Graph) -> None:
        """A bumper may be silent until it is pressed, so only the graph shows that it is there."""
        if source := self.sources.get(Stream.BUMPER):
            publishers = graph.get(source.topic, ())
            self._has_bumper = self._has_bumper or bool(publishers)
            works = any(publisher.type in source.types for publisher in publishers)
            broken = self._has_bumper and not works
            self._bumper_fault = explain_silence(Stream.BUMPER, source, graph) if broken else None

    @contextmanager
    def _noting(self, subject: str, keep: bool = False) -> Iterator[None]:
        """Keep an `InputError` as the subject's problem; a clean pass clears it, unless `keep`."""
        try:
            yield
        except InputError as error:
            self._errors[subject] = str(error)
        else:
            if not keep:
                self._errors.pop(subject, None)
