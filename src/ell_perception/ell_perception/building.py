"""What is known of the building that the robot is in: its labels in 3D, and all that was seen."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ell_core.annotation import Annotation
from ell_core.files import write_atomic
from ell_core.outputs import SemanticCloud
from ell_core.tensor_files import naming_damage, pack, read_tensors
from ell_perception.label_store import Record, view_from_json, view_to_json
from ell_perception.memory import LabelMemory
from ell_perception.model import BUILDING, Model
from ell_perception.survey import Move, Survey, moved


class Building:
    """The last building of a model's list."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.number = len(model.buildings) - 1
        self.survey = Survey()
        self.memory = LabelMemory()
        self.latest: Annotation | None = None
        """The label that the propagated mask comes from."""

    def records(self) -> list[Record]:
        return [r for r in self._model.store.records.values() if r.building == self.number]

    def add(self, record: Record) -> None:
        self.latest = self._model.store.read(record, self._model.classes)
        self.memory.add(record.key, self.latest)

    def remove(self, record: Record) -> None:
        """After the store has dropped it."""
        self.memory.remove(record.key)
        left = self.records()
        self.latest = self._model.store.read(left[-1], self._model.classes) if left else None

    def relocate(self, move: Move) -> None:
        """Place everything anew. What was seen to have gone has to be seen to be gone again."""
        self.memory = LabelMemory()
        for record in self.records():
            record.view = moved(record.view, move)
            self.add(record)
        self.survey = self.survey.relocated(move)

    def cloud(self) -> SemanticCloud:
        """Given labels, and predictions in the voxels that have none."""
        given, seen = self.memory.voxels, self.survey.voxels
        given_rows, given_labels = self.memory.labelled_rows()
        seen_rows, seen_labels = self.survey.labelled_rows()
        covered = np.zeros(seen.count + 1, bool)  # the last entry serves row -1
        covered[seen.find(given.keys_of(given_rows))] = True
        shown = ~covered[seen_rows]
        return SemanticCloud(
            np.concatenate([given.points_m[given_rows], seen.points_m[seen_rows[shown]]]),
            np.concatenate([given_labels, seen_labels[shown]]),
        )

    def write(self, folder: Path) -> None:
        """What the label files do not say: corrected poses, and the surfaces that have gone."""
        voxels, void_up_to = self.memory.gone()
        views = {str(record.key): view_to_json(record.view) for record in self.records()}
        tensors = {"gone_voxels": voxels, "void_up_to": void_up_to}
        write_atomic(folder / BUILDING, pack(tensors, building=self.number, views=views))

    def recall(self, folder: Path) -> None:
        """Rebuild the memory of a model that was read from `folder`."""
        path = folder / BUILDING
        tensors, header = read_tensors(path) if path.is_file() else ({}, {})
        is_this_one = header.get("building") == self.number
        with naming_damage(path):
            for record in self.records():
                if is_this_one and str(record.key) in header["views"]:
                    record.view = view_from_json(header["views"][str(record.key)])
                self.add(record)
            if is_this_one:
                self.memory.restore_gone(tensors["gone_voxels"], tensors["void_up_to"])
