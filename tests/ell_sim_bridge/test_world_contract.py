"""What every backend has to do, checked on each against hand-worked answers."""

import math

import numpy as np
import pytest
import trimesh

from ell_core.actions import Action, Outcome
from ell_core.classes import MPCAT40, UNLABELLED
from ell_core.grid import FREE, OCCUPIED
from ell_core.pose import Pose
from ell_sim_bridge.houses.splits import GENERATOR_VERSION
from ell_sim_bridge.scenes import open_world
from support import scene_files
from support.habitat import needs_habitat, small_config
from support.worlds import Box, flat, room

FLOOR_M = 0.4
FACING_PARTITION = Pose.planar(3.0, 3.0, 0.0)
"""In `flat()`: 1 m from the partition, with the outer wall 1 m to the left."""
FACING_SOFA = Pose.planar(1.0, 2.2, math.pi / 2)


@pytest.fixture(scope="module", params=["builtin", pytest.param("habitat", marks=needs_habitat)])
def config(request, tmp_path_factory):
    return small_config(request.param, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def world(config, tmp_path_factory):
    raised = [Box(b.x_m, b.y_m, tuple(np.add(b.z_m, FLOOR_M)), b.name) for b in flat()]
    folder = scene_files.write_mp3d(tmp_path_factory.mktemp("scenes") / "flat", raised)
    with open_world(str(folder), config) as opened:
        yield opened


def names_down_the_middle(world):
    labels = world.truth().labels[:, world.intrinsics.width // 2]
    return list(dict.fromkeys(world.classes[label] for label in labels.tolist()))


def test_a_frame_has_the_agreed_types(world, config):
    frame = world.reset(0)
    assert (frame.rgb.shape, frame.rgb.dtype) == ((48, 64, 3), np.uint8)
    assert (frame.depth_m.shape, frame.depth_m.dtype) == ((48, 64), np.float32)
    assert world.truth().labels.dtype == np.int16
    assert frame.intrinsics.fx == frame.intrinsics.fy == pytest.approx(32)
    assert (world.name, world.source["sim"]) == ("flat", config.sim)


def test_depth_is_along_the_axis_and_points_are_in_the_files_z_up_frame(world):
    frame = world.reset(0, FACING_PARTITION)
    assert frame.camera.position_m == pytest.approx((3, 3, FLOOR_M + 1.25), abs=0.002)
    assert frame.depth_m[:, 4:44] == pytest.approx(1.0, abs=0.002)
    assert frame.depth_m[24, 56] > 2  # the doorway is on the right

    points_m = world.reset(0, Pose.planar(3.5, 2.2, 2.9)).points_map_m()
    heights_m, labels = points_m[..., 2], world.truth().labels
    assert heights_m[labels == MPCAT40.id_of("floor")] == pytest.approx(FLOOR_M, abs=0.003)
    assert heights_m[labels == MPCAT40.id_of("ceiling")] == pytest.approx(FLOOR_M + 2.5, abs=0.003)


def test_labels_are_classes_and_line_up_with_colour(world):
    frame = world.reset(0, FACING_SOFA)
    assert names_down_the_middle(world) == ["ceiling", "wall", "sofa"]
    same = np.abs(frame.rgb.astype(int) - MPCAT40.palette()[world.truth().labels]).max(axis=-1) < 3
    assert same.mean() > 0.995


def test_moves_are_exact(world):
    world.reset(0, Pose.planar(2.8, 2.0, 0.0))
    frame, result = world.step(Action.FORWARD)
    assert result.outcome is Outcome.DONE
    assert frame.base.xy_m == pytest.approx((3.05, 2.0))
    assert world.step(Action.LEFT)[0].base.yaw_rad == pytest.approx(math.radians(15))
    assert world.step(Action.RIGHT)[0].base.yaw_rad == pytest.approx(0)
    assert not any(world.step(Action.FORWARD)[1].bumped for _ in range(8))  # through the door


def test_a_wall_stops_the_robot_without_sliding_and_lets_it_go_again(world):
    world.reset(0, Pose.planar(3.0, 2.8, 0.3))
    bumps = [world.step(Action.FORWARD)[1].bumped for _ in range(6)]
    assert bumps == [False] * 3 + [True] * 3
    x_m, y_m = world.base.xy_m
    assert 4 - 0.18 - 0.06 < x_m < 4 - 0.18
    assert (y_m - 2.8) / (x_m - 3.0) == pytest.approx(math.tan(0.3))
    for _ in range(12):
        world.step(Action.LEFT)
    assert not world.step(Action.FORWARD)[1].bumped


def test_a_table_top_above_free_floor_stops_the_robot(world):
    world.reset(0, Pose.planar(2.5, 1.3, math.pi))
    assert world.step(Action.FORWARD)[1].bumped


def test_annotate_gives_the_same_view_with_a_new_stamp(world):
    before = world.reset(3)
    after, result = world.step(Action.ANNOTATE)
    assert after.stamp_ns > before.stamp_ns and not result.bumped
    assert after.camera == before.camera and np.array_equal(after.rgb, before.rgb)


def test_a_seed_repeats_its_episode_and_reference_views_ignore_it(world):
    def episode(seed):
        world.reset(seed)
        frames = [world.step(action)[0] for action in [Action.FORWARD, Action.LEFT] * 3]
        walk = [(frame.base, frame.rgb.tobytes(), frame.depth_m.tobytes()) for frame in frames]
        return walk, [(view.frame.base, view.labels.tobytes()) for view in world.reference_views(3)]

    first, again, other = episode(1), episode(1), episode(2)
    assert first == again
    assert first[0] != other[0] and first[1] == other[1]


def test_the_floor_truth_is_in_the_same_frame(world):
    world.reset(0)
    states = world.floor_truth().at(np.array([[3.0, 2.0], [5.0, 2.0], [1.0, 3.5]]))
    assert states.tolist() == [FREE, FREE, OCCUPIED]


def write_hm3d(folder, boxes):
    """HM3D's label meshes have vertex colours beside their textures, and Habitat needs them."""
    path = scene_files.write_hm3d(folder, boxes) / "Abc.semantic.glb"
    mesh = trimesh.load_mesh(path, process=False)
    mesh.visual.vertex_attributes["color"] = np.full((len(mesh.vertices), 4), 255, np.uint8)
    mesh.export(path)
    return folder


@pytest.mark.parametrize("write", [scene_files.write_replica, write_hm3d])
def test_other_data_sets_give_their_own_classes(config, tmp_path, write):
    with open_world(str(write(tmp_path / "a scan [1]", flat())), config) as world:
        frame = world.reset(0, FACING_SOFA)
        assert names_down_the_middle(world) == ["ceiling", "wall", "sofa"]
        assert frame.depth_m[20, 32] == pytest.approx(1.8, abs=0.003)
        assert frame.rgb[47, 32] == pytest.approx(MPCAT40.palette()[MPCAT40.id_of("sofa")], abs=2)


@pytest.mark.parametrize("y_up", [False, True])
def test_a_plain_glb_stands_upright_and_has_no_labels(config, tmp_path, y_up):
    with open_world(str(scene_files.write_glb(tmp_path / "a.glb", flat(), y_up)), config) as world:
        frame = world.reset(0, FACING_PARTITION)
        assert frame.depth_m[24, 32] == pytest.approx(1.0, abs=0.002) and frame.depth_m[24, 56] > 2
        assert frame.rgb[24, 32] == pytest.approx(MPCAT40.palette()[MPCAT40.id_of("wall")], abs=2)
        assert world.classes is None and world.truth() is None


def test_a_hole_has_no_depth_and_no_label_although_object_0_has_one(config, tmp_path):
    floor, ceiling, *walls = room(5, 4)
    folder = scene_files.write_mp3d(tmp_path / "holed", [floor, *walls])
    scene_files.write_glb(folder / "holed.glb", [floor, Box((0, 5), (2, 4), ceiling.z_m), *walls])
    with open_world(str(folder), config.replace(storey=0)) as world:
        depth_m = world.reset(0, Pose.planar(0.5, 2.0, 0.0)).depth_m
        labels = world.truth().labels
        assert np.isnan(depth_m[0, 40]) and np.isfinite(depth_m[0, 24])
        assert labels[0, 40] == labels[0, 24] == UNLABELLED
        assert labels[-1, 32] == MPCAT40.id_of("floor")


def test_an_episode_keeps_to_its_storey(config, tmp_path):
    folder = scene_files.write_mp3d(tmp_path / "tall", [*room(4, 4), *room(4, 4, z_m=2.7)])
    with open_world(str(folder), config.replace(storey=1)) as world:
        world.reset(0, Pose.planar(1, 2, 0, 2.7))
        frame, result = world.step(Action.FORWARD)
        assert not result.bumped
        for seen in (frame, *(view.frame for view in world.reference_views(3))):
            assert seen.floor_z_m == pytest.approx(2.7, abs=0.01)
            assert np.nanmin(seen.points_map_m()[..., 2]) > 2.69


def test_a_generated_house_is_the_same_on_every_backend(config):
    with (
        open_world("house:3", config) as world,
        open_world("house:3", config.replace(sim="builtin")) as builtin,
    ):
        assert world.source["generator_version"] == GENERATOR_VERSION
        for own, other in zip(world.reference_views(4), builtin.reference_views(4), strict=True):
            assert (own.labels == other.labels).mean() > 0.98
            assert (np.abs(own.frame.depth_m - other.frame.depth_m) < 0.005).mean() > 0.98
            assert np.abs(own.frame.rgb.astype(int) - other.frame.rgb).mean() < 4
