"""The stages' types as messages of ell_interfaces, and back. Numbers cross bit for bit."""

from __future__ import annotations

import array

import numpy as np
from ell_interfaces import msg
from nav_msgs.msg import OccupancyGrid as GridMessage
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ell_core.actions import Action, ActionResult, EndReason, Outcome
from ell_core.annotation import Annotation
from ell_core.camera import Intrinsics
from ell_core.classes import ClassList
from ell_core.errors import InputError, LabelError
from ell_core.frame import Frame, Viewpoint
from ell_core.grid import OccupancyGrid
from ell_core.outputs import Plan
from ell_ros.images import fill_image, read_depth_m, read_image, read_rgb
from ell_ros.poses import fill_header, fill_pose, read_pose, stamp_ns

MAP_FRAME = "map"
BASE_FRAME = "base_link"
CAMERA_FRAME = "camera_optical_frame"


def header(time_ns: int, frame_id: str = MAP_FRAME) -> Header:
    message = Header()
    fill_header(message, time_ns, frame_id)
    return message


def stamp_of(message: object) -> int:
    """The stamp in a message's header, in nanoseconds."""
    return stamp_ns(message.header.stamp)  # type: ignore[attr-defined]


def as_array(values: np.ndarray, typecode: str) -> array.array:
    """The one form of a sequence that rclpy takes without checking every number in it."""
    return array.array(typecode, np.asarray(values, typecode).tobytes())


def image_message(pixels: np.ndarray, encoding: str, time_ns: int = 0) -> Image:
    message = Image()
    fill_header(message.header, time_ns, CAMERA_FRAME)
    fill_image(message, pixels, encoding)
    return message


def labels_message(labels: np.ndarray, time_ns: int = 0) -> Image:
    return image_message(labels, "16SC1", time_ns)


def read_labels(message: Image, classes: ClassList | None = None) -> np.ndarray:
    """(H, W) int16 labels. In an 8-bit image, ids that `classes` lacks are unlabelled."""
    if message.encoding == "16SC1":
        return read_image(message)
    if message.encoding in ("mono8", "8UC1") and classes is not None:
        return classes.decode(read_image(message))
    raise LabelError(f"the label image is {message.encoding!r}: send it as 16SC1 or mono8")


def classes_message(classes: ClassList | None) -> msg.ClassList:
    return msg.ClassList(ids=list(classes or ()), names=list((classes or {}).values()))


def read_classes(message: msg.ClassList) -> ClassList:
    if not len(message.ids) == len(set(message.ids)) == len(message.names):
        raise LabelError("the class list's ids and names do not pair up: give each name one id")
    return ClassList(dict(zip(message.ids, message.names, strict=True)))


def viewpoint_message(view: Viewpoint) -> msg.Viewpoint:
    lens = view.intrinsics
    message = msg.Viewpoint(width=int(lens.width), height=int(lens.height))
    message.fx, message.fy, message.cx, message.cy = map(
        float, (lens.fx, lens.fy, lens.cx, lens.cy)
    )
    fill_header(message.header, view.stamp_ns, MAP_FRAME)
    fill_pose(message.camera, view.camera)
    fill_pose(message.base, view.base)
    return message


def read_viewpoint(message: msg.Viewpoint) -> Viewpoint:
    m = message
    return Viewpoint(
        intrinsics=Intrinsics(m.fx, m.fy, m.cx, m.cy, m.width, m.height),
        camera=read_pose(m.camera),
        base=read_pose(m.base),
        stamp_ns=stamp_of(m),
    )


def frame_message(frame: Frame) -> msg.Frame:
    return msg.Frame(
        view=viewpoint_message(frame),
        rgb=image_message(frame.rgb, "rgb8", frame.stamp_ns),
        depth=image_message(frame.depth_m, "32FC1", frame.stamp_ns),
    )


def read_frame(message: msg.Frame) -> Frame:
    """A frame that has no depth image is taken for a plain photo."""
    rgb = read_rgb(message.rgb)
    if not message.depth.width:
        return Frame.from_photo(rgb, stamp_of(message.rgb))
    view = read_viewpoint(message.view)
    try:
        return Frame(rgb=rgb, depth_m=read_depth_m(message.depth), **vars(view))
    except ValueError as error:
        raise InputError(f"{error}: give the images the size of the frame's camera") from None


def annotation_message(annotation: Annotation) -> msg.Annotation:
    return msg.Annotation(
        frame=frame_message(annotation.frame),
        labels=labels_message(annotation.labels, annotation.frame.stamp_ns),
        classes=classes_message(annotation.classes),
    )


def read_annotation(message: msg.Annotation) -> Annotation:
    labels = read_labels(message.labels)
    return Annotation(read_frame(message.frame), labels, read_classes(message.classes))


def result_message(result: ActionResult | None, time_ns: int) -> msg.ActionResult:
    message = msg.ActionResult()
    fill_header(message.header, time_ns, BASE_FRAME)
    if result is not None:
        message.action, message.outcome = int(result.action), int(result.outcome)
    return message


def read_result(message: msg.ActionResult) -> ActionResult | None:
    if message.action == msg.ActionResult.NONE:
        return None
    return ActionResult(Action(message.action), Outcome(message.outcome))


def grid_message(grid: OccupancyGrid, time_ns: int = 0) -> GridMessage:
    message = GridMessage()
    fill_header(message.header, time_ns, MAP_FRAME)
    info = message.info
    info.height, info.width = grid.cells.shape
    info.resolution = float(grid.cell_m)
    info.origin.position.x, info.origin.position.y = map(float, grid.origin_xy_m)
    message.data = as_array(grid.cells, "b")
    return message


def read_grid(message: GridMessage, cell_m: float | None = None) -> OccupancyGrid:
    """The message holds the resolution in 32 bits; `cell_m` is the exact one, where it is known."""
    info = message.info
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    origin_xy_m = info.origin.position.x, info.origin.position.y
    return OccupancyGrid(cells, origin_xy_m, cell_m or round(info.resolution, 7))


def plan_message(plan: Plan, frontiers: msg.Frontiers) -> msg.Plan:
    """`frontiers` is the mapper's message that was planned on."""
    return msg.Plan(
        result=frontiers.result[0],
        view=frontiers.view,
        explored_m2=frontiers.explored_m2,
        path_xy_m=as_array(plan.path_xy_m, "d"),
        local_goal_xy_m=np.array(plan.local_goal_xy_m, float),
        follow=int(plan.follow),
        forward_blocked=bool(plan.forward_blocked),
        finished=plan.finished.value if plan.finished else "",
    )


def read_plan(message: msg.Plan) -> Plan:
    goal_x_m, goal_y_m = map(float, message.local_goal_xy_m)
    return Plan(
        path_xy_m=np.array(message.path_xy_m, float).reshape(-1, 2),
        local_goal_xy_m=(goal_x_m, goal_y_m),
        follow=Action(message.follow),
        forward_blocked=message.forward_blocked,
        finished=EndReason(message.finished) if message.finished else None,
    )
