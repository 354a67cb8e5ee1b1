import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ell_core.camera import Intrinsics
from ell_core.frame import Frame
from ell_core.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.pose import Pose, base_below, level_camera, wrap_angle

SEEDS = range(20)


def random_pose(rng):
    quaternion = Rotation.from_rotvec(rng.normal(size=3)).as_quat()
    return Pose(tuple(rng.uniform(-9, 9, 3)), tuple(quaternion))


@pytest.mark.parametrize("seed", SEEDS)
def test_poses_compose_and_invert_like_the_maps_they_are(seed):
    rng = np.random.default_rng(seed)
    a, b, points = random_pose(rng), random_pose(rng), rng.normal(size=(5, 3))
    np.testing.assert_allclose((a @ b).apply(points), a.apply(b.apply(points)), atol=1e-9)
    np.testing.assert_allclose(a.inverse().apply(a.apply(points)), points, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_level_camera_looks_along_the_heading_with_down_as_y(seed):
    x, y, yaw = np.random.default_rng(seed).uniform(-7, 7, 3)
    base = Pose.planar(x, y, yaw, 0.2)
    camera = level_camera(base, 1.25)
    ahead_on_floor = camera.apply(np.array([0.0, 1.25, 2.0]))
    np.testing.assert_allclose(ahead_on_floor, (x + 2 * math.cos(yaw), y + 2 * math.sin(yaw), 0.2))
    assert base.yaw_rad == pytest.approx(wrap_angle(yaw))
    np.testing.assert_allclose(base_below(camera, 0.2).matrix, base.matrix, atol=1e-9)


def test_bearings_are_positive_to_the_left():
    assert Pose.planar(1, 1, math.pi / 2).polar((0, 2)) == pytest.approx((2**0.5, math.pi / 4))


@pytest.mark.parametrize("seed", SEEDS)
def test_projection_undoes_unprojection_and_survives_resizing(seed):
    rng = np.random.default_rng(seed)
    camera = Intrinsics(*rng.uniform(20, 90, 2), *rng.uniform(4, 9, 2), 17, 11)
    points = camera.unproject(rng.uniform(0.3, 8, camera.shape))
    rows, columns = np.indices(camera.shape)
    np.testing.assert_allclose(camera.project(points), (columns, rows), atol=1e-4)
    tripled = camera.resized(51, 33)
    np.testing.assert_allclose(tripled.project(points), (3 * columns + 1, 3 * rows + 1), atol=1e-3)
    assert tripled.hfov_rad == pytest.approx(camera.hfov_rad)


def test_resizing_a_frame_never_blends_depths():
    frame = Frame.from_photo(np.zeros((8, 8, 3), np.uint8))
    frame.depth_m[:, :3], frame.depth_m[:, 3:] = 1, 5
    assert set(np.unique(frame.resized(5, 3).depth_m)) == {1, 5}


@pytest.mark.parametrize("seed", SEEDS)
def test_cropping_a_grid_keeps_every_known_point(seed):
    rng = np.random.default_rng(seed)
    cells = np.pad(
        rng.choice([FREE, OCCUPIED], (4, 7)), rng.integers(0, 6, (2, 2)), constant_values=UNKNOWN
    )
    grid = OccupancyGrid(cells.astype(np.int8), tuple(rng.uniform(-1, 0, 2)), 0.1)
    points = rng.uniform(-1.5, 2, (300, 2))
    assert grid.cropped().cells.shape == (4, 7)
    assert (grid.cropped(seed % 3).at(points) == grid.at(points)).all()
    assert np.abs(grid.centre_xy_m(grid.cell_rc(points)) - points).max() <= 0.05
