"""Frame folders: `rgb/`, `depth/` and `label/` paired by stem, with `K.txt` and `poses.txt`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ell_core import image_files
from ell_core.annotation import Annotation
from ell_core.camera import Intrinsics
from ell_core.class_files import ClassTable, find_class_table
from ell_core.classes import ClassList
from ell_core.errors import InputError, LabelError
from ell_core.files import read_text, write_atomic, write_json
from ell_core.floor_height import SAMPLED_FRAMES, estimate_floor_z_m
from ell_core.frame import Frame, resize_nearest
from ell_core.pose import Pose, base_below
from ell_core.recording import RecordedFrame

_RIGID_TOLERANCE = 0.02
"""Poses are often printed with three decimals."""
_UNFINISHED = ".unfinished"
"""An empty file `<stem>.unfinished` stands while a frame is added or removed, which takes several
files. Readers leave that frame out, so a killed writer leaves a folder that opens."""


def is_frame_folder(path: Path) -> bool:
    return path.is_dir() and "rgb" in folder_entries(path)


def folder_entries(folder: Path) -> dict[str, Path]:
    """What a folder holds, by its name in lower case."""
    return {path.name.lower(): path for path in folder.iterdir()}


class FrameFolder:
    """A `Recording` read from a folder. Opening checks all but the contents of the images."""

    def __init__(
        self, path: Path, floor_z_m: float | None = None, *, with_labels: bool = True
    ) -> None:
        if not is_frame_folder(path):
            raise InputError(f"{path} is not a frame folder: it needs rgb/, depth/ and poses.txt")
        entries = folder_entries(path)

        def entry(name: str) -> Path:
            return entries.get(name.lower(), path / name)

        self.name = path.resolve().name
        self._unfinished = {mark.stem for mark in path.glob(f"[!.]*{_UNFINISHED}")}
        self._rgb, self._depth = (self._finished_images(entry(n)) for n in ("rgb", "depth"))
        self._label = self._finished_images(entry("label")) if with_labels else {}
        self.stems = list(self._rgb)
        if not self.stems:
            raise InputError(f"{entry('rgb')} holds no image: add the colour frames")
        if lone := next((stem for stem in self.stems if stem not in self._depth), None):
            raise InputError(f"{self._rgb[lone]} has no depth image: add depth/{lone}.png")
        if lone := next((stem for stem in self._label if stem not in self._rgb), None):
            raise InputError(f"{self._label[lone]} matches no image in rgb/: give it its stem")
        for stem, label in self._label.items():
            _check_label_size(label, self._rgb[stem])
        self._k = _read_k(entry("K.txt"))
        self._cameras = self._read_poses(entry("poses.txt"))
        has_bases = "base_poses.txt" in entries and floor_z_m is None
        self._bases = self._read_poses(entry("base_poses.txt")) if has_bases else None
        self._given_floor_z_m = floor_z_m
        self._table = self._find_table(path, entry("label")) if self._label else None
        self.classes = self._table.classes if self._table else None
        self.fully_labelled = len(self._label) == len(self.stems)

    def __len__(self) -> int:
        return len(self.stems)

    def __iter__(self) -> Iterator[RecordedFrame]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> RecordedFrame:
        stem, frame = self.stems[index], self._floorless_frame(index)
        base = self._bases[index] if self._bases else base_below(frame.camera, self._floor_z_m)
        frame = replace(frame, base=base)
        return RecordedFrame(stem, frame, self._truth(stem, frame))

    def _finished_images(self, folder: Path) -> dict[str, Path]:
        images = image_files.list_images(folder)
        return {stem: path for stem, path in images.items() if stem not in self._unfinished}

    @cached_property
    def _floor_z_m(self) -> float:
        if self._given_floor_z_m is not None:
            return self._given_floor_z_m
        sampled = np.unique(np.linspace(0, len(self) - 1, SAMPLED_FRAMES).astype(int))
        return estimate_floor_z_m(map(self._floorless_frame, sampled.tolist()))

    def _floorless_frame(self, index: int) -> Frame:
        stem = self.stems[index]
        rgb = image_files.read_rgb(self._rgb[stem])
        depth_m = image_files.read_depth_m(self._depth[stem])
        height, width = rgb.shape[:2]
        if abs(depth_m.shape[1] / depth_m.shape[0] * height / width - 1) > 0.01:
            raise InputError(
                f"{self._depth[stem]} is {depth_m.shape[1]}x{depth_m.shape[0]} but its colour "
                f"image is {width}x{height}: align depth to colour"
            )
        if not (0 < self._k[0, 2] < width and 0 < self._k[1, 2] < height):
            raise InputError(
                f"K.txt puts the image centre outside {self._rgb[stem]} ({width}x{height}): "
                "give the camera matrix for this image size"
            )
        return Frame(
            rgb=rgb,
            depth_m=resize_nearest(depth_m, width, height),
            intrinsics=Intrinsics.from_matrix(self._k, width, height),
            camera=self._cameras[index],
            base=Pose(),
            stamp_ns=index,
        )

    def _truth(self, stem: str, frame: Frame) -> Annotation | None:
        if self._table is None or stem not in self._label:
            return None
        labels = image_files.read_labels(self._label[stem], self._table)
        if not (labels >= 0).any():
            return None
        try:
            return Annotation(frame, labels, self._table.classes)
        except LabelError as error:
            raise InputError(f"{self._label[stem]}: {error}") from None

    @staticmethod
    def _find_table(folder: Path, label_folder: Path) -> ClassTable:
        table = find_class_table(label_folder, folder)
        if table is None:
            raise InputError(f"{folder} has labels but no class names: add classes.json")
        return table

    def _read_poses(self, path: Path) -> list[Pose]:
        rows = _read_numbers(path)
        width = 4 if all(len(row) == 4 for row in rows.values()) else 16
        if bad := next((line for line, row in rows.items() if len(row) != width), None):
            raise InputError(
                f"{path} line {bad} has {len(rows[bad])} numbers: "
                "write the 16 of a 4x4 matrix, with decimal points"
            )
        stems = self.stems
        if self._unfinished and len(rows) > len(stems):
            stems = sorted([*stems, *self._unfinished], key=image_files.natural_order)
        if len(rows) * width != 16 * len(stems):
            raise InputError(
                f"{path} has {len(rows) * width / 16:g} poses for {len(self)} images: give one each"
            )
        matrices = np.array(list(rows.values())).reshape(-1, 4, 4)
        for line, matrix in zip(list(rows)[:: 16 // width], matrices, strict=True):
            if not _is_rigid(matrix):
                raise InputError(
                    f"{path} line {line} is not a rotation and a translation: "
                    "write camera-to-world matrices row by row"
                )
        by_stem = dict(zip(stems, matrices, strict=True))
        return [Pose.from_matrix(by_stem[stem]) for stem in self.stems]


def _check_label_size(label: Path, rgb: Path) -> None:
    """From the headers, so that a replay is refused before it has learned anything."""
    given, wanted = (image_files.open_image(path, header_only=True).size for path in (label, rgb))
    if sorted(given) != sorted(wanted):  # a photo may be stored on its side
        raise InputError(
            f"{label} is {given[0]}x{given[1]} but its frame is {wanted[0]}x{wanted[1]}: "
            "label at full size"
        )


def _is_rigid(matrix: np.ndarray) -> bool:
    rotation = matrix[:3, :3]
    return bool(
        np.isfinite(matrix).all()
        and np.abs(matrix[3] - (0, 0, 0, 1)).max() < _RIGID_TOLERANCE
        and np.abs(rotation @ rotation.T - np.eye(3)).max() < _RIGID_TOLERANCE
        and np.linalg.det(rotation) > 0
    )


def _read_numbers(path: Path) -> dict[int, list[float]]:
    """The numbers of each line that has any, by line number; `#` starts a comment."""
    rows = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := re.findall(r"""[^\s,;|\[\]"']+""", line.partition("#")[0]):
            try:
                rows[number] = [float(word) for word in words]
            except ValueError:
                raise InputError(
                    f"{path} line {number} is not all numbers: remove the text or start it with #"
                ) from None
    return rows


