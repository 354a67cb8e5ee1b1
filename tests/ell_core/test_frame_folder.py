import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ell_core.annotation import Annotation
from ell_core.camera import Intrinsics
from ell_core.classes import ClassList
from ell_core.errors import InputError
from ell_core.floor_height import estimate_floor_z_m
from ell_core.frame import Frame
from ell_core.frame_folder import FrameFolder, FrameFolderWriter
from ell_core.image_files import read_rgb
from ell_core.pose import Pose, level_camera

CLASSES = ClassList({0: "floor", 7: "desk"})
FLOOR_Z_M = -1.53


def view(yaw_rad, seed=0):
    """A floor, with a desk top that fills most of the lower half of the picture."""
    intrinsics = Intrinsics.from_hfov(64, 48, 1.5)
    base = Pose.planar(1, 2, yaw_rad, FLOOR_Z_M)
    down = intrinsics.unproject(np.ones(intrinsics.shape))[..., 1]
    on_desk = down > 0.38
    depth_m = np.where(down > 0.2, np.where(on_desk, 0.5, 1.25) / down, np.nan).astype(np.float32)
    rgb = np.random.default_rng(seed).integers(0, 256, (48, 64, 3), np.uint8)
    frame = Frame(
        rgb=rgb, depth_m=depth_m, intrinsics=intrinsics, camera=level_camera(base, 1.25), base=base
    )
    return Annotation(frame, np.select([on_desk, down > 0.2], [7, 0], -1).astype(np.int16), CLASSES)


@pytest.fixture
def folder(tmp_path):
    writer = FrameFolderWriter(tmp_path)
    for number in (10, 9, 2, 5):
        writer.put_annotation(f"f{number}", view(number, number))
    writer.remove("f5")
    return tmp_path


def assert_reads_as_written(folder, numbers=(2, 9, 10)):
    for recorded, number in zip(FrameFolder(folder), numbers, strict=True):
        expected = view(number, number)
        assert (recorded.frame.rgb == expected.frame.rgb).all()
        np.testing.assert_allclose(recorded.frame.depth_m, expected.frame.depth_m, atol=6e-4)
        np.testing.assert_allclose(
            recorded.frame.camera.matrix, expected.frame.camera.matrix, atol=1e-9
        )
        np.testing.assert_allclose(
            recorded.frame.base.matrix, expected.frame.base.matrix, atol=2e-3
        )
        assert (recorded.truth.in_classes(CLASSES).labels == expected.labels).all()


def test_round_trip_in_natural_order(folder):
    assert_reads_as_written(folder)


@pytest.mark.parametrize(
    ("change", "after"),
    [
        (lambda writer: writer.put_annotation("f11", view(11, 11)), (2, 9, 10, 11)),
        (lambda writer: writer.put_annotation("f5", view(5, 5)), (2, 5, 9, 10)),
        (lambda writer: writer.put_annotation("f9", view(9, 9)), (2, 9, 10)),
        (lambda writer: writer.remove("f9"), (2, 10)),
    ],
    ids=["append", "insert", "rewrite", "remove"],
)
def test_a_kill_at_any_point_leaves_the_frames_from_before_or_after(
    tmp_path, monkeypatch, change, after
):
    writer, moments = FrameFolderWriter(tmp_path / "live"), []
    for number in (2, 9, 10):
        writer.put_annotation(f"f{number}", view(number, number))

    def copying_first(call):
        """A kill runs no clean-up, so it leaves what is on disk at that moment."""

        def spy(*arguments, **options):
            moments.append(shutil.copytree(tmp_path / "live", tmp_path / str(len(moments))))
            return call(*arguments, **options)

        return spy

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, copying_first(getattr(Path, name)))
    change(writer)
    monkeypatch.undo()
    assert len(moments) >= 8
    for moment in moments:
        numbers = tuple(int(stem[1:]) for stem in FrameFolder(moment).stems)
        assert numbers in ((2, 9, 10), after)
        assert_reads_as_written(moment, numbers)
    assert_reads_as_written(tmp_path / "live", after)
    assert not list((tmp_path / "live").glob("*.unfinished"))


def test_the_floor_is_found_under_a_desk_that_fills_the_view(folder):
    (folder / "base_poses.txt").unlink()
    assert_reads_as_written(folder)


