"""A live camera's messages, turned into depth views for the guard and frames for the stack."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ell_core.errors import InputError
from ell_core.frame import DepthFrame, Frame
from ell_core.pose import Pose
from ell_robot_bridge import optics, topics
from ell_robot_bridge.config import SensorConfig
from ell_robot_bridge.drift import DriftTracker
from ell_robot_bridge.guard import VIEW_SIDE
from ell_robot_bridge.locator import Exposure, Locator, planar
from ell_robot_bridge.transforms import NotYet
from ell_ros.camera_info import Lens, read_lens
from ell_ros.corrections import MapCorrection
from ell_ros.images import read_depth_m, read_rgb
from ell_ros.poses import NS_PER_S
from ell_ros.sync import NearestSync

T = TypeVar("T")
R = TypeVar("R")
_WAITING = 8
"""Images wait this many frames for their transforms."""


@dataclass(frozen=True, eq=False)
class _Image:
    """Decoded only if it is used, and then once."""

    message: Any
    exposure: Exposure
    depth_scale: float

    @cached_property
    def depth_m(self) -> np.ndarray:
        depth_m = read_depth_m(self.message)
        depth_m *= self.depth_scale
        optics.check_depth_units(depth_m[::16, ::16])
        return depth_m


class CameraFeed:
    """Always works on the newest images that can be placed, so no backlog builds up.

    The `next_` methods give None while there is nothing new, and raise `InputError` for a fault.
    """

    def __init__(self, config: SensorConfig, locator: Locator) -> None:
        self._config, self._locator = config, locator
        self._sync = NearestSync[_Image](round(config.max_pair_gap_s * NS_PER_S), _WAITING)
        self._depths: deque[_Image] = deque(maxlen=_WAITING)
        self._pairs: deque[tuple[_Image, _Image]] = deque(maxlen=_WAITING)
        self._colour_frame: str | None = None
        self._colour_lens: Lens | None = None
        self._depth_lens: Lens | None = None
        self._quarters: int | None = None
        self._drift = DriftTracker()

    @property
    def map_from_odom(self) -> Pose:
        """That of the last frame."""
        return self._drift.map_from_odom

    def add_colour_info(self, message: Any) -> None:
        self._colour_lens = read_lens(message, topics.is_rectified(self._config.rgb_topic))

    def add_depth_info(self, message: Any) -> None:
        self._depth_lens = read_lens(message, topics.is_rectified(self._config.depth_topic))

    def add_colour(self, message: Any) -> None:
        image = _Image(message, Exposure.of(message), self._config.depth_scale)
        self._colour_frame = image.exposure.frame
        self._pairs += self._sync.add(0, image.exposure.stamp_ns, image)

    def add_depth(self, message: Any) -> None:
        image = _Image(message, Exposure.of(message), self._config.depth_scale)
        self._depths.append(image)
        self._pairs += self._sync.add(1, image.exposure.stamp_ns, image)

    def needs_depth_info(self) -> bool:
        """Depth in the colour camera's frame can do with that camera's info."""
        return any(image.exposure.frame != self._colour_frame for image in self._depths)

    def next_view(self) -> DepthFrame | None:
        """The newest depth, small, in its own camera, on a planar base in the odometry frame."""
        return _newest(self._depths, self._view)

    def next_frame(self) -> tuple[Frame, MapCorrection | None] | None:
        """The newest frame in the map frame, and how earlier ones move if the map has jumped."""
        return _newest(self._pairs, self._frame)

    def _lens_of(self, depth: _Image) -> Lens | None:
        aligned = depth.exposure.frame == self._colour_frame
        return self._depth_lens or (self._colour_lens if aligned else None)

    def _view(self, depth: _Image) -> DepthFrame | None:
        if (lens := self._lens_of(depth)) is None or self._colour_frame is None:
            return None
        base = self._locator.base(depth.exposure.stamp_ns)
        camera = self._locator.camera(depth.exposure, self._colour_frame)
        lens = optics.shrunk(optics.fitted(lens, depth.depth_m), VIEW_SIDE)
        level = planar(base)
        return DepthFrame(
            depth_m=optics.pinhole_depth(depth.depth_m, lens),
            intrinsics=lens.intrinsics,
            camera=Pose.from_matrix(level.matrix @ np.linalg.solve(base.matrix, camera.matrix)),
            base=level,
            stamp_ns=depth.exposure.stamp_ns,
        )

    def _frame(self, pair: tuple[_Image, _Image]) -> tuple[Frame, MapCorrection | None] | None:
        colour, depth = pair
        if (depth_lens := self._lens_of(depth)) is None or self._colour_lens is None:
            return None
        time_ns = colour.exposure.stamp_ns
        placement = self._locator.place(colour.exposure, depth.exposure)
        frame = optics.make_frame(
            read_rgb(colour.message),
            self._colour_lens,
            depth.depth_m,
            depth_lens,
            placement,
            self._config.max_image_side,
        )
        jump = self._drift.update(time_ns, placement.base, self._locator.map_from_odom(time_ns))
        placement = placement.moved(self.map_from_odom)
        if self._quarters is None:
            self._quarters = optics.turns_to_upright(placement.colour)
        frame = replace(frame, camera=placement.colour, base=placement.base, stamp_ns=time_ns)
        return optics.turned(frame, self._quarters), jump


def _newest(queue: deque[T], make: Callable[[T], R | None]) -> R | None:
    """What `make` gives for the newest item whose transforms have come; older ones are dropped."""
    for index in reversed(range(len(queue))):
        try:
            made = make(queue[index])
        except NotYet:
            if index == 0 and len(queue) == queue.maxlen:
                raise
            continue
        except InputError:
            queue.clear()
            raise
        if made is not None:
            for _ in range(index + 1):
                queue.popleft()
        return made
    return None
