"""Imperfect cameras give the frame that a perfect one would."""

import math

import cv2
import numpy as np
import pytest

from ell_core.camera import Intrinsics
from ell_core.errors import InputError
from ell_core.pose import Pose
from ell_experiments.simulated_base.drivers import Hardware
from ell_robot_bridge import optics
from ell_robot_bridge.locator import Placement
from ell_ros.camera_info import Lens
from support.worlds import box_world, flat

PINHOLE = Intrinsics(150.0, 155.0, 97.0, 78.0, 200, 150)
BASE = Pose.planar(3.3, 2.4, 3.3)
CAMERA = BASE @ Hardware().mount
ALIGNED = Placement(BASE, CAMERA, CAMERA)


@pytest.fixture(scope="module")
def world():
    return box_world(flat())


def agreement(world, frame):
    """The shares of pixels whose colour and depth match a render from the frame's own camera."""
    rgb, depth_m = world.render(frame.camera, frame.intrinsics)
    same_colour = np.abs(frame.rgb.astype(int) - rgb).max(axis=-1) < 12
    return same_colour.mean(), (np.abs(frame.depth_m - depth_m) < 0.02 * depth_m).mean()


@pytest.mark.parametrize(
    "lens",
    [Lens(PINHOLE, (-0.25, 0.08, 0.002, -0.001, 0.0)), Lens(PINHOLE, (0.02, 0, 0, 0), True)],
    ids=["plumb_bob", "fisheye"],
)
def test_distortion_is_removed(world, lens):
    wide = Intrinsics.from_hfov(900, 800, 2.0)
    pixels = np.stack(np.meshgrid(np.arange(200.0), np.arange(150.0)), axis=-1).reshape(-1, 1, 2)
    model = cv2.fisheye if lens.fisheye else cv2
    sources = model.undistortPoints(
        pixels, PINHOLE.matrix, np.array(lens.distortion), P=wide.matrix
    )
    sources = sources.reshape(150, 200, 2).astype(np.float32)
    rgb, depth_m = (
        cv2.remap(image, sources, None, cv2.INTER_NEAREST) for image in world.render(CAMERA, wide)
    )
    assert min(agreement(world, optics.make_frame(rgb, lens, depth_m, lens, ALIGNED, 640))) > 0.96
    naive = optics.make_frame(rgb, Lens(PINHOLE), depth_m, Lens(PINHOLE), ALIGNED, 640)
    assert agreement(world, naive)[1] < 0.8


@pytest.mark.parametrize("size", [(106, 80), (424, 320)])
def test_depth_of_another_camera_size_and_moment_is_carried_into_the_colour_image(world, size):
    depth_camera = BASE @ Pose.planar(0.02, 0.05, 0.04) @ Hardware().mount
    depth_lens = Lens(Intrinsics.from_hfov(*size, math.radians(87)))
    rgb, _ = world.render(CAMERA, PINHOLE)
    _, depth_m = world.render(depth_camera, depth_lens.intrinsics)
    placement = Placement(BASE, CAMERA, depth_camera)
    frame = optics.make_frame(rgb, Lens(PINHOLE), depth_m, depth_lens, placement, 640)
    assert agreement(world, frame)[1] > 0.94
    assert np.isnan(frame.depth_m).mean() < 0.02


def test_aligned_depth_is_untouched_and_large_frames_shrink(world):
    rgb, depth_m = world.render(CAMERA, PINHOLE)
    lens = Lens(PINHOLE)
    np.testing.assert_array_equal(
        optics.make_frame(rgb, lens, depth_m, lens, ALIGNED, 640).depth_m, depth_m
    )
    small = optics.make_frame(rgb, lens, depth_m, lens, ALIGNED, 100)
    assert small.intrinsics.shape == (75, 100)
    assert min(agreement(world, small)) > 0.9
    with pytest.raises(InputError, match="150x150 image has camera info for 200x150"):
        optics.make_frame(rgb[:, :150], lens, depth_m, lens, ALIGNED, 640)


@pytest.mark.parametrize("quarters", range(4))
def test_a_rolled_camera_gives_an_upright_frame(world, quarters):
    camera = CAMERA @ Pose.planar(0, 0, quarters * math.pi / 2 + 0.1)
    rgb, depth_m = world.render(camera, PINHOLE)
    lens, placement = Lens(PINHOLE), Placement(BASE, camera, camera)
    frame = optics.make_frame(rgb, lens, depth_m, lens, placement, 640)
    upright = optics.turned(frame, optics.turns_to_upright(camera))
    assert upright.camera.matrix[2, 1] < -0.8
    assert min(agreement(world, upright)) > 0.99


@pytest.mark.parametrize(("median_m", "fix"), [(0.002, "1000.0"), (2000, "0.001"), (25, "0.1")])
def test_implausible_units_name_the_scale(median_m, fix):
    with pytest.raises(InputError, match=f"depth_scale, probably to {fix}$"):
        optics.check_depth_units(np.array([median_m, np.nan]))