def test_frames_that_never_show_the_floor_ask_for_its_height():
    wall = replace(view(0).frame, depth_m=np.ones((48, 64), np.float32))
    with pytest.raises(InputError, match="floor-z-m"):
        estimate_floor_z_m([wall])


@pytest.mark.parametrize("separator", [",", "; ", "\t", "   "])
def test_text_as_people_save_it(folder, separator):
    for name in ("poses.txt", "K.txt"):
        text = (folder / name).read_text().replace(" ", separator).replace("\n", "\r\n\r\n")
        (folder / name).unlink()
        (folder / name.upper()).write_bytes(f"\ufeff# saved by hand\r\n{text}".encode())
    (folder / "rgb" / "f2.png").rename(folder / "rgb" / "f2.PNG")
    (folder / "rgb" / "._f2.png").write_text("a resource fork")
    assert_reads_as_written(folder)


def rewrite_masks(folder, convert):
    (folder / "classes.json").unlink()
    for path in (folder / "label").iterdir():
        ids = np.asarray(Image.open(path))
        convert(np.select([ids == 7, ids == 0], [1, 2], 0).astype(np.uint8)).save(path)


def test_labelme_masks_are_matched_by_name(folder):
    rewrite_masks(folder, lambda ids: Image.fromarray(ids).convert("P"))
    (folder / "class_names.txt").write_text("_background_\nDesk\nFloor")
    assert_reads_as_written(folder)


def test_cvat_colour_masks_are_matched_by_name(folder):
    colours = np.array([(0, 0, 0), (250, 50, 83), (51, 221, 255)], np.uint8)
    rewrite_masks(folder, lambda ids: Image.fromarray(colours[ids]))
    table = "# label:color_rgb:parts:actions\n"
    table += "floor:51,221,255::\nbackground:0,0,0::\ndesk:250,50,83::\n"
    (folder / "labelmap.txt").write_text(table)
    assert_reads_as_written(folder)
    (folder / "labelmap.txt").write_text(table.replace("250", "251"))
    with pytest.raises(InputError, match="#fa3253"):
        list(FrameFolder(folder))
    (folder / "labelmap.txt").write_text(table.replace(",", ";"))
    with pytest.raises(InputError, match="is not 'name:r,g,b'"):
        FrameFolder(folder)


@pytest.mark.parametrize("tool", ["labelme", "cvat"])
def test_a_tools_masks_among_grey_ones_come_in_the_ids_of_classes_json(folder, tool):
    own, grey = (folder / "classes.json").read_text(), Image.open(folder / "label" / "f9.png")
    grey = Image.fromarray(np.asarray(grey))
    if tool == "labelme":
        rewrite_masks(folder, lambda ids: Image.fromarray(ids).convert("P"))
        (folder / "label_names.txt").write_text("_background_\ndesk\nfloor")
    else:
        rewrite_masks(folder, lambda ids: Image.fromarray(ids * 9).convert("RGB"))
        (folder / "labelmap.txt").write_text("background:0,0,0::\nfloor:18,18,18::\ndesk:9,9,9::")
    (folder / "classes.json").write_text(own)
    grey.save(folder / "label" / "f9.png")
    assert FrameFolder(folder).classes == CLASSES
    assert_reads_as_written(folder)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("poses.txt", lambda b: b.split(b"\n", 1)[1], "2 poses for 3 images"),
        ("poses.txt", lambda b: b.replace(b".", b","), "line 1 has .* decimal points"),
        ("poses.txt", lambda b: b"nan" + b[b.index(b" ") :], "line 1 is not a rotation"),
        ("K.txt", lambda b: b[:9], "not a camera matrix"),
        ("classes.json", lambda b: b[:9], "cut off"),
        ("depth/f9.png", lambda b: b[:99], "f9.png is cut off"),
    ],
)
def test_damage_is_named(folder, name, damage, message):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        list(FrameFolder(folder))


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((3, 9), 90, np.uint8),
        np.full((3, 9), 90 * 257, np.uint16),
        np.full((3, 9, 4), 90, np.uint8),
    ],
)
def test_grey_sixteen_bit_and_rgba_images(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert read_rgb(tmp_path / "a.png").tolist() == np.full((3, 9, 3), 90).tolist()
