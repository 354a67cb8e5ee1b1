"""One episode's results, on disk and as the measures of the paper's tables."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ell_core.errors import InputError
from ell_core.files import read_json, write_json
from ell_experiments.evaluation.protocol import Method

FORMAT = 1


@dataclass(frozen=True)
class Result:
    scene: str
    summary: dict[str, Any]
    """As in a run's `summary.json`."""
    label_steps: list[int]
    label_areas_m2: list[float]
    """The area that was mapped when each label was asked for."""
    floor_m2: float
    """The truly reachable floor."""
    mious: dict[str, list[float]]
    """By inputs: the mIoU after 0, 1, 2, ... labels. An untrained model scores 0."""

    @property
    def labels(self) -> int:
        return len(self.label_steps)

    @property
    def area_per_label_m2(self) -> float | None:
        """The mean area explored since the last label, when the next is asked for."""
        return self.label_areas_m2[-1] / self.labels if self.labels else None

    @property
    def area_per_step_m2(self) -> float | None:
        steps = self.summary["steps"]
        return self.summary["explored_m2"] / steps if steps else None

    def mean_miou(self, inputs: str, first: int, last: int) -> float | None:
        """Over those of labels `first` to `last` that were given; None if none was."""
        reached = self.mious[inputs][first : last + 1]
        return float(np.mean(reached)) if reached else None


class Results:
    """The `results/` folder of an evaluation: a folder for each method, a file for each episode."""

    def __init__(self, out: Path) -> None:
        self._root = out / "results"

    def path(self, method: Method, index: int, suffix: str = ".json") -> Path:
        return self._root / method.key / f"{index:03d}{suffix}"

    def pretraining_path(self, key: str) -> Path:
        return self._root / f"pretraining_{key}.json"

    def missing(self, method: Method) -> list[int]:
        return [i for i in range(len(method.config.scene)) if not self.path(method, i).exists()]

    def write(self, method: Method, index: int, result: Result) -> None:
        write_json(self.path(method, index), {"format": FORMAT, **asdict(result)})

    def read(self, method: Method) -> list[Result]:
        """In order of scene, whatever the order of the visits, so that methods pair up."""
        scenes = method.config.scene
        order = sorted(range(len(scenes)), key=scenes.__getitem__)
        return [Result(**read_versioned(self.path(method, index))) for index in order]


def read_versioned(path: Path) -> dict[str, Any]:
    values = read_json(path)
    if values.pop("format", FORMAT) > FORMAT:
        raise InputError(f"{path} is of a newer format: upgrade this package")
    return values
