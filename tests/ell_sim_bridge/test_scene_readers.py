"""Every kind of scene file gives the same building, and every broken one names its fault."""

import math
import os
import re

import numpy as np
import pytest
import trimesh
from PIL import Image

from ell_core.classes import MPCAT40, UNLABELLED
from ell_core.errors import ConfigError, EllError, InputError
from ell_core.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.map_files import write_map
from ell_core.pose import Pose
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.loading import load_storeys
from ell_sim_bridge.locate import HM3D_MAPPING, MAX_MESH_BYTES
from ell_sim_bridge.mp3d_splits import MP3D_SPLITS
from ell_sim_bridge.readers import glb
from ell_sim_bridge.scenes import expand_scenes, open_world
from support.scene_files import (
    edit_glb,
    write_glb,
    write_hm3d,
    write_mp3d,
    write_ply,
    write_replica,
)
from support.worlds import box_world, flat

START = Pose.planar(3.3, 2.4, 3.5)
WRITERS = [write_mp3d, write_replica, write_hm3d]


@pytest.fixture
def config(tmp_path):
    return WorldConfig(image_width=48, image_height=48, scene_cache=tmp_path / "cache")


def first_view(path, config):
    world = open_world(str(path), config)
    return world, world.reset(0, START)


def refusal(path, config):
    with pytest.raises(InputError) as caught:
        open_world(str(path), config)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("write", WRITERS)
def test_data_sets_give_the_building_that_was_written(write, tmp_path, config):
    expected = box_world(flat(), config)
    depth_m = expected.reset(0, START).depth_m
    folder = write(tmp_path / "scan", flat())
    for _ in ("read", "cached"):
        world, frame = first_view(folder, config)
        np.testing.assert_allclose(frame.depth_m, depth_m, atol=1e-3)
        labels = world.truth().in_classes(MPCAT40).labels
        np.testing.assert_array_equal(labels, expected.truth().labels)
        np.testing.assert_allclose(frame.rgb, MPCAT40.palette()[labels], atol=1)
        np.testing.assert_array_equal(world.floor_truth().cells, expected.floor_truth().cells)


@pytest.mark.parametrize("y_up", [False, True])
@pytest.mark.parametrize("ceiling", [False, True])
def test_a_plain_glb_is_stood_upright(y_up, ceiling, tmp_path, config):
    building = [box for box in flat() if ceiling or box.name != "ceiling"]
    world, frame = first_view(write_glb(tmp_path / "Flat.GLB", building, y_up), config)
    assert (world.name, world.classes, world.source["up_axis"]) == ("Flat", None, "zy"[y_up])
    expected = box_world(building, config).reset(0, START)
    np.testing.assert_allclose(frame.depth_m, expected.depth_m, atol=1e-3)


def test_the_up_axis_can_be_given(tmp_path, config):
    path = write_glb(tmp_path / "flat.glb", flat())
    assert open_world(str(path), config).source["up_axis"] == "z"
    assert open_world(str(path), config.replace(up_axis="y")).source["up_axis"] == "y"


def write_textured(path):
    texture = np.zeros((8, 8, 3), np.uint8)
    texture[:4] = 200, 100, 50
    square = trimesh.Trimesh([[0, 0, 0], [3, 0, 0], [3, 3, 0], [0, 3, 0]], [[0, 1, 2], [0, 2, 3]])
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(texture), baseColorFactor=[255, 255, 51, 255]
    )
    square.visual = trimesh.visual.TextureVisuals(square.vertices[:, :2] / 3, material)
    path.write_bytes(square.export(file_type="glb"))
    return path


def test_textures_keep_their_side_up_and_their_tint(tmp_path, config):
    world = open_world(str(write_textured(tmp_path / "mat.glb")), config)
    rgb, _ = world.render(Pose((1.5, 1.5, 1.5), (1, 0, 0, 0)), world.intrinsics)
    assert (rgb[12, 24].tolist(), rgb[36, 24].tolist()) == ([200, 100, 10], [0, 0, 0])


def test_textures_are_shrunk_to_the_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(glb, "MAX_TEXELS", 16)
    assert glb.read_glb(write_textured(tmp_path / "mat.glb"))[0].texture.shape == (4, 4, 3)


@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header.update(extensionsUsed=["GOOGLE_texture_basis"]),
        lambda header: header["images"][0].update(mimeType="image/ktx2"),
        lambda header: header["images"][0].update(bufferView=1),
    ],
)
def test_textures_that_cannot_be_decoded_point_to_habitat(edit, tmp_path, config):
    edit_glb(path := write_textured(tmp_path / "mat.glb"), edit)
    assert re.search(r"mat\.glb.*--sim habitat", refusal(path, config))
    assert len(load_storeys(str(path), config)) == 1


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (lambda h: h.update(extensionsRequired=["KHR_draco_mesh_compression"]), "uncompressed"),
        (lambda h: h["images"][0].update(uri="wood.png"), "embedded"),
        (lambda h: h["accessors"][0].update(count=10**10), "past the limit"),
        (lambda h: h["accessors"][1].update(count=2), "damaged|vertex that it lacks"),
        (lambda h: h["nodes"][-1].update(scale=[1e9, 1, 1]), "near the origin"),
        (lambda h: h.pop("bufferViews"), "damaged|no triangles"),
    ],
)
def test_inconsistent_glb_files_name_their_fault(edit, fault, tmp_path, config):
    edit_glb(path := write_textured(tmp_path / "mat.glb"), edit)
    assert re.search(rf"mat\.glb.*({fault})", refusal(path, config))


