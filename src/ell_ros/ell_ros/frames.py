"""A frame as five standard topics that share one stamp."""

from __future__ import annotations

from collections import deque
from functools import partial
from typing import Any

from ell_interfaces.msg import ActionResult
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from sensor_msgs.msg import CameraInfo, Image

from ell_core.frame import DepthFrame, Frame
from ell_core.pose import Pose
from ell_ros import qos
from ell_ros.camera_info import fill_camera_info, read_lens
from ell_ros.corrections import MapCorrection, read_correction
from ell_ros.images import read_depth_m, read_rgb
from ell_ros.messages import CAMERA_FRAME, MAP_FRAME, image_message, stamp_of
from ell_ros.poses import fill_header, fill_pose, read_pose
from ell_ros.stack_node import StackNode
from ell_ros.sync import ExactSync

_TOPICS = {
    "camera_info": CameraInfo,
    "camera_pose": PoseStamped,
    "base_pose": PoseStamped,
    "depth": Image,
    "rgb": Image,
}


def pose_message(pose: Pose, time_ns: int) -> PoseStamped:
    message = PoseStamped()
    fill_header(message.header, time_ns, MAP_FRAME)
    fill_pose(message.pose, pose)
    return message


class FramePublisher:
    """The bridge's end."""

    def __init__(self, node: StackNode[Any]) -> None:
        self._topics = {
            name: node.advertise(kind, name, qos.STREAM) for name, kind in _TOPICS.items()
        }
        self._info = CameraInfo()

    def publish(self, frame: Frame) -> None:
        fill_header(self._info.header, frame.stamp_ns, CAMERA_FRAME)
        fill_camera_info(self._info, frame.intrinsics)
        messages = {
            "camera_info": self._info,
            "camera_pose": pose_message(frame.camera, frame.stamp_ns),
            "base_pose": pose_message(frame.base, frame.stamp_ns),
            "depth": image_message(frame.depth_m, "32FC1", frame.stamp_ns),
            "rgb": image_message(frame.rgb, "rgb8", frame.stamp_ns),
        }
        for name, message in messages.items():
            self._topics[name].publish(message)


class FrameInbox:
    """A stage's end. It holds the newest complete frame only, and decodes it when it is taken."""

    def __init__(self, node: StackNode[Any], *, colour: bool = True) -> None:
        topics = [name for name in _TOPICS if colour or name != "rgb"]
        self._sync = ExactSync(topics)
        self._newest: dict[str, Any] = {}
        self._taken: dict[str, Any] = self._newest
        for name in topics:
            node.listen(_TOPICS[name], name, partial(self._receive, name), qos.STREAM)

    @property
    def stamp_ns(self) -> int:
        """Of the newest frame; -1 before the first."""
        return stamp_of(self._newest["depth"]) if self._newest else -1

    @property
    def fresh(self) -> bool:
        """The newest frame has not been taken yet."""
        return self._newest is not self._taken

    def take(self) -> Frame:
        parts = self._taken = self._newest
        return Frame(rgb=read_rgb(parts["rgb"]), **_without_colour(parts))

    def take_depth(self) -> DepthFrame:
        parts = self._taken = self._newest
        return DepthFrame(**_without_colour(parts))

    def _receive(self, name: str, message: Any) -> None:
        if parts := self._sync.add(name, stamp_of(message), message):
            self._newest = parts


class StepInbox(FrameInbox):
    """Frames together with what says how to take them: action results and map corrections."""

    def __init__(self, node: StackNode[Any], *, colour: bool = True) -> None:
        super().__init__(node, colour=colour)
        self.corrections: deque[Path] = deque()
        self._lockstep = node.config.lockstep
        self._results: deque[ActionResult] = deque()
        self._corrected_ns = -1
        node.listen(ActionResult, "action_result", self._results.append, qos.EVENTS)
        if not self._lockstep:
            node.listen(Path, "map_correction", self.corrections.append, qos.EVENTS)

    @property
    def fresh(self) -> bool:
        """A frame can be taken: it is in the current map, and in lockstep its result is here."""
        usable = super().fresh and self.stamp_ns >= self._corrected_ns
        return usable and (not self._lockstep or self.has_result(self.stamp_ns))

    def has_result(self, time_ns: int) -> bool:
        """Whether an action ended at a frame with this stamp, or at one that was dropped before."""
        return bool(self._results) and stamp_of(self._results[0]) <= time_ns

    def take_result(self, time_ns: int) -> ActionResult | None:
        result = None
        while self.has_result(time_ns):
            result = self._results.popleft()
        return result

    def take_correction(self) -> MapCorrection:
        """Frames of the map that it replaces are dropped from now on."""
        correction = read_correction(self.corrections.popleft())
        self._corrected_ns = correction.stamp_ns
        return correction


def _without_colour(parts: dict[str, Any]) -> dict[str, Any]:
    return {
        "depth_m": read_depth_m(parts["depth"]),
        "intrinsics": read_lens(parts["camera_info"]).intrinsics,
        "camera": read_pose(parts["camera_pose"].pose),
        "base": read_pose(parts["base_pose"].pose),
        "stamp_ns": stamp_of(parts["depth"]),
    }
