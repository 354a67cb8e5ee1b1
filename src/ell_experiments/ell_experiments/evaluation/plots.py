"""The curves of the paper's Figure 3, and pictures like its Figures 4 to 6."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ell_core.grid import OccupancyGrid
from ell_experiments.evaluation.intervals import estimate
from ell_experiments.evaluation.protocol import EPISODIC, LIFELONG, Method
from ell_experiments.evaluation.results import Result, Results
from ell_experiments.evaluation.showcase import PICTURES, SHOWN_LABELS
from ell_experiments.figures import draw_grid, draw_walk

_AREA_SHARES = np.linspace(0.05, 1, 20).tolist()
_MIN_SCENE_SHARE = 0.8
"""A curve stops when fewer scenes get that far: its mean would jump as each one drops out."""


class _Panel(NamedTuple):
    x_label: str
    y_label: str
    value: Callable[[Result, float], float | None]
    """One scene's y at an x, or None if its episode did not get that far."""


def _labels_at(result: Result, share: float) -> int | None:
    area_m2 = share * result.floor_m2
    if area_m2 > result.summary["explored_m2"]:
        return None
    return int(np.searchsorted(result.label_areas_m2, area_m2, side="right"))


def _panels(inputs: str) -> list[_Panel]:
    def miou_at_share(result: Result, share: float) -> float | None:
        labels = _labels_at(result, share)
        return None if labels is None else result.mious[inputs][labels]

    area, miou = "share of the floor explored", f"mIoU ({inputs})"
    return [
        _Panel("labels", miou, lambda r, n: r.mean_miou(inputs, int(n), int(n))),
        _Panel(area, miou, miou_at_share),
        _Panel(
            "labels", "steps", lambda r, n: r.label_steps[int(n) - 1] if n <= r.labels else None
        ),
        _Panel(area, "labels", _labels_at),
    ]


def curves(
    methods: Sequence[Method], results: Results, inputs: str, pretrained: float | None
) -> Figure:
    """A row of panels for each setup."""
    figure = Figure((15, 7), layout="constrained")
    grid = figure.subplots(2, 4, sharex="col", sharey="col")
    for setup, row in zip((EPISODIC, LIFELONG), grid, strict=True):
        episodes = {m.name: results.read(m) for m in methods if m.setup == setup}
        for axes, panel in zip(row, _panels(inputs), strict=True):
            for number, (name, scenes) in enumerate(episodes.items()):
                if inputs in scenes[0].mious:
                    _draw_curve(axes, panel, scenes, name, f"C{number}")
            if pretrained is not None and panel.y_label.startswith("mIoU"):
                axes.axhline(pretrained, color="grey", linestyle=":", label="pre-trained")
            axes.set(xlabel=panel.x_label, ylabel=panel.y_label, title=setup)
            axes.grid(alpha=0.3)
        row[0].legend(loc="lower right")
    return figure


def _draw_curve(axes: Axes, panel: _Panel, scenes: list[Result], name: str, colour: str) -> None:
    most = max(scene.labels for scene in scenes)
    xs = range(1, most + 1) if panel.x_label == "labels" else _AREA_SHARES
    points = [(x, estimate(panel.value(scene, x) for scene in scenes)) for x in xs]
    enough = _MIN_SCENE_SHARE * len(scenes)
    kept = [(x, e.mean, e.half_width or 0) for x, e in points if e.scenes >= enough]
    x, mean, half_width = np.array(kept, float).reshape(-1, 3).T
    axes.plot(x, mean, color=colour, label=_plain(name))
    # The band of a few scenes can be very wide, and must not set the scale.
    outline = np.r_[np.c_[x, mean - half_width], np.c_[x, mean + half_width][::-1]]
    axes.add_collection(PolyCollection([outline], color=colour, alpha=0.08, lw=0), autolim=False)


def first_labels(methods: Sequence[Method], results: Results) -> Figure | None:
    """For one agent in each setup: its first labels in the last scene, and their effect."""
    paths = {m: results.path(m, len(m.config.scene) - 1, ".npz") for m in methods}
    paths = {method: path for method, path in paths.items() if path.exists()}
    if not paths:
        return None
    figure = Figure((13, 5.4 * len(paths)), layout="constrained")
    bands = figure.subfigures(len(paths), 1, squeeze=False)[:, 0]
    for band, (method, path) in zip(bands, paths.items(), strict=True):
        band.suptitle(_plain(f"{method.name}, {method.setup}"))
        left, right = band.subfigures(1, 2, width_ratios=(2, 3))
        with np.load(path) as kept:
            axes = left.subplots()
            draw_grid(
                axes, OccupancyGrid(kept["cells"], tuple(kept["origin_xy_m"]), kept["cell_m"])
            )
            draw_walk(axes, kept["path_xy_m"], kept["labels_xy_yaw"].tolist())
            _draw_pictures(right.subplots(len(PICTURES), SHOWN_LABELS), kept["pictures"])
    return figure


def _draw_pictures(grid: np.ndarray, pictures: np.ndarray) -> None:
    for (row, column), axes in np.ndenumerate(grid):
        axes.set(xticks=[], yticks=[], ylabel="" if column else PICTURES[row])
        axes.set_visible(column < len(pictures))
        if column < len(pictures):
            axes.imshow(pictures[column, row])
            axes.set_title("" if row else str(column + 1))


def _plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")
