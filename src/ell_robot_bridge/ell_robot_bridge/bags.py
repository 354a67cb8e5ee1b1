"""A bag as a `Recording`. Opening it places every frame; iterating decodes one at a time."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from ell_core.classes import ClassList
from ell_core.errors import InputError
from ell_core.floor_height import SAMPLED_FRAMES, estimate_floor_z_m
from ell_core.frame import Frame
from ell_core.pose import Pose, base_below
from ell_core.recording import RecordedFrame
from ell_robot_bridge import optics, topics
from ell_robot_bridge.bag_reader import BagReader
from ell_robot_bridge.bag_topics import choose, with_camera_topics
from ell_robot_bridge.config import BagConfig
from ell_robot_bridge.drift import DriftTracker
from ell_robot_bridge.locator import Exposure, Locator, Placement
from ell_robot_bridge.transforms import NotKnown, NotYet
from ell_ros.camera_info import read_lens
from ell_ros.images import read_depth_m, read_rgb
from ell_ros.poses import NS_PER_S
from ell_ros.sync import NearestSync

_LOG = logging.getLogger(__name__)
_LEVEL_COS, _LEVEL_M = 0.98, 0.3
"""A base that never tilts or changes height by more than this rolls on a floor."""
_FLOOR_AGREES_M = 0.03


@dataclass(frozen=True)
class _Image:
    """Finds an image in the bag again."""

    topic: str
    recorded_ns: int
    exposure: Exposure


@dataclass(frozen=True)
class _Shot:
    colour: _Image
    depth: _Image
    placement: Placement


class Bag:
    """A rosbag2 folder, an .mcap or .db3 file, or a ROS 1 .bag.

    Frames are in the map as SLAM had it at the end: each jump is applied to those before it.
    """

    classes: ClassList | None = None

    def __init__(self, path: Path, config: BagConfig) -> None:
        self.name = path.resolve().name if path.is_dir() else path.stem
        self._path = path
        with BagReader(path) as reader:
            images = reader.first_messages(topics.IMAGE, topics.COMPRESSED_IMAGE)
            infos = reader.first_messages(topics.CAMERA_INFO)
            self.config = config = with_camera_topics(config, images, infos)
            self._colour_lens, self._depth_lens = (
                read_lens(infos[info or config.rgb_info_topic], topics.is_rectified(image))
                for image, info in (
                    (config.rgb_topic, config.rgb_info_topic),
                    (config.depth_topic, config.depth_info_topic),
                )
            )
            self._shots = _place(*_survey(reader, config))
            self._quarters = mode(optics.turns_to_upright(s.placement.colour) for s in self._shots)
            self._stand_on_floor(reader)

    def __len__(self) -> int:
        return len(self._shots)

    def __iter__(self) -> Iterator[RecordedFrame]:
        with BagReader(self._path) as reader:
            for index, frame in enumerate(self._frames(reader, self._shots)):
                yield RecordedFrame(f"{index:06d}", frame)

    def _frames(self, reader: BagReader, shots: Sequence[_Shot]) -> Iterator[Frame]:
        wanted = {image for shot in shots for image in (shot.colour, shot.depth)}
        times_ns = [image.recorded_ns for image in wanted]
        names = self.config.rgb_topic, self.config.depth_topic
        stream = reader.messages(names, min(times_ns), max(times_ns) + 1)
        held: dict[_Image, Any] = {}
        for shot in shots:
            while shot.colour not in held or shot.depth not in held:
                topic, recorded_ns, message = next(stream)
                if (image := _Image(topic, recorded_ns, Exposure.of(message))) in wanted:
                    held[image] = message
            frame = optics.make_frame(
                read_rgb(held.pop(shot.colour)),
                self._colour_lens,
                read_depth_m(held.pop(shot.depth)) * np.float32(self.config.depth_scale),
                self._depth_lens,
                shot.placement,
                self.config.max_image_side,
            )
            yield replace(
                optics.turned(frame, self._quarters), stamp_ns=shot.colour.exposure.stamp_ns
            )

    def _stand_on_floor(self, reader: BagReader) -> None:
        """Check the depth's units, and give every shot a base whose height is the floor's."""
        picks = np.unique(np.linspace(0, len(self) - 1, SAMPLED_FRAMES).astype(int))
        samples = [next(self._frames(reader, [self._shots[index]])) for index in picks]
        optics.check_depth_units(np.array([frame.depth_m[::8, ::8] for frame in samples]))
        bases = np.array([shot.placement.base.matrix[2, 2:] for shot in self._shots])
        on_wheels = bases[:, 0].min() > _LEVEL_COS and np.ptp(bases[:, 1]) < _LEVEL_M
        base_z_m = float(np.median(bases[:, 1])) if on_wheels else None
        floor_z_m = self.config.floor_z_m
        if floor_z_m is None:
            floor_z_m = _floor_z_m(samples, base_z_m)
        for index, shot in enumerate(self._shots):
            old = shot.placement
            base = base_below(old.colour, floor_z_m)
            if on_wheels:
                base = Pose.planar(*old.base.xy_m, old.base.yaw_rad, floor_z_m)
            self._shots[index] = replace(shot, placement=replace(old, base=base))


def _floor_z_m(samples: list[Frame], base_z_m: float | None) -> float:
    """A wheeled base marks the floor, unless the depth shows the floor clearly below it."""
    if base_z_m is None:
        return estimate_floor_z_m(samples)
    try:
        seen_z_m = estimate_floor_z_m(samples)
    except InputError:
        return base_z_m
    return seen_z_m if seen_z_m < base_z_m - _FLOOR_AGREES_M else base_z_m


def _survey(reader: BagReader, config: BagConfig) -> tuple[list[tuple[_Image, _Image]], Locator]:
    """One pass that keeps every transform, and of the images only their headers."""
    locator = Locator(config, history_s=None)
    moving = reader.topics_named(config.tf_topic)
    static = reader.topics_named(config.tf_topic + "_static")
    images: dict[str, list[_Image]] = {config.rgb_topic: [], config.depth_topic: []}
    for topic, recorded_ns, message in reader.messages({*images, *moving, *static}):
        if topic in images:
            images[topic].append(_Image(topic, recorded_ns, Exposure.of(message)))
        else:
            locator.add_transforms(message, static=topic in static)

    colours, depths = images[config.rgb_topic], images[config.depth_topic]
    camera = locator.optical_frame(colours[0].exposure.frame)
    if not locator.has_base:
        _find_other_poses(reader, config, locator, camera)

    sync = NearestSync[_Image](round(config.max_pair_gap_s * NS_PER_S))
    pairs = []
    for image in sorted(colours + depths, key=lambda image: image.exposure.stamp_ns):
        pairs += sync.add(image.topic == config.depth_topic, image.exposure.stamp_ns, image)
    if not (pairs := pairs + sync.flush()):
        raise InputError(
            f"no image of {config.rgb_topic} is within {config.max_pair_gap_s} s of one of "
            f"{config.depth_topic}: raise --max-pair-gap-s, or record with one clock"
        )
    if len(pairs) < min(len(colours), len(depths)) / 2:
        _LOG.warning(
            "only %d of %d colour images have a depth image of their own: check their stamps",
            len(pairs),
            len(colours),
        )
    return pairs, locator


def _find_other_poses(reader: BagReader, config: BagConfig, locator: Locator, camera: str) -> None:
    """TF has no odom-to-base link: use what moves the camera in TF, or else the odometry."""
    tf = locator.tf
    anchors = (name for name in (config.odom_frame, config.map_frame) if tf.connects(name, camera))
    world = next(anchors, tf.root(camera))
    odometry = reader.first_messages(topics.ODOMETRY)
    camera_moves = tf.latest_ns(world, camera) is not None and world != locator.base_frame
    if camera_moves and not config.odom_topic:
        locator.odom_frame = world
        if not locator.has_base:
            locator.carry_by_hand(camera)
    elif odometry or config.odom_topic:
        topic = choose("odom_topic", config.odom_topic, list(odometry), odometry)
        for _, _, message in reader.messages([topic]):
            locator.add_odometry(message)


def _place(pairs: list[tuple[_Image, _Image]], locator: Locator) -> list[_Shot]:
    tracker, shots, corrections = DriftTracker(), [], []
    skipped: Counter[str] = Counter()
    for colour, depth in pairs:
        try:
            placement = locator.place(colour.exposure, depth.exposure)
        except (NotYet, NotKnown) as error:
            skipped[str(error)] += 1
            continue
        time_ns = colour.exposure.stamp_ns
        if jump := tracker.update(time_ns, placement.base, locator.map_from_odom(time_ns)):
            corrections.append(jump)
        shots.append((colour, depth, placement.moved(tracker.map_from_odom)))
    if skipped:
        reason = skipped.most_common(1)[0][0]
        if not shots:
            raise InputError(f"no frame of the bag has a pose, since {reason}")
        _LOG.warning("%d of %d frames have no pose, since %s", skipped.total(), len(pairs), reason)

    placed, later = [], Pose()  # `later`: all jumps but the next one, which move a frame as one
    for colour, depth, placement in reversed(shots):
        time_ns = colour.exposure.stamp_ns
        while len(corrections) > 1 and corrections[-2].stamp_ns > time_ns:
            later = later @ corrections.pop().at(time_ns)
        move = later @ corrections[-1].at(time_ns) if corrections else later
        placed.append(_Shot(colour, depth, placement.moved(move)))
    return placed[::-1]
