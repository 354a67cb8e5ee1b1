"""`report.html`: one page about a run that needs no other file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ell_core.classes import ClassList
from ell_core.outputs import SemanticCloud
from ell_experiments import figures
from ell_experiments.episode_log import EpisodeLog

_EXAMPLES = 4
_CEILING_CUT_M = 1.9
"""The labelled map is seen from above, so what is higher than this over the floor is left out."""
_MAX_DRAWN_POINTS = 150_000


class RunReport:
    """Draws each episode once, when it ends, and keeps only the pictures."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._sections: list[dict[str, Any]] = []

    def add_episode(
        self, log: EpisodeLog, summary: Mapping[str, Any], cloud: SemanticCloud, classes: ClassList
    ) -> None:
        drawn = {
            "The map, the path, and where labels were asked for": _walk(log),
            "Top-10 mIoU on the reference views against labels": _curves(log),
            "The labelled map, from above": _labelled_map(log, cloud, classes),
        }
        present = set(np.unique(cloud.labels).tolist())
        for labels in log.predictions:
            present.update(np.unique(labels).tolist())
        palette = classes.palette()
        self._sections.append(
            {
                "summary": summary,
                "figures": {caption: uri for caption, uri in drawn.items() if uri},
                "examples": _examples(log, classes),
                "legend": {n: bytes(palette[i]).hex() for i, n in classes.items() if i in present},
            }
        )

    def html(self) -> str:
        return figures.render_page("run.html", sections=self._sections, settings=self._settings)


def _walk(log: EpisodeLog) -> str | None:
    if log.grid is None:
        return None
    figure, axes = figures.new_figure()
    figures.draw_grid(axes, log.grid)
    path_xy_m = np.array([(step.x, step.y) for step in log.steps])
    figures.draw_walk(axes, path_xy_m, [(p.x, p.y, p.yaw) for p in log.places.values()])
    return figures.figure_uri(figure)


def _curves(log: EpisodeLog) -> str | None:
    if not log.mious:
        return None
    figure, axes = figures.new_figure()
    for inputs, mious in log.mious.items():
        points = sorted(item for item in mious.items() if item[0] <= len(log.places))
        axes.plot([n for n, _ in points], [m for _, m in points], ".-", label=inputs)
    axes.set(xlabel="labels in this building", ylabel="mIoU", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend(title="inputs", loc="lower right")
    return figures.figure_uri(figure)


def _labelled_map(log: EpisodeLog, cloud: SemanticCloud, classes: ClassList) -> str | None:
    if log.grid is None or not len(cloud.labels):
        return None
    z_m = cloud.points_map_m[:, 2]
    order = np.argsort(z_m)  # higher points are drawn over lower ones
    order = order[z_m[order] < np.percentile(z_m, 2) + _CEILING_CUT_M]
    order = order[:: len(order) // _MAX_DRAWN_POINTS + 1]
    figure, axes = figures.new_figure()
    figures.draw_grid(axes, log.grid)
    colours = classes.palette()[cloud.labels[order]] / 255
    x_m, y_m = cloud.points_map_m[order, :2].T
    axes.autoscale(False)
    axes.scatter(x_m, y_m, c=colours, s=3, marker="s", linewidths=0)
    return figures.figure_uri(figure)


def _examples(log: EpisodeLog, classes: ClassList) -> list[list[str]]:
    """Image, prediction and truth for the reference views with the most classes in them."""
    views = list(zip(log.reference, log.predictions, strict=False))
    views.sort(key=lambda view: -len(np.unique(view[0].labels)))
    shared = classes.merged(log.reference[0].classes) if views else classes
    return [
        [
            figures.picture_uri(truth.frame.rgb, photo=True),
            figures.picture_uri(shared.palette()[predicted]),
            figures.picture_uri(shared.palette()[shared.translate(truth.labels, truth.classes)]),
        ]
        for truth, predicted in views[:_EXAMPLES]
    ]