def _read_k(path: Path) -> np.ndarray:
    k = np.array([value for row in _read_numbers(path).values() for value in row])
    if len(k) != 9 or not np.isfinite(k).all() or min(k[0], k[4]) <= 0 or list(k[6:]) != [0, 0, 1]:
        raise InputError(f"{path} is not a camera matrix: write fx 0 cx / 0 fy cy / 0 0 1")
    return k.reshape(3, 3)


class FrameFolderWriter:
    """Keeps a frame folder whole on disk while frames are added, replaced and removed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pose_lines: dict[str, tuple[str, str]] = {}
        self._classes = ClassList()

    def put(self, stem: str, frame: Frame, labels: np.ndarray | None = None) -> None:
        """Add a frame, or write the same view again. `labels` are in the ids of `classes`."""
        # A frame that is there already stays readable, since each file is swapped in one step.
        with self._changing(stem, hide=stem not in self._pose_lines):
            if not self._pose_lines:
                write_atomic(self._path / "K.txt", "".join(map(_line, frame.intrinsics.matrix)))
            image_files.write_depth(self._path / "depth" / f"{stem}.png", frame.depth_m)
            image_files.write_rgb(self._path / "rgb" / f"{stem}.png", frame.rgb)
            if labels is not None:
                image_files.write_labels(
                    self._path / "label" / f"{stem}.png", labels, self._classes
                )
            self._pose_lines[stem] = _line(frame.camera.matrix), _line(frame.base.matrix)

    def put_annotation(self, stem: str, annotation: Annotation) -> None:
        """Add a frame with its labels; classes that the folder has keep their ids."""
        self.set_classes(self._classes.merged(annotation.classes))
        labels = self._classes.translate(annotation.labels, annotation.classes)
        self.put(stem, annotation.frame, labels)

    @property
    def classes(self) -> ClassList:
        return self._classes

    def set_classes(self, classes: ClassList) -> None:
        """Name the ids anew, as after a class was added or renamed."""
        if classes != self._classes:
            write_json(self._path / "classes.json", classes.to_json())
            self._classes = classes

    def remove(self, stem: str) -> None:
        if self._pose_lines.pop(stem, None):
            with self._changing(stem, hide=True):
                for kind in ("label", "rgb", "depth"):
                    (self._path / kind / f"{stem}.png").unlink(missing_ok=True)

    @contextmanager
    def _changing(self, stem: str, *, hide: bool) -> Iterator[None]:
        """Write the poses afterwards. A change that fails leaves its frame hidden."""
        mark = self._path / f"{stem}{_UNFINISHED}"
        if hide:
            write_atomic(mark, b"")
        yield
        stems = sorted(self._pose_lines, key=image_files.natural_order)
        for column, name in enumerate(("poses.txt", "base_poses.txt")):
            write_atomic(self._path / name, "".join(self._pose_lines[s][column] for s in stems))
        mark.unlink(missing_ok=True)


def _line(values: np.ndarray) -> str:
    return " ".join(map(repr, values.ravel().tolist())) + "\n"
