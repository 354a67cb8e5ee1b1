"""Finding the colour, depth, camera info and odometry among a bag's topics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ell_core.errors import InputError
from ell_robot_bridge import topics
from ell_robot_bridge.config import BagConfig
from ell_ros.images import COLOUR_ENCODINGS, DEPTH_ENCODINGS, encoding_of
from ell_ros.poses import frame_name


def with_camera_topics(
    config: BagConfig, images: Mapping[str, Any], infos: Mapping[str, Any]
) -> BagConfig:
    """Fill in the camera topics that were left empty, given each topic's first message.

    `depth_info_topic` stays empty where depth is in the colour camera's frame and has none.
    """
    encodings = {
        topic: "16UC1" if "compressedDepth" in topic else encoding_of(message)
        for topic, message in images.items()
    }
    grey = [topic for topic, encoding in encodings.items() if encoding == "mono8"]
    colours = [t for t, e in encodings.items() if e in COLOUR_ENCODINGS and t not in grey]
    depths = [topic for topic, encoding in encodings.items() if encoding in DEPTH_ENCODINGS]
    rgb = choose("rgb_topic", config.rgb_topic, _without_copies(colours or grey), images)
    depth = choose("depth_topic", config.depth_topic, _without_copies(depths), images)

    def infos_of(image_topic: str) -> list[str]:
        beside = topics.info_topic(image_topic)
        in_frame = [t for t in infos if _frame(infos[t]) == _frame(images[image_topic])]
        return [beside] if beside in infos else in_frame

    rgb_info = choose("rgb_info_topic", config.rgb_info_topic, infos_of(rgb) or list(infos), infos)
    depth_info = config.depth_info_topic
    if depth_info or infos_of(depth) or _frame(images[depth]) != _frame(images[rgb]):
        depth_info = choose("depth_info_topic", depth_info, infos_of(depth), infos)
    return config.replace(
        rgb_topic=rgb, depth_topic=depth, rgb_info_topic=rgb_info, depth_info_topic=depth_info
    )


def choose(setting: str, given: str, suitable: list[str], present: Mapping[str, Any]) -> str:
    """The topic that the user named, or else the only suitable one."""
    flag = "--" + setting.replace("_", "-")
    others = ", ".join(sorted(present)) or "none"
    if given:
        named = [topic for topic in present if topic.lstrip("/") == given.lstrip("/")]
        if not named:
            raise InputError(
                f"the bag has no such messages on {given}: set {flag} (it has {others})"
            )
        return named[0]
    if not suitable:
        raise InputError(
            f"no topic of the bag suits {flag} (of that type it has {others}): record or name one"
        )
    if len(suitable) > 1:
        raise InputError(f"the bag has {' and '.join(sorted(suitable))}: choose one with {flag}")
    return suitable[0]


def _without_copies(image_topics: list[str]) -> list[str]:
    """A raw topic and its compressed copy are one choice."""
    return [
        t
        for t in image_topics
        if t == topics.raw_topic(t) or topics.raw_topic(t) not in image_topics
    ]


def _frame(message: Any) -> str:
    return frame_name(message.header.frame_id)
