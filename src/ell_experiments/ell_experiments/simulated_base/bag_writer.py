"""Making messages and writing them to bags, with no ROS installed."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ell_core.frame import Frame
from ell_robot_bridge import topics
from ell_ros.camera_info import fill_camera_info
from ell_ros.images import fill_image
from ell_ros.poses import fill_header, fill_pose

Record = tuple[str, int, Any]
"""Topic, time of recording in nanoseconds, and message."""


@cache
def _store(ros1: bool = False) -> Any:
    if not ros1:
        return get_typestore(Stores.ROS2_JAZZY)
    store = get_typestore(Stores.ROS1_NOETIC)
    tf = "geometry_msgs/TransformStamped[] transforms"
    store.register(get_types_from_msg(tf, "tf2_msgs/msg/TFMessage"))
    return store


def blank(type_name: str) -> Any:
    """An empty ROS 2 message that can be filled in like one of rclpy's."""
    _, fields = _store().fielddefs[type_name]
    return _store().types[type_name](**{name: _empty(*kind) for name, kind in fields})


def _empty(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return blank(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    return [0] * detail[1] if node == Nodetype.ARRAY else []


def _storable(message: Any, store: Any) -> Any:
    """The message in a store's own types; ROS 1 adds `seq`, and spells some fields in capitals."""
    values = {}
    for name, (node, detail) in store.fielddefs[message.__msgtype__][1]:
        value: Any = getattr(message, name.lower(), 0)
        if dataclasses.is_dataclass(value):
            value = _storable(value, store)
        elif node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            inner, element = detail[0]
            if inner == Nodetype.NAME:
                value = [_storable(item, store) for item in value]
            else:
                value = np.asarray(value, element[0])
        values[name] = value
    return store.types[message.__msgtype__](**values)


def write_bag(
    path: Path, records: Iterable[Record], storage: str = "mcap", compression: str = ""
) -> None:
    """mcap and sqlite3 are compressed by file, message or storage; ros1 by lz4 or bz2."""
    store = _store(storage == "ros1")
    writer: Any
    if storage == "ros1":
        writer, serialise = rosbag1.Writer(path), store.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        serialise = store.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, time_ns, message in records:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time_ns, serialise(_storable(message, store), kind))


def hand_held_records(frames: Iterable[Frame], period_ns: int = 200_000_000) -> Iterator[Record]:
    """What a tracked camera with no robot under it would have recorded."""
    for index, frame in enumerate(frames, 1):
        time_ns = index * period_ns
        rgb, depth, info = map(blank, (topics.IMAGE, topics.IMAGE, topics.CAMERA_INFO))
        fill_image(rgb, frame.rgb, "rgb8")
        fill_image(depth, np.fmax(frame.depth_m * 1000 + 0.5, 0), "16UC1")
        fill_camera_info(info, frame.intrinsics)
        for name, message in (
            ("rgb/camera_info", info),
            ("rgb/image", rgb),
            ("depth/image", depth),
        ):
            fill_header(message.header, time_ns, "camera")
            yield f"/camera/{name}", time_ns, message
        tf, link = blank("tf2_msgs/msg/TFMessage"), blank("geometry_msgs/msg/TransformStamped")
        fill_header(link.header, time_ns, "map")
        link.child_frame_id = "camera"
        fill_pose(link.transform, frame.camera)
        tf.transforms.append(link)
        yield "/tf", time_ns, tf
