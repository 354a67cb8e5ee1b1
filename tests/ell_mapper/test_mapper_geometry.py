"""The mapper against rooms whose measurements are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ell_core.actions import Action, ActionResult, Outcome
from ell_core.camera import Intrinsics
from ell_core.errors import InputError
from ell_core.frame import DepthFrame
from ell_core.grid import FREE, OCCUPIED, UNKNOWN
from ell_core.pose import BODY_FROM_OPTICAL, Pose
from ell_mapper.config import MapperConfig
from ell_mapper.mapper import Mapper
from ell_sim_bridge.noise import Noise
from support.exploring import states_in
from support.worlds import Box, box_world, room

LENS = Intrinsics.from_hfov(192, 192, math.pi / 2)
CRATE = Box((2.52, 2.98), (1.72, 2.28), (0, 0.4), "cabinet")
BUMP = ActionResult(Action.FORWARD, Outcome.BUMPED)
both_mappers = pytest.mark.parametrize("rule", ["evidence", "paper"])


def view(solids, x_m=0.5, y_m=2.0, yaw_deg=0, pitch_deg=0, roll_deg=0, lens=LENS, z_m=0.0):
    turn = Rotation.from_euler("ZYX", [yaw_deg, pitch_deg, roll_deg], degrees=True)
    camera = Pose((x_m, y_m, z_m + 1.25), tuple(turn.as_quat())) @ BODY_FROM_OPTICAL
    _, depth_m = box_world(solids).render(camera, lens)
    base = Pose.planar(x_m, y_m, math.radians(yaw_deg), z_m)
    return DepthFrame(depth_m=depth_m, intrinsics=lens, camera=camera, base=base)


def mapped(*frames, rule="evidence", **settings):
    mapper = Mapper(MapperConfig(mapper=rule, **settings))
    for frame in frames:
        mapper.update(frame, None)
    return mapper


def states(mapper, x_m, y_m):
    return states_in(mapper.state.grid, x_m, y_m)


@both_mappers
@pytest.mark.parametrize(("pitch_deg", "roll_deg"), [(0, 0), (30, 0), (15, -25), (20, 90)])
def test_floor_wall_crate_and_shadow_lie_where_they_are(rule, pitch_deg, roll_deg):
    frame = view([*room(4.52, 4), CRATE], pitch_deg=pitch_deg, roll_deg=roll_deg)
    mapper = mapped(frame, rule=rule)
    assert states(mapper, (1.9, 2.4), (1.6, 2.4)) == {FREE}
    assert states(mapper, (2.51, 2.54), (1.76, 2.24)) == {OCCUPIED}
    assert FREE not in states(mapper, (2.51, 2.94), (1.76, 2.24))
    assert states(mapper, (3.05, 3.9), (1.8, 2.2)) == {UNKNOWN}
    assert states(mapper, (4.51, 4.54), (1, 3)) == {OCCUPIED}
    assert states(mapper, (4.56, 5), (0, 4)) == {UNKNOWN}


@both_mappers
def test_heights_count_from_the_floor_and_only_the_robots_band_blocks(rule):
    z_m = -1.5
    rug = Box((2, 2.5), (1, 3), (z_m, z_m + 0.02), "floor")
    lamp = Box((2, 2.5), (1, 3), (z_m + 1.5, z_m + 1.7), "lighting")
    sill = Box((2.82, 2.9), (1, 3), (z_m, z_m + 0.2), "stool")
    mapper = mapped(view([*room(5, 4, z_m), rug, lamp, sill], z_m=z_m), rule=rule)
    assert states(mapper, (2.05, 2.45), (1.5, 2.5)) == {FREE}
    assert states(mapper, (2.81, 2.84), (1.5, 2.5)) == {OCCUPIED}


def test_the_papers_mapper_goes_by_the_majority():
    empty, full = view(room(5, 4)), view([*room(5, 4), replace(CRATE, z_m=(0, 0.1))])
    top = (2.6, 2.9), (1.8, 2.2)
    assert states(mapped(empty, *[full] * 4, rule="paper"), *top) == {OCCUPIED}
    assert states(mapped(*[empty] * 4, full, rule="paper"), *top) == {FREE}


def test_distant_floor_and_table_tops_have_no_stripes():
    table = Box((3.2, 4.4), (2.5, 3.5), (0.57, 0.6), "table")
    mapper = mapped(view([*room(8, 4), table]))
    assert states(mapper, (2, 5.2), (1, 2)) == {FREE}
    assert FREE not in states(mapper, (3.25, 4.2), (2.6, 3.4))


@both_mappers
def test_nothing_is_mapped_beyond_the_range(rule):
    mapper = mapped(view(room(4, 4)), rule=rule, map_range_m=3)
    assert states(mapper, (3.56, 4.2), (0, 4)) == {UNKNOWN}


def test_what_stood_for_long_goes_after_three_looks_even_with_nothing_in_range_behind_it():
    person = replace(CRATE, z_m=(0, 1.8))
    empty = view(room(12, 4))
    empty.depth_m[empty.depth_m > 6] = np.nan
    mapper = mapped(*[view([*room(12, 4), person])] * 50, *[empty] * 3)
    assert states(mapper, (2.4, 3.1), (1.6, 2.4)) == {FREE}


def test_a_wall_that_a_pose_error_has_moved_is_not_mapped_free():
    true = view(room(4.02, 4))
    off = replace(true, camera=Pose.planar(0.06, 0, 0) @ true.camera)
    assert states(mapped(true), (4.01, 4.04), (1.8, 2.2)) == {OCCUPIED}
    assert FREE not in states(mapped(*[true] * 8, *[off] * 4), (4.01, 4.04), (1.8, 2.2))


def test_missing_depth_and_floor_seen_beneath_do_not_remove_a_table():
    near = view([*room(6, 4), Box((2.52, 3.5), (1.5, 2.5), (0.7, 0.75), "table")])
    patchy = replace(near, depth_m=near.depth_m.copy())
    patchy.depth_m[near.points_map_m()[..., 2] > 0.5] = np.nan
    mapper = mapped(near, *[patchy] * 10)
    assert states(mapper, (2.55, 3.2), (1.6, 2.4)) == {OCCUPIED}


def test_a_drop_is_an_obstacle():
    _, *shell = room(6, 4)
    floors = [Box((0, 2.5), (0, 4), (-1, 0), "floor"), Box((2.5, 6), (0, 4), (-1, -0.18), "stairs")]
    mapper = mapped(view([*shell, *floors], pitch_deg=20))
    assert states(mapper, (1.5, 2.45), (1.6, 2.4)) == {FREE}
    assert states(mapper, (2.56, 4), (1.6, 2.4)) == {OCCUPIED}


def test_a_noisy_camera_that_stands_still_does_not_fill_the_room():
    rng, lens = np.random.default_rng(0), Intrinsics.from_hfov(640, 480, math.radians(87))
    frame, noise, mapper = view(room(4, 4), pitch_deg=20, lens=lens), Noise(rng), mapped()
    for _ in range(60):
        depth_m = noise.depth(frame.depth_m)
        depth_m[np.kron(rng.random((30, 40)) < 0.35, np.ones((16, 16), bool))] = np.nan
        mapper.update(replace(frame, depth_m=depth_m), None)
    assert states(mapper, (1.8, 3.8), (1.2, 2.8)) == {FREE}
    assert FREE not in states(mapper, (4.01, 4.5), (1, 3))
    assert OCCUPIED in states(mapper, (3.95, 4.05), (1.9, 2.1))


@both_mappers
@pytest.mark.parametrize("value", [np.nan, 0, -1, np.inf, -np.inf, 1e30])
def test_depth_that_means_no_reading_maps_nothing(rule, value):
    frame = view(room(4, 4))
    mapper = mapped(replace(frame, depth_m=np.full_like(frame.depth_m, value)), rule=rule)
    assert states(mapper, (0.8, 6), (0, 4)) == {UNKNOWN}


def test_a_bump_on_unseen_floor_is_kept_until_floor_is_seen_there():
    mapper, ahead = mapped(), ((2.2, 2.24), (1.95, 2.05))
    mapper.update(view(room(5, 4), x_m=2), BUMP)
    assert states(mapper, *ahead) == {OCCUPIED}
    mapper.update(view(room(5, 4)), None)
    assert states(mapper, *ahead) == {FREE}


def test_a_bump_on_floor_that_looked_free_is_not_argued_away_by_the_camera():
    mapper = mapped(view(room(5, 4)))
    mapper.update(view(room(5, 4), x_m=2), BUMP)
    for _ in range(5):
        mapper.update(view(room(5, 4)), None)
    assert states(mapper, (2.2, 2.24), (1.95, 2.05)) == {OCCUPIED}


def test_a_laser_adds_obstacles_and_clears_only_its_own():
    mapper = mapped(view([*room(5, 4), replace(CRATE, z_m=(0.7, 0.75))]))
    mapper.add_obstacles([(2.02, 2.02), (np.nan, 0), (np.inf, 2), (40, 2)])
    assert states(mapper, (2.01, 2.04), (2.01, 2.04)) == {OCCUPIED}
    for _ in range(3):
        mapper.add_obstacles([(4.99, 2.05)], sensor_m=(0.5, 2.01, 0.2))
    assert states(mapper, (2.01, 2.04), (2.01, 2.04)) == {FREE}
    assert states(mapper, (2.55, 2.8), (1.8, 2.2)) == {OCCUPIED}


@both_mappers
def test_relocation_moves_each_part_of_the_map_with_the_view_that_saw_it(rule):
    solids = room(12.02, 4)
    drift = Pose.planar(0.4, -0.7, math.radians(4))
    early, late = view(solids, 3, yaw_deg=180), replace(view(solids, 9), stamp_ns=1)
    drifted = replace(late, camera=drift @ late.camera, base=drift @ late.base)
    mapper, expected = mapped(early, drifted, rule=rule), mapped(early, late, rule=rule)
    assert states(mapper, (12.01, 12.04), (1, 3)) != {OCCUPIED}
    state = mapper.relocate(lambda past: drift.inverse() if past.stamp_ns else Pose())
    truth = expected.state.grid
    known_rc = np.argwhere(truth.cells != UNKNOWN)
    agreeing = state.grid.at(truth.centre_xy_m(known_rc)) == truth.cells[tuple(known_rc.T)]
    assert agreeing.mean() > 0.9
    assert state.explored_m2 == pytest.approx(expected.state.explored_m2, rel=0.1)
    assert states(mapper, (10.4, 11.5), (1, 3)) == {FREE}


def test_corrections_smaller_than_a_cell_add_up():
    mapper = mapped(view(room(4.02, 4)))
    for _ in range(25):
        mapper.relocate(lambda _: Pose.planar(0.02, 0, 0))
    assert states(mapper, (4.51, 4.54), (1, 3)) == {OCCUPIED}
    assert states(mapper, (2.5, 4.35), (1, 3)) == {FREE}


@both_mappers
def test_the_grid_grows_every_way_and_stays_tight_with_the_right_frontiers(rule):
    rng, mapper = np.random.default_rng(0), mapped(rule=rule)
    frame = view([*room(5, 4), CRATE])
    for x_m, y_m, yaw_rad in rng.uniform(-9, 9, (25, 3)):
        move = Pose.planar(x_m, y_m, yaw_rad)
        state = mapper.update(replace(frame, camera=move @ frame.camera, base=move @ frame.base))
        cells = state.grid.cells
        unknown = np.pad(cells == UNKNOWN, 1)
        beside = unknown[:-2, 1:-1] | unknown[2:, 1:-1] | unknown[1:-1, :-2] | unknown[1:-1, 2:]
        np.testing.assert_array_equal(state.frontiers_rc, np.argwhere(beside & (cells == FREE)))
        assert state.explored_m2 == pytest.approx(state.grid.free_m2)
        assert np.subtract(cells.shape, state.grid.cropped().cells.shape).max() <= 12
        assert state.grid.at(move.apply(np.array([[2.2, 2.0, 0]]))[:, :2]) != UNKNOWN


def test_a_building_far_from_the_origin_is_mapped_like_any_other():
    frame, move = view([*room(4.52, 4), CRATE]), Pose.planar(500_000, -4_000_000, 0)
    far = mapped(replace(frame, camera=move @ frame.camera, base=move @ frame.base)).state
    assert far.explored_m2 == pytest.approx(mapped(frame).state.explored_m2, rel=0.01)
    assert far.grid.at(np.array([[500_002.53, -3_999_998]])) == OCCUPIED


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"camera": Pose((math.nan, 0, 1))}, "not a finite number"),
        ({"camera": Pose((5e4, 5e4, 1))}, "poses are in metres"),
        ({"depth_m": np.ones((4, 4), np.float32)}, "check the calibration"),
    ],
)
def test_a_bad_frame_is_refused_and_the_map_is_kept(change, message):
    frame = view(room(4, 4))
    mapper = mapped(frame)
    before = mapper.state.grid.cells.copy()
    with pytest.raises(InputError, match=message):
        mapper.update(replace(frame, **change))
    np.testing.assert_array_equal(mapper.update(frame).grid.cells, before)
