"""Generated houses: their plans, their contents, and that a robot gets everywhere in them."""

import itertools

import numpy as np
import pytest

from ell_core.classes import MPCAT40
from ell_core.grid import FREE
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.houses import solids
from ell_sim_bridge.houses.chance import Dice
from ell_sim_bridge.houses.export import write_mp3d
from ell_sim_bridge.houses.floor_plan import overlap_dm, plan_rooms
from ell_sim_bridge.houses.generate import build_house, generate_house
from ell_sim_bridge.houses.layout import Layout
from ell_sim_bridge.houses.piece import Piece, centred
from ell_sim_bridge.houses.splits import GENERATOR_VERSION, SPLITS
from ell_sim_bridge.houses.style import Material
from ell_sim_bridge.scenes import open_world

CONFIG = WorldConfig(image_width=64, image_height=64)


@pytest.fixture(scope="module", params=[0, 1, 3])
def house(request):
    return build_house(request.param)


@pytest.fixture(scope="module")
def world(house):
    return BuiltinWorld.from_scene("house", house.scene, CONFIG)


def test_the_splits_have_matterport3ds_sizes_and_share_no_house():
    assert [len(SPLITS[name]) for name in ("train", "val", "test")] == [61, 11, 18]
    assert len({seed for seeds in SPLITS.values() for seed in seeds}) == 90


def test_plans_are_connected_homes_of_60_to_400_m2():
    areas_m2 = []
    for seed in range(25):
        rooms = plan_rooms(Dice(seed))
        areas_m2.append(sum(room.area_m2 for room in rooms))
        assert {"living", "kitchen", "bedroom", "bathroom", "corridor"} <= {r.kind for r in rooms}
        for first, second in itertools.combinations(rooms, 2):
            assert overlap_dm(first.outline_dm, second.outline_dm).min() <= 0
        for index, room in enumerate(rooms[1:], 1):
            assert any(room.doorways[0] in earlier.doorways for earlier in rooms[:index])
            assert min(np.ptp(doorway.span_m) for doorway in room.doorways) > 0.799
    assert 60 <= min(areas_m2) < 80 and 220 < max(areas_m2) <= 400
    assert np.median(areas_m2) < 160


def test_a_seed_gives_one_house():
    first, again = generate_house(3), generate_house(3)
    for a, b in zip(first.meshes, again.meshes, strict=True):
        for name in ("vertices_m", "faces", "colours", "texture", "uv", "labels"):
            assert np.array_equal(getattr(a, name), getattr(b, name))


def test_the_version_is_raised_when_houses_change():
    """If this fails after a deliberate change, raise `GENERATOR_VERSION` and update the figures."""
    scene = generate_house(3)
    triangles = sum(len(mesh.faces) for mesh in scene.meshes)
    assert scene.source == {"generator_version": GENERATOR_VERSION}
    assert (GENERATOR_VERSION, len(scene.meshes), triangles) == (1, 43, 26660)


def test_rooms_hold_what_they_are_for(house):
    needs = {
        "living": {"sofa", "table"},
        "kitchen": {"counter", "sink", "appliances"},
        "bedroom": {"bed"},
        "bathroom": {"toilet", "sink"},
    }
    labels = np.concatenate([mesh.labels for mesh in house.scene.meshes])
    room_of_face = np.array(house.object_rooms)[np.concatenate(house.object_ids)]
    assert len(np.unique(labels)) >= 20
    for index, room in enumerate(house.rooms):
        present = {MPCAT40[label] for label in np.unique(labels[room_of_face == index])}
        assert needs.get(room.kind, set()) | {"wall", "floor", "ceiling", "door"} <= present


def test_the_robot_reaches_every_room(house, world):
    truth = world.floor_truth()
    assert len(world.storeys) == 1
    free_xy_m = truth.centre_xy_m(np.argwhere(truth.cells == FREE))
    plan_xy_m = house.scene_from_plan.inverse().apply(np.pad(free_xy_m, ((0, 0), (0, 1))))[:, :2]
    for room in house.rooms:
        inside = ((plan_xy_m > room.inside_m[0]) & (plan_xy_m < room.inside_m[1])).all(axis=1)
        assert inside.sum() * truth.cell_m**2 > 0.3 * room.area_m2, room.kind


def test_views_have_no_holes(world):
    views = world.reference_views(16)
    assert np.mean([np.isnan(view.frame.depth_m).mean() for view in views]) < 1e-4


def test_materials_are_shared_between_classes(house):
    assert sum(len(np.unique(mesh.labels)) >= 3 for mesh in house.scene.meshes) >= 8


def test_furniture_is_refused_where_it_would_cut_a_room_in_two():
    dice = Dice(0)
    rooms = plan_rooms(dice)
    bedroom = next(room for room in rooms if room.kind == "bedroom")
    (x0, y0), (x1, y1) = bedroom.inside_m
    for gap_m, fits in ((0.4, False), (0.8, True)):
        screen = Piece("furniture")
        screen.box(Material(np.ones((1, 1, 3))), (0, x1 - x0 - gap_m - 0.01), centred(0.05), (0, 1))
        places = [(x0 + 0.005, y_m, 0) for y_m in np.linspace(y0 + 1, y1 - 1, 8)]
        assert any(Layout(dice, bedroom, rooms).put(screen, at_m, 0) for at_m in places) == fits


@pytest.mark.parametrize(
    ("solid", "volume"),
    [
        (solids.box((1, 3), (0.5, 0), (0, 1)), 1.0),
        (solids.box((0, 2), (0, 0.5), (0, 1), 0.03), 0.995),
        (solids.drum(1.0, (0, 2), sides=60, stretch=1.5), 3 * np.pi),
    ],
)
def test_solids_face_outward(solid, volume):
    """Habitat draws one side only. The signed volume is right only if every face looks out."""
    a, b, c = solid.points_m[solid.faces.T]
    assert np.sum(a * np.cross(b, c)) / 6 == pytest.approx(volume, rel=0.01)
    assert (np.sum(np.cross(b - a, c - a) * solid.normals[solid.faces[:, 0]], axis=1) >= 0).all()


def test_a_house_written_as_matterport3d_reads_back_the_same(tmp_path):
    house = build_house(3)
    write_mp3d(house, tmp_path / "three")
    read = open_world(str(tmp_path / "three"), CONFIG.replace(scene_cache=tmp_path))
    direct = BuiltinWorld.from_scene("three", house.scene, CONFIG)
    for a, b in zip(read.reference_views(4), direct.reference_views(4), strict=True):
        assert (a.labels == b.labels).mean() > 0.995
        assert np.abs(a.frame.rgb.astype(int) - b.frame.rgb).mean() < 1
