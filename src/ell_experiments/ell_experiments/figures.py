"""Pictures and the page frame that run reports and evaluation reports share."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ell_core.grid import FREE, OCCUPIED, OccupancyGrid

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ell_experiments"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_PICTURE_WIDTH = 320
_MAX_NUMBERED_LABELS = 60


def render_page(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def picture_uri(rgb: np.ndarray, *, photo: bool = False) -> str:
    """An image as a data URI, so that a page needs no other file."""
    image, file, kind = Image.fromarray(rgb), io.BytesIO(), "jpeg" if photo else "png"
    image.thumbnail((_PICTURE_WIDTH, _PICTURE_WIDTH), Image.Resampling.NEAREST)
    image.save(file, kind, quality=88)
    return data_uri(kind, file.getvalue())


def figure_png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=120)
    return file.getvalue()


def figure_uri(figure: Figure) -> str:
    return data_uri("png", figure_png(figure))


def data_uri(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def new_figure(width_in: float = 5.2, height_in: float = 4.6) -> tuple[Figure, Axes]:
    figure = Figure((width_in, height_in), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw_grid(axes: Axes, grid: OccupancyGrid) -> None:
    grey = np.select([grid.cells == FREE, grid.cells == OCCUPIED], [255, 40], 218).astype(np.uint8)
    (x_m, y_m), (rows, columns) = grid.origin_xy_m, grid.cells.shape
    extent = (x_m, x_m + columns * grid.cell_m, y_m, y_m + rows * grid.cell_m)
    axes.imshow(grey, cmap="gray", vmin=0, vmax=255, origin="lower", extent=extent)
    axes.set(xlabel="x (m)", ylabel="y (m)")


def draw_walk(axes: Axes, path_xy_m: np.ndarray, labels_xy_yaw: Sequence[Sequence[float]]) -> None:
    """The path, and an arrow for each label where the camera looked."""
    if len(path_xy_m):
        axes.plot(*path_xy_m.T, color="#2563eb", linewidth=1.1, label="path")
        axes.plot(*path_xy_m[0], "s", color="#16a34a", label="start", zorder=4)
    if labels_xy_yaw:
        x, y, yaw = np.array(labels_xy_yaw).T
        axes.quiver(
            x, y, np.cos(yaw), np.sin(yaw), color="#ea580c", width=0.006, scale=20, zorder=3
        )
        axes.plot(x, y, "o", color="#ea580c", markersize=4, label="label asked", zorder=5)
        for number, xy in enumerate(zip(x[:_MAX_NUMBERED_LABELS], y, strict=False), 1):
            axes.annotate(str(number), xy, (3, 3), textcoords="offset points", fontsize=7)
    if len(path_xy_m):
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
