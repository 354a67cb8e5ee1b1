"""The run folder. The in-process runner and the recorder node both write it through this code."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ell_core.actions import EndReason
from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.config import Config
from ell_core.files import write_atomic, write_json
from ell_core.frame_folder import FrameFolderWriter
from ell_core.grid import OccupancyGrid
from ell_core.map_files import write_map
from ell_core.outputs import SemanticCloud
from ell_core.ply_files import write_semantic_ply
from ell_experiments.episode_log import EpisodeLog, Step
from ell_experiments.report import RunReport
from ell_experiments.run_folder import SUMMARY_FORMAT, already_used


class EpisodeRecorder(EpisodeLog):
    """An episode's log that writes each label to its folder as it comes."""

    def __init__(self, folder: Path, *args: Any) -> None:
        super().__init__(*args)
        self.folder = folder
        self._annotations = FrameFolderWriter(folder / "annotations")

    def put_label(self, label_id: int, annotation: Annotation) -> None:
        super().put_label(label_id, annotation)
        self._annotations.set_classes(annotation.classes)
        self._annotations.put_annotation(_stem(label_id), annotation)

    def remove_label(self, label_id: int) -> None:
        super().remove_label(label_id)
        self._annotations.remove(_stem(label_id))

    def write(self, cloud: SemanticCloud, classes: ClassList) -> None:
        if self.grid:
            write_map(self.grid, self.folder / "map.yaml")
        write_semantic_ply(self.folder / "semantic.ply", cloud, classes)
        (self.folder / "annotations").mkdir(exist_ok=True)
        if self.places:
            self._annotations.set_classes(classes)
        table = io.StringIO()
        rows = ([round(v, 4) if isinstance(v, float) else v for v in row] for row in self.steps)
        csv.writer(table, lineterminator="\n").writerows([Step._fields, *rows])
        write_atomic(self.folder / "steps.csv", table.getvalue())


def _stem(label_id: int) -> str:
    return f"{label_id:05d}"


class Recorder:
    """Claims a run folder, then keeps its summary and report current after every episode.

    Perception writes `model/` itself. Labels must come in the ids of the model's class list.
    """

    def __init__(self, out: Path, config: Config) -> None:
        self.out = out
        self.episodes: list[dict[str, Any]] = []
        settings = {
            name: _portable(name, getattr(config, name), value)
            for name, value in config.model_dump(mode="json", exclude={"out"}).items()
        }
        self._report = RunReport(settings)
        out.mkdir(parents=True, exist_ok=True)
        try:
            # Exclusive creation settles it when two runs are started on one folder.
            with (out / "config.yaml").open("x", encoding="utf-8") as file:
                yaml.safe_dump(settings, file, allow_unicode=True)
        except FileExistsError:
            raise already_used(out) from None

    @property
    def report_path(self) -> Path:
        return self.out / "report.html"

    def begin_episode(
        self,
        scene: str,
        reference: Sequence[Annotation] = (),
        floor_truth: OccupancyGrid | None = None,
        source: Mapping[str, str | int] | None = None,
    ) -> EpisodeRecorder:
        name = re.sub(r"[^\w-]+", "_", scene)[:60]
        folder = self.out / f"{len(self.episodes):02d}_{name}"
        return EpisodeRecorder(folder, scene, reference, floor_truth, source)

    def end_episode(
        self,
        episode: EpisodeRecorder,
        reason: EndReason,
        grid: OccupancyGrid | None,
        cloud: SemanticCloud,
        classes: ClassList,
    ) -> None:
        episode.end(reason, grid)
        episode.write(cloud, classes)
        self.episodes.append({"folder": episode.folder.name, **episode.summary()})
        write_json(self.out / "summary.json", {"format": SUMMARY_FORMAT, "episodes": self.episodes})
        self._report.add_episode(episode, self.episodes[-1], cloud, classes)
        write_atomic(self.report_path, self._report.html())


def _portable(name: str, value: Any, dumped: Any) -> Any:
    """Paths are stored absolute, so that the run can be repeated from any folder."""
    if name == "scene":
        return [str(Path(s).absolute()) if Path(s).exists() else s for s in value]
    return str(value.absolute()) if isinstance(value, Path) else dumped
