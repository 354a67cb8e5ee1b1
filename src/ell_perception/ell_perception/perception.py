"""The perception stage: it takes frames and labels, and gives segmentations."""

from __future__ import annotations

import itertools
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np

from ell_core.annotation import Annotation
from ell_core.class_files import read_classes
from ell_core.classes import MPCAT40, UNLABELLED, ClassList
from ell_core.errors import ConfigError, LabelError
from ell_core.frame import Frame, resize_nearest
from ell_core.outputs import Percept, SemanticCloud
from ell_perception.building import Building
from ell_perception.config import INPUTS, PerceptionConfig
from ell_perception.frame_cache import FrameCache
from ell_perception.learner import Lesson, Prediction, make_learner
from ell_perception.model import CACHE, Checkpoint, Model, holds_model
from ell_perception.probe import Probe
from ell_perception.propagation import propagate, same_view
from ell_perception.survey import Move, moved

MAX_PINNED = 256
"""Frames that wait for a label. Past this, the oldest is dropped."""
_recent = FrameCache(2)


class Perception:
    """Safe to call from several threads. Labels are always in the ids of `classes`.

    `folder` is the live model folder, which is resumed if it holds a model. Without one, nothing
    is written until `save`.
    """

    _pinned: dict[int, Frame]
    _frame: Frame | None
    _percept: tuple[object, Percept] | None

    def __init__(self, config: PerceptionConfig, folder: Path | None = None) -> None:
        self._settings, self._folder = config, folder
        self._own_classes = read_classes(config.classes) if config.classes else None
        self._refining = threading.RLock()  # taken before `_lock` by whoever needs both
        self._lock = threading.RLock()
        self._scene_classes = ClassList()
        self._next_id = 0
        self._begun = False
        resumes = folder is not None and holds_model(folder)
        self._adopt(
            Model(config, folder if resumes else config.model, folder), config.same_building
        )

    @property
    def config(self) -> PerceptionConfig:
        """The settings, with the learner and the backbone that are in use."""
        return self._model.config

    @property
    def classes(self) -> ClassList:
        return self._model.classes or MPCAT40

    @property
    def version(self) -> int:
        return self._model.checkpoint.version

    @property
    def trained(self) -> bool:
        return self._model.checkpoint.weights is not None

    @property
    def inputs_available(self) -> tuple[str, ...]:
        """What can be shown apart, from `rgb` up to what predictions use by default."""
        return self._allowed(self.config.inputs or INPUTS[-1])

    def begin_building(self, name: str, classes: ClassList | None) -> None:
        """Enter a building whose own labels, if it has any, use `classes`."""
        with self._refining, self._lock:
            buildings = self._model.buildings
            if self._begun and self._settings.episodic:
                self._succeed(Model(self._settings, self._settings.model, self._folder), False)
                buildings = self._model.buildings
            self._scene_classes = classes or ClassList()
            merged = self._model.classes.merged({} if self._own_classes else self._scene_classes)
            adds = self._begun and not self._settings.episodic
            self._model.describe(merged, [*(buildings if adds else buildings[:-1]), name])
            if adds:
                self._enter()
            self._begun = True

    def observe(self, frame: Frame) -> None:
        """Take a step's frame. It runs no network."""
        with self._lock:
            self._frame, self._percept = frame, None
            self._building.memory.voxels.check(frame)
            if self._learner:
                self._building.survey.observe(frame)

    def percept(self) -> Percept:
        """Of the last observed frame."""
        with self._lock:
            frame, latest, memory = self._frame, self._building.latest, self._building.memory
            if frame is None:
                raise RuntimeError("observe a frame before asking for its percept")
            state = frame, latest, self._model.checkpoint
            if self._percept and self._percept[0] == state:
                return self._percept[1]
            keys = _recent.get(frame, "voxels", lambda: memory.keys(frame))
            _, covered = memory.recall(keys)
        novelty = 1 - int(covered.sum()) / max(1, int((keys >= 0).sum()))
        covered = resize_nearest(covered.view(np.uint8), *frame.intrinsics.shape[::-1]).view(bool)
        prediction = self._predict(frame, None, _recent)
        if latest is None:
            propagated = np.full(frame.intrinsics.shape, UNLABELLED, np.int16)
        else:
            propagated = propagate(latest, frame)
            novelty = 0.0 if same_view(latest.frame, frame) else novelty
        percept = Percept(prediction.labels, propagated, prediction.uncertainty, novelty, covered)
        self._percept = state, percept
        return percept

    def segment(self, frame: Frame, inputs: str | None = None) -> np.ndarray:
        """(H, W) int16 labels, all `UNLABELLED` until the model has had a label."""
        return self._predict(frame, inputs, _recent).labels

    def probe(self, frames: list[Frame]) -> Probe:
        return Probe(frames, self._predict)

    def semantic_cloud(self, max_views: int | None = None) -> SemanticCloud:
        """All that was seen of this building: given labels first, predictions elsewhere.

        It segments the key views that the current weights have not, about a hundred to a house.
        `max_views` bounds that work for a live display: the most out of date go first.
        """
        with self._lock:
            building, version = self._building, self.version
            stale = [view for view in building.survey.views if view.version != version]
        for view in sorted(stale, key=lambda view: view.version)[:max_views]:
            view.labels, view.version = self.segment(view.frame()).ravel()[view.pixels], version
        with self._lock:
            return building.cloud()

    def pin(self, frame: Frame) -> int:
        """Keep a frame for labelling, and return the id that its label will have."""
        with self._lock:
            label_id, self._next_id = self._next_id, self._next_id + 1
            self._hold(label_id, frame)
            return label_id

    def submit_label(self, label_id: int, labels: np.ndarray, classes: ClassList) -> Annotation:
        """Store a label durably, in place of any with that id. `refine` learns it."""
        with self._lock:
            earlier = self._model.store.records.get(label_id)
            frame = self._pinned.get(label_id) or self.label(label_id).frame
            annotation = self._in_model_classes(Annotation(frame, labels, classes))
            record = self._model.put(label_id, annotation)
            self._pinned.pop(label_id, None)
            if earlier:
                self._building.memory.remove(earlier.key)
            self._building.add(record)
            return annotation

    def delete_label(self, label_id: int) -> None:
        """Withdraw a label; `refine` unlearns it. Its frame can be labelled again."""
        with self._lock:
            if label_id not in self._pinned:
                frame, record = self.label(label_id).frame, self._model.store.records[label_id]
                self._model.remove(label_id)
                self._building.remove(record)
                self._hold(label_id, frame)

    def refine(self) -> None:
        """Bring the weights up to date with the labels. Other threads go on with the old ones."""
        with self._refining:
            with self._lock:
                model, learner = self._model, self._learner
                before, lesson = model.checkpoint, self._lesson()
                if learner is None or not (lesson.new or lesson.withdrawn):
                    return
                model.move_in()
            weights = learner.fit(before.weights, lesson) if lesson.buildings else None
            checkpoint = Checkpoint(before.version + 1, weights, frozenset(lesson.buildings))
            if self._folder:
                checkpoint.write(self._folder)
            model.checkpoint = checkpoint

    def learn(self, annotation: Annotation) -> int:
        """Pin, submit and refine in one call."""
        label_id = self.pin(annotation.frame)
        self.submit_label(label_id, annotation.labels, annotation.classes)
        self.refine()
        return label_id

    def label_ids(self) -> list[int]:
        """Of this building's labels."""
        with self._lock:
            return sorted(record.label_id for record in self._building.records())

    def label(self, label_id: int) -> Annotation:
        with self._lock:
            record = self._model.store.records.get(label_id)
            if record is None or record.building != self._building.number:
                raise LabelError(f"frame {label_id} is no longer known: ask for a new one to label")
            return self._model.store.read(record, self.classes)

    def add_class(self, name: str) -> None:
        with self._lock:
            self._model.describe(self.classes.with_name(name), self._model.buildings)

    def rename_class(self, class_id: int, name: str) -> None:
        with self._lock:
            self._model.describe(self.classes.renamed(class_id, name), self._model.buildings)

    def relocate(self, move: Move) -> None:
        """Follow a correction of the map."""
        with self._lock:
            self._pinned = {i: moved(frame, move) for i, frame in self._pinned.items()}
            self._frame = moved(self._frame, move) if self._frame else None
            self._building.relocate(move)
            if self._folder and self._building.records():
                self._model.move_in()
                self._building.write(self._folder)

    def save(self, folder: Path | None = None) -> None:
        """Write the whole model to `folder`, or complete the live one."""
        with self._refining, self._lock:
            if folder and not (self._folder and folder.resolve() == self._folder.resolve()):
                self._model.copy_to(folder, self._write_extras)
            elif self._folder:
                self._model.move_in()
                self._write_extras(self._folder)

    def load(self, folder: Path) -> None:
        """Go on with a saved model. A live folder with labels is first copied to one beside it."""
        with self._refining, self._lock:
            live, name = self._folder, self._model.buildings[-1]
            if live and live.resolve() == folder.resolve():
                return
            model = Model(self._settings, folder, live)
            if self._settings.same_building:
                # Callers still hold the ids given out so far, and an edit under one of those
                # must not land on another frame's label.
                model.store.renumber(len(model.buildings) - 1, self._next_id)
            if live and self._model.store.folder and self._model.store.records:
                names = (live.with_name(f"{live.name}_before_load_{n}") for n in itertools.count(1))
                self.save(next(path for path in names if not path.exists()))
            self._succeed(model, self._settings.same_building)
            classes = model.classes.merged({} if self._own_classes else self._scene_classes)
            model.describe(classes, [*model.buildings[:-1], name])
            self.save()

    def _succeed(self, model: Model, same_building: bool) -> None:
        """Change models. Versions go on rising, since callers watch them for change."""
        version = max(self.version + 1, model.checkpoint.version)
        model.checkpoint = replace(model.checkpoint, version=version)
        self._adopt(model, same_building)

    def _adopt(self, model: Model, same_building: bool) -> None:
        learner = make_learner(model.config)
        if learner and model.source and (model.source / CACHE).is_file():
            learner.load_cache(model.source / CACHE)
        buildings = model.buildings if same_building and model.buildings else [*model.buildings, ""]
        model.describe(model.classes.merged(self._own_classes or {}), buildings)
        self._model, self._learner = model, learner
        self._next_id = max(self._next_id, max(model.store.records, default=-1) + 1)
        self._enter()
        if model.source:
            self._building.recall(model.source)
        self.refine()  # a killed process may have stored labels that it had not learned yet

    def _enter(self) -> None:
        self._building = Building(self._model)
        self._pinned, self._frame, self._percept = {}, None, None

    def _hold(self, label_id: int, frame: Frame) -> None:
        self._pinned[label_id] = frame
        if len(self._pinned) > MAX_PINNED:
            del self._pinned[next(iter(self._pinned))]

    def _in_model_classes(self, annotation: Annotation) -> Annotation:
        """New names join the model's list, but for a scene's own where the user gave a list."""
        skipped = self._scene_classes if self._own_classes else ClassList()
        wanted = {i: name for i, name in annotation.classes.items() if skipped.id_of(name) is None}
        return annotation.in_classes(self._model.classes.merged(wanted))

    def _lesson(self) -> Lesson:
        store, classes, learned = self._model.store, self.classes, self._model.checkpoint.learned
        records = {record.key: record for record in store.records.values()}
        return Lesson(
            buildings={key: record.building for key, record in records.items()},
            building=self._building.number,
            new=tuple(key for key in records if key not in learned),
            withdrawn=tuple(sorted(learned - records.keys())),
            read=lambda key: store.read(records[key], classes),
            classes=classes,
            rng=np.random.default_rng([self.config.seed, len(records), max(records, default=0)]),
        )

    def _allowed(self, inputs: str) -> tuple[str, ...]:
        if inputs not in INPUTS:
            raise ConfigError(f"unknown inputs {inputs!r}: choose {', '.join(INPUTS)}")
        allowed = INPUTS[: INPUTS.index(inputs) + 1]
        return tuple(i for i in self._learner.inputs if i in allowed) if self._learner else ()

    def _predict(self, frame: Frame, inputs: str | None, cache: FrameCache) -> Prediction:
        with self._lock:
            learner, weights, config = self._learner, self._model.checkpoint.weights, self.config
            if learner is None or weights is None:
                return Prediction.blank(frame.intrinsics.shape)
            inputs = (self._allowed(inputs) if inputs else self.inputs_available)[-1]
            memory, remembered = self._building.memory, None
            if inputs == "rgbd+memory":
                remembered, _ = memory.recall(
                    cache.get(frame, "voxels", lambda: memory.keys(frame))
                )
        use_depth = inputs != "rgb"
        kind = config.learner, config.backbone, config.device, config.precision, use_depth
        encoded = cache.get(frame, kind, lambda: learner.encode(frame, use_depth))
        return learner.predict(weights, frame, encoded, remembered)

    def _write_extras(self, folder: Path) -> None:
        self._building.write(folder)
        if self._learner:
            self._learner.save_cache(folder / CACHE)
