"""Episodes in the built-in world: frames, views, noise and a building that changes."""

import math

import numpy as np
import pytest

from ell_core.actions import Action
from ell_core.classes import MPCAT40
from ell_core.errors import ConfigError, InputError
from ell_core.pose import Pose, wrap_angle
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.mesh import Scene
from ell_sim_bridge.noise import Noise
from support.worlds import Box, box_scene, box_world, flat, room

SMALL = WorldConfig(image_width=48, image_height=32)


def test_every_pixel_lies_on_a_box_of_its_class():
    world = box_world(flat(), SMALL)
    for view in world.random_views(10, seed=0):
        points_m = view.frame.points_map_m()
        explained = np.zeros(view.labels.shape, bool)
        for box in flat():
            low_m, high_m = np.transpose([box.x_m, box.y_m, box.z_m])
            on_it = ((points_m > low_m - 1e-3) & (points_m < high_m + 1e-3)).all(axis=-1)
            explained |= on_it & (view.labels == MPCAT40.id_of(box.name))
        assert explained.all()


def test_moves_have_the_configured_size():
    world = box_world(room(4, 4), SMALL, step_m=0.4, turn_deg=30, camera_height_m=0.6)
    world.reset(0, Pose.planar(1, 1, 0))
    for action in (Action.LEFT, Action.LEFT, Action.RIGHT, Action.FORWARD):
        frame, result = world.step(action)
    assert not result.bumped
    assert frame.base.yaw_rad == pytest.approx(math.pi / 6)
    assert frame.camera.position_m == pytest.approx((1 + 0.4 * math.cos(math.pi / 6), 1.2, 0.6))


@pytest.mark.parametrize("noise", [False, True])
def test_a_seed_repeats_an_episode_whatever_is_asked_in_between(noise):
    world = box_world(flat(), SMALL, noise=noise)
    world.reset(3)
    plain = world.step(Action.FORWARD)[0]
    first = world.reset(3)
    world.truth(), world.reference_views(2), world.floor_truth()
    again = world.step(Action.ANNOTATE)[0]
    assert again.rgb is first.rgb and again.base == first.base and again.stamp_ns > first.stamp_ns
    moved = world.step(Action.FORWARD)[0]
    assert moved.base == plain.base
    np.testing.assert_array_equal(moved.depth_m, plain.depth_m)
    assert world.reset(4).base != first.base


def test_reference_views_are_fixed_spread_out_and_never_trained_on():
    world = box_world(flat(), SMALL, noise=True)
    world.reset(0)
    poses = [view.frame.base for view in world.reference_views()]
    world.reset(1)
    assert [view.frame.base for view in world.reference_views()] == poses
    assert len(poses) == 32
    assert 6 <= sum(pose.xy_m[0] > 4 for pose in poses) <= 20
    others = {view.frame.base for seed in range(4) for view in world.random_views(8, seed)}
    assert not others & set(poses)


def test_scenes_without_labels_say_so():
    meshes = box_scene(room(3, 3)).meshes
    world = BuiltinWorld.from_scene("bare", Scene(meshes), SMALL)
    world.reset(0)
    assert world.truth() is None
    with pytest.raises(InputError, match=r"bare has no labels.*--learner none"):
        world.reference_views()
    elsewhere = box_scene([Box((0, 1), (0, 1), (900, 901))]).meshes
    world = BuiltinWorld.from_scene("odd", Scene(meshes, MPCAT40, elsewhere), SMALL)
    with pytest.raises(InputError, match="no label of odd can be seen"):
        world.reference_views()


def test_an_obstacle_can_be_taken_away_during_an_episode():
    world = box_world([*room(4, 2), Box((1.3, 2), (0, 2), (0, 2), "cabinet")], SMALL)
    world.reset(0, Pose.planar(1, 1, 0))
    frame, result = world.step(Action.FORWARD)
    assert result.bumped and frame.depth_m.max() < 0.3
    world.rebuild(box_scene(room(4, 2)))
    frame, result = world.step(Action.FORWARD)
    assert not result.bumped and frame.depth_m.max() > 2.5


def test_a_start_inside_a_wall_is_refused():
    with pytest.raises(ConfigError, match="does not fit"):
        box_world(room(3, 3), SMALL).reset(0, Pose.planar(0.05, 1, 0))


def test_noise_misreports_the_pose_but_never_moves_the_robot_into_a_wall():
    world = box_world(flat(), SMALL, noise=True)
    world.reset(0)
    errors = []
    for move in np.random.default_rng(0).choice(3, 600, p=[0.6, 0.3, 0.1]):
        believed = world.step(Action(move))[0].base
        assert world.fits(world.base.xy_m)
        turn_rad = wrap_angle(believed.yaw_rad - world.base.yaw_rad)
        errors.append([*np.subtract(believed.xy_m, world.base.xy_m), math.degrees(turn_rad)])
    np.testing.assert_allclose(np.std(errors, axis=0), [0.015, 0.015, 0.5], rtol=0.35)


def test_motion_errors_are_in_proportion():
    noise = Noise(np.random.default_rng(0))
    distances_m, veers_rad = np.transpose([noise.motion(0.25, 0) for _ in range(500)])
    assert (distances_m.mean(), distances_m.std()) == pytest.approx((0.25, 0.01), abs=0.002)
    assert math.degrees(veers_rad.std()) == pytest.approx(0.5, rel=0.15)
    assert noise.motion(0, 1)[0] == 0


def test_depth_errors_grow_with_the_square_of_range_and_edges_have_holes():
    true_m = np.repeat(np.float32([0.1, 1, 4, 12]), 64)[None].repeat(256, axis=0)
    depth_m = Noise(np.random.default_rng(0)).depth(true_m)
    near, one, four, far = np.split(depth_m, 4, axis=1)
    assert depth_m.dtype == np.float32
    assert np.isnan(near).all() and np.isnan(far).all()
    assert (np.nanstd(one), np.nanstd(four)) == pytest.approx((0.0038, 0.061), rel=0.15)
    assert np.isnan(one[:, :-1]).mean() < 0.03 and np.isnan(one[:, -1]).mean() > 0.3
