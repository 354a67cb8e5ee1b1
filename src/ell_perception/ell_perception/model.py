"""A model's labels, classes and weights, and the folder that keeps them through a crash."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.errors import ConfigError, InputError
from ell_core.files import read_json, write_atomic, write_json
from ell_core.tensor_files import FORMAT, check_format, naming_damage, pack, read_tensors
from ell_perception.config import BACKBONES, LEARNERS, PerceptionConfig
from ell_perception.label_store import LabelStore, Record
from ell_perception.learner import Weights

MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
LABELS = "labels"
BUILDING = "building.safetensors"
CACHE = "cache.safetensors"


def holds_model(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """One set of weights. Swapping it is a single assignment, so no reader sees half of one."""

    version: int = 0
    weights: Weights | None = None
    learned: frozenset[int] = frozenset()
    """Keys of the labels that the weights have seen."""

    def write(self, folder: Path) -> None:
        content = pack(self.weights or {}, version=self.version, learned=sorted(self.learned))
        write_atomic(folder / WEIGHTS, content)

    @classmethod
    def read(cls, folder: Path) -> Checkpoint:
        weights, header = read_tensors(folder / WEIGHTS)
        with naming_damage(folder / WEIGHTS):
            return cls(int(header["version"]), weights or None, frozenset(header["learned"]))


class Model:
    """Starts empty or from `source`. Every change is in `folder` by the time its method returns.

    The folder is first written when there is something to keep.
    """

    def __init__(self, config: PerceptionConfig, source: Path | None, folder: Path | None) -> None:
        self.source, self.folder = source, folder
        self.classes = ClassList()
        self.buildings: list[str] = []
        self.checkpoint = Checkpoint()
        self._next_key = 0
        """No key is used twice, since other files may still speak of a deleted label's."""
        self.config = config
        """With the learner and backbone that the weights belong to."""
        if source is not None:
            self._read(source)
        if self.config.backbone is None and self.config.learner in BACKBONES:
            self.config = self.config.replace(backbone=BACKBONES[self.config.learner][0])
        self.store = LabelStore(source / LABELS if source else None)
        if folder is None:
            self.store.live_in_memory()
        elif source == folder:
            self.store.live_in(folder / LABELS)
        keys = (record.key for record in self.store.records.values())
        self._next_key = max([self._next_key, *(key + 1 for key in keys)])

    def _read(self, source: Path) -> None:
        if not holds_model(source):
            raise InputError(f"{source} holds no {MANIFEST}: give the model/ folder of a run")
        manifest = read_json(source / MANIFEST)
        with naming_damage(source / MANIFEST):
            check_format(source / MANIFEST, manifest)
            self.classes = ClassList.from_json(manifest["classes"])
            self.buildings = [str(name) for name in manifest["buildings"]]
            self._next_key = int(manifest.get("next_key", 0))
            learner, backbone = str(manifest["learner"]), manifest["backbone"]
        self.checkpoint = Checkpoint.read(source)
        if self.checkpoint.weights is None:
            return  # labels alone suit any learner
        config = self.config
        # A model file never decides which code is imported: a user's learner has to be named.
        adopts = "learner" not in config.model_fields_set and learner in LEARNERS
        if not (adopts or config.learner == learner) or config.backbone not in (None, backbone):
            flags = f"--learner {learner}" + (f" --backbone {backbone}" if backbone else "")
            raise ConfigError(f"the model {source} was trained with {flags}: give the same")
        self.config = config.replace(learner=learner, backbone=backbone)

    def describe(self, classes: ClassList, buildings: list[str]) -> None:
        self.classes, self.buildings = classes, buildings
        if self.folder and self.store.folder:
            self._write_manifest(self.folder)

    def put(self, label_id: int, annotation: Annotation) -> Record:
        """Store a label whose classes extend the model's."""
        self.move_in()
        if annotation.classes != self.classes:
            self.describe(annotation.classes, self.buildings)
        self._next_key += 1
        return self.store.put(label_id, self._next_key - 1, len(self.buildings) - 1, annotation)

    def remove(self, label_id: int) -> None:
        self.move_in()
        self.describe(self.classes, self.buildings)  # records that its key is spent
        self.store.remove(label_id)

    def move_in(self) -> None:
        """Make the live folder hold this model, if it has one and does not yet."""
        if self.folder and not self.store.folder:
            self.copy_to(self.folder, lambda _: None)
            self.store.live_in(self.folder / LABELS)

    def copy_to(self, folder: Path, write_more: Callable[[Path], None]) -> None:
        """Write a whole new folder beside `folder`, then swap it for any model that is there."""
        folder = folder.resolve()
        if (
            folder.exists()
            and not holds_model(folder)
            and (folder.is_file() or any(folder.iterdir()))
        ):
            raise InputError(f"{folder} exists and holds no model: choose a new folder")
        new = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}")
        old = folder.with_name(f"{new.name[1:]}_replaced")  # in plain sight, should a kill leave it
        try:
            self.store.copy_to(new / LABELS)
            self.checkpoint.write(new)
            self._write_manifest(new)
            write_more(new)
        except BaseException:
            shutil.rmtree(new, ignore_errors=True)
            raise
        if not folder.exists():
            new.rename(folder)
            return
        folder.rename(old)
        new.rename(folder)
        for path in old.iterdir():
            if path.name not in (MANIFEST, WEIGHTS, LABELS, BUILDING, CACHE):
                path.rename(folder / path.name)
        shutil.rmtree(old)

    def _write_manifest(self, folder: Path) -> None:
        manifest = {
            "format": FORMAT,
            "learner": self.config.learner,
            "backbone": self.config.backbone,
            "classes": self.classes.to_json(),
            "buildings": self.buildings,
            "next_key": self._next_key,
        }
        write_json(folder / MANIFEST, manifest)
