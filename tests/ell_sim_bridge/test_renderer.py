"""The rasteriser against a plain ray cast, and its colours against hand-worked ones."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ell_core.camera import Intrinsics
from ell_core.classes import UNLABELLED
from ell_core.pose import Pose
from ell_sim_bridge.mesh import Mesh, boxes
from ell_sim_bridge.renderer.surfaces import pack
from ell_sim_bridge.renderer.view import View

CAMERA = Intrinsics.from_hfov(32, 32, math.pi / 2)
FILLS_THE_VIEW = Mesh(
    np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]]),
    np.array([[0, 2, 1], [0, 3, 2]]),
    uv=np.array([[0, 0], [1, 0], [1, 1], [0, 1]]),
)


def look(*meshes):
    return View(pack(meshes), Pose(), CAMERA)


def cast_rays(triangles, camera, intrinsics):
    """Depth and triangle of every pixel, by solving for each ray and each triangle."""
    rays = intrinsics.unproject(np.ones(intrinsics.shape)).reshape(-1, 1, 3).astype(float)
    a, b, c = camera.inverse().apply(triangles).transpose(1, 0, 2)
    system = np.stack(np.broadcast_arrays(rays, a - b, a - c), axis=-1)
    depth, s, t = np.moveaxis(np.linalg.solve(system, a[None, ..., None])[..., 0], -1, 0)
    depth[(depth <= 0) | (s < 0) | (t < 0) | (s + t > 1)] = np.inf
    return depth.min(axis=1).reshape(intrinsics.shape), depth.argmin(axis=1).reshape(
        intrinsics.shape
    )


@pytest.mark.parametrize("seed", range(6))
def test_depth_and_labels_are_those_of_a_ray_cast(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0.2, 0.6, 3], (250, 1, 1), p=[0.6, 0.36, 0.04])
    triangles = rng.uniform(-3, 3, (250, 1, 3)) + sizes * rng.normal(size=(250, 3, 3))
    mesh = Mesh(triangles.reshape(-1, 3), np.arange(750).reshape(-1, 3), labels=np.arange(250))
    camera = Pose(
        tuple(rng.normal(size=3)), tuple(Rotation.from_rotvec(rng.normal(size=3)).as_quat())
    )
    intrinsics = Intrinsics(25, 31, 14.2, 17.9, 37, 29)

    view = View(pack([mesh]), camera, intrinsics)

    depth_m, nearest = cast_rays(triangles, camera, intrinsics)
    hit = np.isfinite(depth_m)
    assert hit.mean() > 0.3
    np.testing.assert_allclose(view.depth_m(), np.where(hit, depth_m, np.nan), rtol=1e-3)
    assert np.mean(view.face_labels() == np.where(hit, nearest, UNLABELLED)) > 0.998


@pytest.mark.parametrize("size", [31, 32])
def test_no_pixel_falls_between_triangles_whose_edges_cross_pixel_centres(size):
    cube = pack([boxes((-1, -1, -1), (1, 1, 1), (9, 9, 9))])
    for turn_deg in range(0, 360, 45):
        camera = Pose(quaternion_xyzw=tuple(Rotation.from_euler("y", turn_deg, True).as_quat()))
        view = View(cube, camera, Intrinsics.from_hfov(size, size, math.pi / 2))
        assert np.isfinite(view.depth_m()).all()


def test_colour_is_an_upright_texture_times_the_vertex_colour():
    quarters = np.array([[[200, 0, 0], [0, 200, 0]], [[0, 0, 200], [200, 200, 200]]], np.uint8)
    texture = quarters.repeat(16, axis=0).repeat(16, axis=1)
    rgb = look(replace(FILLS_THE_VIEW, texture=texture, colours=(255, 255, 51))).rgb()
    np.testing.assert_allclose(rgb, texture * [1, 1, 0.2], atol=1)


def test_vertex_colours_are_interpolated_in_space_not_on_the_screen():
    vertices_m = np.array([[-1, -4, 1], [3, -4, 3], [3, 4, 3], [-1, 4, 1]])
    view = look(Mesh(vertices_m, FILLS_THE_VIEW.faces, colours=80 * vertices_m[:, [2, 2, 2]]))
    np.testing.assert_allclose(view.rgb()[..., 0], 80 * view.depth_m(), atol=0.6)


def test_a_distant_repeating_pattern_blends_instead_of_shimmering():
    chessboard = (np.indices((6, 10, 3))[:2].sum(axis=0) % 2 * 200).astype(np.uint8)
    far = replace(FILLS_THE_VIEW, texture=chessboard, uv=FILLS_THE_VIEW.uv * 97.3 - 40)
    np.testing.assert_allclose(look(far).rgb(), 100, atol=2)


def test_each_side_of_a_sheet_shows_its_own_paint():
    front = replace(FILLS_THE_VIEW, labels=1)
    back = replace(FILLS_THE_VIEW, labels=2, faces=FILLS_THE_VIEW.faces[:, ::-1])
    assert (look(front, back).face_labels() == 1).all()
    assert (look(back, front).face_labels() == 1).all()
    assert (look(back).face_labels() == 2).all()


def test_faces_stored_in_both_windings_are_kept_once():
    faces = np.vstack([FILLS_THE_VIEW.faces, FILLS_THE_VIEW.faces[:, ::-1]])
    assert len(pack([replace(FILLS_THE_VIEW, faces=faces)]).triangles_m) == 2


def test_many_triangles_in_one_place_and_ones_without_area_are_harmless():
    heap = Mesh(np.tile([0, 0, 0.5], (300, 1)), np.arange(300).reshape(-1, 3))
    np.testing.assert_allclose(look(heap, FILLS_THE_VIEW).depth_m(), 1, rtol=1e-4)


def test_label_textures_are_never_blended():
    ids = np.array([[3, 250], [UNLABELLED, 0]], np.int16)
    labels = look(replace(FILLS_THE_VIEW, texture=ids)).texture_labels()
    np.testing.assert_array_equal(labels, ids.repeat(16, axis=0).repeat(16, axis=1))