@pytest.mark.parametrize("write", WRITERS)
def test_each_missing_cut_off_or_oversized_file_is_named(write, tmp_path, config):
    folder = write(tmp_path / "scan", flat())
    for path in sorted(folder.rglob("*.*")):
        whole = path.read_bytes()
        for size in (0, 11, len(whole) // 2 + 3, len(whole) - 50):
            path.write_bytes(whole[:size])
            if path.suffix != ".txt" or size < 12:  # that format does not say how long it is
                assert path.name in refusal(folder, config)
        os.truncate(path, MAX_MESH_BYTES + 1)
        assert re.search(rf"{path.name}.*past the limit", refusal(folder, config))
        path.unlink()
        assert str(folder) in refusal(folder, config)
        path.write_bytes(whole)


@pytest.mark.parametrize("write", WRITERS)
def test_damaged_files_are_read_or_refused_but_never_crash(write, tmp_path, config):
    rng, folder = np.random.default_rng(0), write(tmp_path / "scan", flat())
    for path in sorted(folder.rglob("*.*")):
        whole = np.fromfile(path, np.uint8)
        for _ in range(8):
            damaged = whole.copy()
            damaged[rng.integers(len(whole), size=2)] = rng.integers(32, 127, 2)
            damaged.tofile(path)
            try:
                assert open_world(str(folder), config).reset(0).rgb.shape == (48, 48, 3)
            except EllError as error:
                assert str(folder) in str(error)
        whole.tofile(path)


def test_a_face_with_an_unknown_object_is_refused_and_one_with_none_is_unlabelled(tmp_path, config):
    folder, ids = write_mp3d(tmp_path / "scan", flat()), list(range(1, len(flat())))
    write_ply(folder / "scan_semantic.ply", flat(), [77, *ids], quads=False)
    assert re.search(r"scan_semantic\.ply.*object 77.*scan\.house", refusal(folder, config))
    write_ply(folder / "scan_semantic.ply", flat(), [-1, *ids], quads=False)
    labels = first_view(folder, config)[0].truth().labels
    assert UNLABELLED in labels and MPCAT40.id_of("floor") not in labels


@pytest.mark.parametrize("no_class", [0, 41])
def test_void_and_unlabeled_are_no_classes(no_class, tmp_path, config):
    house = write_mp3d(tmp_path / "scan", flat()) / "scan.house"
    text = house.read_text().replace("floor  2", f"floor  {no_class}")
    house.write_bytes(("\ufeff" + text.replace("\n", "\r\n\r\n")).encode())
    labels = first_view(house.parent, config)[0].truth().labels
    assert UNLABELLED in labels and MPCAT40.id_of("floor") not in labels


def test_hm3d_names_become_matterport_classes_given_the_table(tmp_path, config):
    folder = write_hm3d(tmp_path / "val/00800-Abc", flat())
    table = folder / "Abc.semantic.txt"
    table.write_text(table.read_text().replace('"sofa"', '"Couch, L-shaped"'))
    assert "couch, l-shaped" in open_world(str(folder), config).classes.values()
    (tmp_path / HM3D_MAPPING).write_text(
        "raw_category\tcategory\tmpcat40\ncouch, l-shaped\tc\tsofa\n"
    )
    world, _ = first_view(folder, config)
    assert (world.name, world.classes) == ("Abc", MPCAT40)
    assert MPCAT40.id_of("sofa") in world.truth().labels


def test_a_map_is_extruded_in_its_own_frame_with_unknown_as_wall(tmp_path, config):
    cells = np.full((30, 50), UNKNOWN, np.int8)
    cells[5:25, 5:45], cells[10:20, 30] = FREE, OCCUPIED
    write_map(OccupancyGrid(cells, (10, 20), 0.1), path := tmp_path / "office.yaml")
    path.write_text(path.read_text().replace("0.0]", f"{math.pi / 2}]"))
    world = open_world(str(path), config)
    north = world.reset(0, Pose.planar(8.5, 21, math.pi / 2))
    assert north.depth_m[24, 24] == pytest.approx(2, abs=1e-3)
    assert world.reset(0, Pose.planar(8.5, 21, 0)).depth_m[24, 24] == pytest.approx(1, abs=1e-3)
    assert 7 < world.floor_truth().free_m2 < 7.9


@pytest.mark.parametrize(("state", "fault"), [(OCCUPIED, "no free cell"), (FREE, "past the limit")])
def test_a_map_with_no_floor_or_too_much_is_refused(state, fault, tmp_path, config):
    write_map(OccupancyGrid(np.full((30, 30), state), (0, 0), 10), path := tmp_path / "city.yaml")
    assert re.search(rf"city\.yaml.*{fault}", refusal(path, config))


def test_splits_are_the_official_ones_and_are_checked_before_the_run(tmp_path, config):
    assert [len(scans) for scans in MP3D_SPLITS.values()] == [61, 11, 18]
    assert len({scan for scans in MP3D_SPLITS.values() for scan in scans}) == 90
    config = config.replace(scene=["mp3d:val", "house:3"])
    with pytest.raises(ConfigError, match="--data-root"):
        expand_scenes(config)
    for scan in MP3D_SPLITS["val"]:
        with pytest.raises(InputError, match=f"{scan} is missing"):
            expand_scenes(config.replace(data_root=tmp_path))
        write_mp3d(tmp_path / "mp3d" / scan, flat()[:6])
    for root in (tmp_path, tmp_path / "mp3d"):
        scenes = expand_scenes(config.replace(data_root=root))
        assert len(scenes) == 12
        assert open_world(scenes[0], config.replace(data_root=root)).name == "2azQ1b91cZZ"


@pytest.mark.parametrize("scene", ["house:", "house:-1", "houses:all", "nowhere.glb", __file__])
def test_names_of_no_scene_are_refused(scene, config):
    with pytest.raises(EllError, match=re.escape(scene)):
        expand_scenes(config.replace(scene=[scene]))
