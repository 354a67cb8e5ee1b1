"""Frames, labels and the map, encoded for the browser."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from ell_annotator.backend import LiveView
from ell_annotator.sheet import Sheet
from ell_core.classes import ClassList
from ell_core.frame import resize_nearest
from ell_core.grid import FREE, OCCUPIED, OccupancyGrid
from ell_core.pose import Pose

THUMBNAIL_SIDE_PX = 160
LIVE_SIDE_PX = 640
MIN_LEGEND_SHARE = 0.005
MAP_MARGIN_CELLS = 10
MAX_PATH_POINTS = 200
_FREE_BGRA, _OCCUPIED_BGRA = (82, 66, 56, 255), (240, 230, 222, 255)


def photo(rgb: np.ndarray) -> bytes:
    """A PNG: the person zooms in to single pixels, where JPEG's ringing would show."""
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def preview(
    rgb: np.ndarray, labels: np.ndarray | None, classes: ClassList, max_side_px: int
) -> bytes:
    """A JPEG of a picture under the colours of its labels."""
    scale = min(1.0, max_side_px / max(rgb.shape[:2]))
    width, height = (max(round(side * scale), 1) for side in rgb.shape[1::-1])
    rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    if labels is not None:
        rgb = classes.overlay(rgb, resize_nearest(labels, width, height))
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def live_json(
    view: LiveView, segmentation: np.ndarray | None, classes: ClassList, sheets: Sequence[Sheet]
) -> dict[str, Any]:
    """The camera and the map, each null until there is one, and the classes that are in view."""
    camera, in_view = None, []
    if view.frame:
        camera = _data_url("jpeg", preview(view.frame.rgb, segmentation, classes, LIVE_SIDE_PX))
    if segmentation is not None:
        counts = np.bincount(segmentation[segmentation >= 0])
        in_view = np.flatnonzero(counts > MIN_LEGEND_SHARE * segmentation.size).tolist()
    map_json = _map_json(view, view.grid, sheets) if view.grid else None
    return {"camera": camera, "in_view": in_view, "map": map_json}


def _map_json(view: LiveView, grid: OccupancyGrid, sheets: Sequence[Sheet]) -> dict[str, Any]:
    """Positions are in the map picture's pixels, y down, and headings turn clockwise."""
    grid = grid.cropped(MAP_MARGIN_CELLS)
    cells = grid.cells[::-1]
    picture = np.zeros((max(len(cells), 1), max(cells.shape[1], 1), 4), np.uint8)
    picture[np.nonzero(cells == FREE)] = _FREE_BGRA
    picture[np.nonzero(cells == OCCUPIED)] = _OCCUPIED_BGRA

    def pixel(xy_m: Sequence[float]) -> list[float]:
        x, y = (np.asarray(xy_m) - grid.origin_xy_m) / grid.cell_m
        return [round(float(x), 1), round(len(cells) - float(y), 1)]

    def marker(base: Pose) -> list[float]:
        return [*pixel(base.xy_m), -base.yaw_rad]

    path_xy_m = [] if view.path_xy_m is None else view.path_xy_m.tolist()
    stride = len(path_xy_m) // MAX_PATH_POINTS + 1
    return {
        "picture": _data_url("png", cv2.imencode(".png", picture)[1].tobytes()),
        "free_m2": grid.free_m2,
        "robot": marker(view.frame.base) if view.frame else None,
        "path": [pixel(xy_m) for xy_m in path_xy_m[::stride] + path_xy_m[-1:]],
        "places": {sheet.key: marker(sheet.frame.base) for sheet in sheets},
    }


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
