"""The robot bridge: decoding, frames, bags, the mapper's rate while learning, and halting."""

from __future__ import annotations

import re
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from ell_core.frame import DepthFrame
from ell_core.pose import Pose
from ell_experiments.bench.measure import Measurement, SuiteSettings, median_ms, seconds
from ell_experiments.simulated_base.bag_writer import blank, hand_held_records, write_bag
from ell_experiments.simulated_base.drivers import Hardware
from ell_robot_bridge import optics, topics
from ell_robot_bridge.bags import Bag
from ell_robot_bridge.config import BagConfig, RobotBridgeConfig
from ell_robot_bridge.guard import VIEW_SIDE, Guard
from ell_robot_bridge.locator import Placement, planar
from ell_ros.camera_info import Lens
from ell_ros.images import fill_image, read_depth_m, read_rgb
from ell_ros.isolation import isolate_from_real_robots
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.scenes import open_world
from ell_sim_bridge.world import World

VGA = Hardware().camera
LEARNING_S = 30.0


class Settings(SuiteSettings):
    """Settings of the robot benchmark."""

    part: tuple[Literal["frames", "bags", "rate", "halts"], ...] = (
        "frames",
        "bags",
        "rate",
        "halts",
    )
    """What to measure. `rate` and `halts` run every node in real time, unless `--quick`."""


def run(settings: Settings) -> Iterator[Measurement]:
    config = WorldConfig(image_width=VGA.width, image_height=VGA.height, noise=True)
    with open_world((settings.scene or ("house:3000",))[0], config) as world:
        if "frames" in settings.part:
            yield from _frames(world, 2 if settings.quick else 30)
        if "bags" in settings.part:
            yield from _bags(world, (3,) if settings.quick else (50, 500))
        if settings.quick or not {"rate", "halts"} & set(settings.part):
            return
        if not (find_spec("rclpy") and find_spec("ell_interfaces")):
            print("rate and halts need ROS: `make ros`, then tools/with_ros.sh", file=sys.stderr)
            return
        isolate_from_real_robots()
        if "rate" in settings.part:
            yield from _rate(world)
        if "halts" in settings.part:
            yield from _halts()


def _frames(world: World, count: int) -> Iterator[Measurement]:
    frame = world.reset(0)
    depth_mm = np.fmax(frame.depth_m * 1000, 0).astype(np.uint16)
    raw_rgb, raw_depth = blank(topics.IMAGE), blank(topics.IMAGE)
    fill_image(raw_rgb, frame.rgb, "bgr8")
    fill_image(raw_depth, depth_mm, "16UC1")
    jpeg = _compressed("rgb8; jpeg compressed bgr8", b"", ".jpg", frame.rgb)
    png = _compressed("16UC1; compressedDepth png", bytes(12), ".png", depth_mm)
    for name, read, message in (
        ("bgr8", read_rgb, raw_rgb),
        ("16UC1", read_depth_m, raw_depth),
        ("compressed JPEG", read_rgb, jpeg),
        ("compressedDepth PNG", read_depth_m, png),
    ):
        yield Measurement(f"decode {name}", "640x480", median_ms(read, [message] * count), "ms")

    pinhole, beside = Lens(VGA), frame.camera @ Pose((0.015, 0.0, 0.0))
    bent = Lens(VGA, (-0.1, 0.05, 0.0, 0.0, 0.0))
    for name, lens, depth_camera in (
        ("aligned", pinhole, frame.camera),
        ("undistorted and registered", bent, beside),
    ):
        placement = Placement(frame.base, frame.camera, depth_camera)
        arguments = frame.rgb, lens, frame.depth_m, lens, placement, VGA.width
        took_ms = median_ms(lambda given: optics.make_frame(*given), [arguments] * count)
        yield Measurement(f"make a frame, {name}", "640x480", took_ms, "ms")

    guard, base = Guard(RobotBridgeConfig()), planar(frame.base)
    small = optics.shrunk(pinhole, VIEW_SIDE).intrinsics
    depth_m = world.render(frame.base @ Hardware().mount, small)[1]
    view = DepthFrame(depth_m=depth_m, intrinsics=small, camera=base @ Hardware().mount, base=base)
    yield Measurement(
        "guard, take depth", "640x480", median_ms(guard.see_depth, [view] * count), "ms"
    )
    took_ms = median_ms(lambda pose: guard.hazard(pose, 0.25), [base] * count)
    yield Measurement("guard, check a step", "640x480", took_ms, "ms")


def _compressed(form: str, header: bytes, suffix: str, pixels: np.ndarray) -> Any:
    message = blank(topics.COMPRESSED_IMAGE)
    message.format, message.data = form, header + cv2.imencode(suffix, pixels)[1].tobytes()
    return message


def _bags(world: World, counts: tuple[int, ...]) -> Iterator[Measurement]:
    frames = [world.reset(seed) for seed in range(min(counts[0], 10))]
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "bag")
            write_bag(path, hand_held_records(frames[i % len(frames)] for i in range(count)))
            yield from _read_bag(path, count)


def _read_bag(path: Path, count: int) -> Iterator[Measurement]:
    case, opened = f"{count} frames of 640x480, MCAP", []
    open_s = seconds(lambda: opened.append(Bag(path, BagConfig())))
    yield Measurement("open a bag", case, open_s, "s")
    read_s = seconds(lambda: sum(1 for _ in opened[0]))
    yield Measurement("read a bag", case, 1000 * read_s / count, "ms a frame")


def _rate(world: World) -> Iterator[Measurement]:
    """Perception is given its label again as soon as it has learned it, so it never rests."""
    from ell_experiments.simulated_base.labeller import Labeller
    from ell_experiments.simulated_base.on_ros import base_on_ros
    from ell_experiments.simulated_base.stack_process import robot_stack

    world.reset(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        base_on_ros(world, Hardware(lost_share=0.0), simulated_time=False) as robot,
        robot_stack(Path(folder), agent="uniform", max_annotations=1) as stack,
    ):
        labeller = Labeller(robot)
        labeller.start_robot()
        refinements, began_s, exposures = 0, time.monotonic(), robot.base.exposures
        while (took_s := time.monotonic() - began_s) < LEARNING_S:
            robot.run(60, until=labeller.submit(predict=True).done)
            refinements += 1
        camera_hz = (robot.base.exposures - exposures) / took_s
        robot.call("stop")
        stack.wait()
        (rate_hz,) = re.findall(r"mapped ([\d.]+) frames", Path(folder, "log.txt").read_text())
    case = f"{world.name}, 640x480 at 15 Hz, {refinements} refinements back to back"
    yield Measurement("simulated camera, on the same cores", case, camera_hz, "frames a second")
    yield Measurement("mapper node", case, float(rate_hz), "frames a second")


def _halts() -> Iterator[Measurement]:
    from ell_experiments.simulated_base import halts
    from ell_experiments.simulated_base.on_ros import base_on_ros
    from ell_experiments.simulated_base.stack_process import robot_stack

    world = halts.hall_world()
    hardware = halts.hardware(VGA)
    with (
        tempfile.TemporaryDirectory() as folder,
        base_on_ros(world, hardware, simulated_time=False) as robot,
        robot_stack(Path(folder), **halts.SETTINGS) as stack,
    ):
        for cause, halt_s in halts.Halts(robot, world, stack).each():
            yield Measurement(f"halt on {cause}", "every node, 0.2 m/s", halt_s, "s")
