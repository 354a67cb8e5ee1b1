"""Maps as Nav2's map_server keeps them: a YAML file that names an image."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, Field, ValidationError, field_validator

from ell_core.errors import InputError
from ell_core.files import check_file, read_yaml, write_atomic
from ell_core.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.image_files import MAX_IMAGE_BYTES, MAX_PIXELS, open_image

OCCUPIED_THRESH, FREE_THRESH = 0.65, 0.196
"""What we write. With the often-seen 0.25, the grey of unknown would reload as free."""


class _Header(BaseModel, allow_inf_nan=False, defer_build=True):
    image: str = Field(min_length=1)
    resolution: float = Field(gt=0)
    origin: tuple[float, float, float]
    negate: int
    occupied_thresh: float
    free_thresh: float
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _in_any_case(cls, mode: Any) -> str:
        return str(mode).lower()


def map_image_path(yaml_path: Path) -> Path:
    """The image that a map's YAML names, once it is known to be there and within the size limit."""
    return _image_path(yaml_path, _read_header(yaml_path))


def read_map_image(yaml_path: Path) -> tuple[OccupancyGrid, float]:
    """The map along its image's own axes, and the yaw in radians of those about its origin."""
    header = _read_header(yaml_path)
    grey, opaque = _read_pixels(_image_path(yaml_path, header))
    value = np.arange(256)
    if header.mode == "raw":
        occupancy = np.where(value <= 100, value / 100, np.nan)
    else:
        occupancy = value / 255 if header.negate else 1 - value / 255
    # The shades that `scale` and `raw` keep between the thresholds are neither free nor occupied.
    states = np.select(
        [occupancy >= header.occupied_thresh, occupancy <= header.free_thresh],
        [OCCUPIED, FREE],
        UNKNOWN,
    ).astype(np.int8)
    cells = np.where(opaque, states[grey], np.int8(UNKNOWN))[::-1].copy()
    return OccupancyGrid(cells, header.origin[:2], header.resolution), header.origin[2]


def read_map(yaml_path: Path) -> OccupancyGrid:
    """The map in its frame's axes; one with a rotated origin is resampled."""
    grid, yaw_rad = read_map_image(yaml_path)
    if yaw_rad == 0:
        return grid
    rows, columns = grid.cells.shape
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    turn = np.array([[cos, -sin], [sin, cos]])
    corners = (np.array([[0, 0], [columns, 0], [0, rows], [columns, rows]]) @ turn.T).round(3)
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    width, height = (high - low).astype(int).tolist()
    if width * height > 4 * MAX_PIXELS:
        raise InputError(f"{yaml_path} is {width}x{height} cells once it is turned: crop it")
    cells = cv2.warpAffine(
        grid.cells.view(np.uint8),
        np.c_[turn, turn @ (0.5, 0.5) - low - 0.5],  # OpenCV counts from a cell's centre
        (width, height),
        flags=cv2.INTER_NEAREST,
        borderValue=(UNKNOWN & 0xFF,),
    )
    x_m, y_m = (grid.origin_xy_m + low * grid.cell_m).tolist()
    return OccupancyGrid(cells.view(np.int8), (x_m, y_m), grid.cell_m)


def write_map(grid: OccupancyGrid, yaml_path: Path) -> None:
    """Write the YAML and, beside it, a PGM of the same name. An empty grid is one unknown cell."""
    cells = grid.cells if grid.cells.size else np.full((1, 1), UNKNOWN)
    grey = np.select([cells == FREE, cells == OCCUPIED], np.array([254, 0], np.uint8), 205)
    image_path = yaml_path.with_suffix(".pgm")
    write_atomic(image_path, cv2.imencode(".pgm", grey[::-1].astype(np.uint8))[1].tobytes())
    header = {
        "image": image_path.name,
        "mode": "trinary",
        "resolution": float(grid.cell_m),
        "origin": [*(round(float(v), 9) for v in grid.origin_xy_m), 0.0],
        "negate": 0,
        "occupied_thresh": OCCUPIED_THRESH,
        "free_thresh": FREE_THRESH,
    }
    write_atomic(yaml_path, yaml.safe_dump(header, sort_keys=False, default_flow_style=None))


def _read_header(yaml_path: Path) -> _Header:
    try:
        return _Header.model_validate(read_yaml(yaml_path))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{yaml_path} has no valid '{fault['loc'][0]}' ({fault['msg'].lower()}): a map needs "
            "image, resolution, origin [x, y, yaw], negate, occupied_thresh and free_thresh"
        ) from None


def _image_path(yaml_path: Path, header: _Header) -> Path:
    path = yaml_path.parent / header.image
    if not path.is_file():
        raise InputError(f"{yaml_path} names the image {path}, which is missing: correct 'image'")
    check_file(path, MAX_IMAGE_BYTES)
    return path


def _read_pixels(path: Path) -> tuple[np.ndarray, np.ndarray | bool]:
    """8-bit grey, and where it is opaque."""
    image = open_image(path)
    if image.mode.startswith("I"):
        return (np.asarray(image) >> 8).astype(np.uint8), True
    grey_alpha = np.asarray(image.convert("LA"))
    return grey_alpha[..., 0], grey_alpha[..., 1] == 255
