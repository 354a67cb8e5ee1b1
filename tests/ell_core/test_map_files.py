"""Maps read as Nav2 reads them, and ours reload unchanged."""

import math

import numpy as np
import pytest
from PIL import Image

from ell_core.errors import InputError
from ell_core.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.map_files import read_map, write_map

GREY = np.array([[0, 205, 254], [254, 254, 80]], np.uint8)
CELLS = [[FREE, FREE, OCCUPIED], [OCCUPIED, UNKNOWN, FREE]]
HEADER = {
    "image": "map.png",
    "resolution": "0.5",
    "origin": "[1, -2, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}


def save(folder, pixels=GREY, **changes):
    header = {key: value for key, value in {**HEADER, **changes}.items() if value is not None}
    Image.fromarray(pixels).save(folder / header["image"])
    path = folder / "map.yaml"
    path.write_text("".join(f"{key}: {value}\n" for key, value in header.items()))
    return path


@pytest.mark.parametrize("seed", range(5))
def test_our_maps_reload_with_unknown_still_unknown(seed, tmp_path):
    rng = np.random.default_rng(seed)
    cells = rng.choice(np.int8([UNKNOWN, FREE, OCCUPIED]), rng.integers(1, 40, 2))
    grid = OccupancyGrid(cells, tuple(rng.normal(0, 9, 2)), 0.05)
    write_map(grid, tmp_path / "my: map.yaml")
    again = read_map(tmp_path / "my: map.yaml")
    np.testing.assert_array_equal(again.cells, cells)
    assert (*again.origin_xy_m, again.cell_m) == pytest.approx((*grid.origin_xy_m, 0.05))


@pytest.mark.parametrize(
    ("pixels", "changes"),
    [
        (GREY, {}),
        (GREY, {"image": "my map.pgm", "resolution": "5e-1", "mode": "Trinary", "note": "x"}),
        (255 - GREY, {"negate": "1"}),
        (255 - GREY, {"negate": "true"}),
        (np.dstack([GREY] * 3), {"mode": "scale"}),
        (GREY.astype(np.uint16) * 257, {}),
        (np.dstack([np.where(GREY == 205, 0, GREY), np.uint8(GREY != 205) * 255]), {}),
        (np.uint8([[100, 255, 0], [0, 0, 100]]), {"mode": "raw"}),
    ],
)
def test_maps_as_people_write_them(pixels, changes, tmp_path):
    path = save(tmp_path, pixels, **changes)
    path.write_bytes(b"\xef\xbb\xbf# office\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    grid = read_map(path)
    assert (grid.cells.tolist(), grid.origin_xy_m, grid.cell_m) == (CELLS, (1, -2), 0.5)


def test_a_high_free_threshold_reads_grey_as_free_as_nav2_does(tmp_path):
    assert read_map(save(tmp_path, free_thresh=0.25)).cells[1, 1] == FREE


@pytest.mark.parametrize("yaw_rad", [math.pi / 2, math.pi, -0.6, 2.3])
def test_a_rotated_origin_turns_the_image_about_its_lower_left_corner(yaw_rad, tmp_path):
    large = GREY.repeat(10, axis=0).repeat(10, axis=1)
    grid = read_map(save(tmp_path, large, resolution=0.05, origin=[1, -2, yaw_rad]))
    y_m, x_m = np.mgrid[0.25:1:0.5, 0.25:1.5:0.5].reshape(2, -1)
    at = (x_m + 1j * y_m) * np.exp(1j * yaw_rad) + 1 - 2j
    assert grid.at(np.c_[at.real, at.imag]).reshape(2, 3).tolist() == CELLS
    assert grid.free_m2 == pytest.approx(0.75, rel=0.03)


@pytest.mark.parametrize(
    "change",
    [
        {"resolution": None},
        {"resolution": 0},
        {"resolution": ".nan"},
        {"origin": [0, 0]},
        {"mode": 3},
    ],
)
def test_a_bad_key_is_named(change, tmp_path):
    with pytest.raises(InputError, match=rf"map\.yaml has no valid '{next(iter(change))}'"):
        read_map(save(tmp_path, **change))


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, r"map\.yaml names the image .*map\.pgm, which is missing"),
        (b"P5\n3 2\n255\n\0\0", r"map\.pgm is cut off"),
        (b"P5\n9000 9000\n255\n", r"map\.pgm.* (limit|over)"),
        (b"P5\n90000 90000\n255\n", r"map\.pgm.* (limit|over)"),
    ],
)
def test_a_missing_cut_off_or_huge_image_is_named(content, fault, tmp_path):
    path = save(tmp_path, image="map.pgm")
    (tmp_path / "map.pgm").unlink()
    if content:
        (tmp_path / "map.pgm").write_bytes(content)
    with pytest.raises(InputError, match=fault):
        read_map(path)
