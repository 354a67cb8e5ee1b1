"""Collisions, storeys and the true floor, against known geometry."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ell_core.errors import ConfigError, InputError
from ell_core.grid import FREE, OCCUPIED, UNKNOWN
from ell_core.pose import Pose
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.mesh import Mesh, Scene, split_quads
from support.worlds import Box, box_scene, box_world, flat, partition, room

RADIUS_M = 0.18
PRECISION_M = 0.025
START = Pose.planar(1, 1.5, 0)


def state_at(world, x_m, y_m):
    return world.floor_truth().at(np.array([[x_m, y_m]]))[0]


def started(boxes, **settings):
    world = box_world(boxes, image_width=16, image_height=16, **settings)
    world.reset(0, START)
    return world


@pytest.mark.parametrize("seed", range(4))
def test_the_robot_fits_where_it_is_a_radius_clear_of_everything(seed):
    rng = np.random.default_rng(seed)
    lows = rng.uniform(0, 4, (6, 2))
    highs = lows + rng.uniform(0.02, 0.3, (6, 2))
    things = [Box(*zip(a, b, strict=True), (0.2, 1.0)) for a, b in zip(lows, highs, strict=True)]
    placed = Pose.planar(*rng.uniform(-9, 9, 2), rng.uniform(0, math.tau), rng.normal())
    meshes = box_scene([*room(4, 4), *things]).meshes
    scene = Scene([replace(m, vertices_m=placed.apply(m.vertices_m)) for m in meshes])
    world = BuiltinWorld.from_scene("turned", scene, WorldConfig())

    for xy_m in rng.uniform(0, 4, (400, 2)):
        gaps_m = np.linalg.norm(xy_m - np.clip(xy_m, lows, highs), axis=1)
        spare_m = min(*gaps_m, *xy_m, *(4 - xy_m)) - RADIUS_M
        if abs(spare_m) > PRECISION_M:
            assert world.fits(tuple(placed.apply(np.array([*xy_m, 0]))[:2])) == (spare_m > 0)


@pytest.mark.parametrize(
    ("z_m", "blocks"),
    [
        ((0, 0.03), False),
        ((0, 0.08), True),
        ((0.7, 0.73), True),
        ((1.3, 2), True),
        ((1.45, 2), False),
    ],
)
def test_only_what_is_within_the_height_band_blocks(z_m, blocks):
    world = started([*room(5, 3), Box((3, 3.5), (0, 3), z_m, "table")])
    assert world.travel(START, 3.2)[1] == blocks
    assert state_at(world, 3.25, 1.5) == (OCCUPIED if blocks else FREE)
    assert state_at(world, 4.5, 1.5) == (UNKNOWN if blocks else FREE)


def test_a_short_robot_drives_under_a_table():
    world = started([*room(5, 3), Box((3, 4), (0, 3), (0.3, 0.35))], obstacle_max_height_m=0.25)
    assert not world.travel(START, 3.5)[1]


def test_a_bump_stops_the_robot_near_contact_without_sliding():
    world = started(room(3, 3))
    slanted = Pose.planar(2, 1, math.radians(40))
    end, bumped = world.travel(slanted, 2)
    assert bumped
    assert 3 - RADIUS_M - 0.06 < end.xy_m[0] < 3 - RADIUS_M + PRECISION_M
    assert slanted.polar(end.xy_m)[1] == pytest.approx(0, abs=1e-9)
    assert math.dist(world.travel(end, 1)[0].xy_m, end.xy_m) < 0.01
    back, bumped = world.travel(end, -0.5)
    assert not bumped
    assert math.dist(back.xy_m, end.xy_m) == pytest.approx(0.5)


def test_a_long_move_does_not_tunnel_through_a_sheet():
    assert started([*room(5, 3), Box((2, 2.001), (0, 3))]).travel(START, 2)[1]


@pytest.mark.parametrize(("door_m", "passable"), [(0.33, False), (0.42, True), (0.56, True)])
def test_a_room_counts_as_reachable_if_its_door_can_be_passed(door_m, passable):
    world = started([*room(6, 3), *partition(3, 3, (1.5 - door_m / 2, 1.5 + door_m / 2))])
    assert world.travel(START, 4)[1] != passable
    assert (state_at(world, 5, 1.5) == FREE) == passable


def test_the_truth_of_an_empty_room_is_its_floor_and_its_walls():
    world = started([replace(b, x_m=(b.x_m[0] + 0.02, b.x_m[1] + 0.02)) for b in room(4, 3)])
    truth = world.floor_truth()
    assert 0.93 * 12 < truth.free_m2 < 12
    x_m, y_m = truth.centre_xy_m(np.argwhere(truth.cells == OCCUPIED)).T
    assert not ((x_m > 0.03) & (x_m < 4.01) & (y_m > 0) & (y_m < 3)).any()
    assert state_at(world, 4.03, 1.5) == state_at(world, 2, 3.02) == OCCUPIED


def test_stairs_going_down_are_not_floor():
    steps = [Box((4, 4.25 + i / 4), (0, 3), (-3, -0.17 * (i + 1)), "stairs") for i in range(7)]
    world = started([Box((0, 4), (0, 3), (-0.1, 0), "floor"), *room(6, 3)[1:], *steps])
    end, bumped = world.travel(START, 4)
    assert bumped
    assert end.xy_m[0] < 4 - RADIUS_M + PRECISION_M
    assert state_at(world, 4.1, 1.5) == state_at(world, 4.6, 1.5) == OCCUPIED


def test_a_scanned_floor_with_a_slope_bumps_and_holes_is_all_floor():
    rng = np.random.default_rng(0)
    y_m, x_m = np.mgrid[0:3.01:0.06, 0:8.05:0.06]
    z_m = 0.025 * x_m + rng.normal(0, 0.004, x_m.shape)
    corner = np.arange(x_m.size).reshape(x_m.shape)[:-1, :-1].ravel()
    quads = corner[rng.random(len(corner)) > 0.01, None] + [0, 1, x_m.shape[1] + 1, x_m.shape[1]]
    floor = Mesh(np.dstack([x_m, y_m, z_m]).reshape(-1, 3), split_quads(quads))
    walls = box_scene([*room(8, 3)[1:], Box((7, 7.5), (2, 2.5), (0, 0.28))]).meshes
    world = BuiltinWorld.from_scene("scan", Scene([floor, *walls]), WorldConfig())

    end, bumped = world.travel(START, 6.5)
    assert not bumped
    assert end.position_m[2] == pytest.approx(0.025 * 7.5, abs=0.01)
    assert world.floor_truth().free_m2 > 0.92 * 24
    assert state_at(world, 7.25, 2.25) == OCCUPIED


def test_an_episode_and_its_views_keep_to_one_storey():
    building = [*room(5, 4), *room(4, 4, z_m=2.8)]
    world = box_world(building, image_width=16, image_height=16)
    floors_m = set()
    for seed in range(8):
        floor_z_m = world.reset(seed).floor_z_m
        floors_m.add(round(floor_z_m, 3))
        assert {view.frame.floor_z_m for view in world.reference_views(4)} == {floor_z_m}
        assert world.floor_truth().free_m2 == pytest.approx(15 if floor_z_m else 19, abs=0.3)
    assert floors_m == {0, 2.8}
    assert box_world(building, storey=1).reset(0).floor_z_m == pytest.approx(2.8)
    with pytest.raises(ConfigError, match="has 2: choose from 0 to 1"):
        box_world(building, storey=2)


def test_ceilings_beds_and_the_ground_outside_are_no_place_to_start():
    ground = Box((-9, 14), (-9, 12), (-0.2, 0), "floor")
    for building in (flat(), [ground, *flat()[2:]]):
        world = box_world(building, image_width=16, image_height=16)
        assert len(world.storeys) == 1
        for seed in range(10):
            x_m, y_m, z_m = world.reset(seed).base.position_m
            assert (0 < x_m < 7, 0 < y_m < 4, z_m) == (True, True, 0)
        assert 20 < world.floor_truth().free_m2 < 28


def test_a_platform_without_walls_ends_at_its_edge():
    world = started([Box((0, 3), (0, 3), (-0.1, 0), "floor")])
    assert world.travel(START, 50)[0].xy_m[0] == pytest.approx(3 - RADIUS_M, abs=0.06)
    assert not world.fits((-1e6, 1e6))


@pytest.mark.parametrize("cell_m", [0.02, 0.1])
def test_the_truth_has_the_maps_cells(cell_m):
    truth = started(room(4, 3), cell_m=cell_m).floor_truth()
    assert truth.cell_m == cell_m
    assert 10.5 < truth.free_m2 <= 12


def test_scenes_in_the_wrong_units_are_refused():
    with pytest.raises(InputError, match=r"past the limit.*metres"):
        box_world(room(700, 400))
    with pytest.raises(InputError, match=r"no floor.*metres"):
        box_world(room(0.07, 0.04))
