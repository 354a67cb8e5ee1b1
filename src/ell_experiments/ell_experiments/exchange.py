"""`ell labels export` and `ell labels import`: frames out to labelme or CVAT, and labels back."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from ell_core.annotation import Annotation
from ell_core.class_files import TABLE_NAMES, ClassTable
from ell_core.classes import ClassList
from ell_core.errors import InputError, LabelError
from ell_core.frame_folder import FrameFolderWriter
from ell_core.image_files import read_labels
from ell_core.recording import RecordedFrame
from ell_experiments import cvat_files, labelme_files
from ell_experiments.config import LabelsExportConfig, LabelsImportConfig
from ell_experiments.console import console
from ell_experiments.sources import open_recording

Reader = Callable[[Path, tuple[int, int]], tuple[np.ndarray, ClassList]]
"""From a file and its frame's shape to labels and the names of their ids."""


def export_labels(config: LabelsExportConfig) -> None:
    """Write every labelled frame, and every `every`-th of the others."""
    recording = open_recording(config)
    classes = recording.classes or ClassList()
    frames = labelled = 0
    with _new_folder(config.out) as folder:
        task = cvat_files.TaskWriter(folder, classes) if config.to == "cvat" else None
        for index, recorded in enumerate(recording):
            labels = recorded.truth.labels if recorded.truth else None
            if labels is None and index % config.every:
                continue
            if task:
                task.write_frame(recorded.stem, recorded.frame.rgb, labels)
            else:
                labelme_files.write_frame(
                    folder, recorded.stem, recorded.frame.rgb, labels, classes
                )
            frames, labelled = frames + 1, labelled + (labels is not None)
        if task:
            task.close()
        else:
            labelme_files.write_names(folder, classes)
    console.print(f"{frames} frames, {labelled} of them with labels")
    print(config.out)


def import_labels(config: LabelsImportConfig) -> None:
    """Write a recording's labelled frames as a frame folder; a drawn label replaces its own."""
    recording = open_recording(config)
    with _drawn_files(config.drawn) as (files, read), _new_folder(config.out) as folder:
        writer, labelled = FrameFolderWriter(folder), 0
        writer.set_classes(recording.classes or ClassList())
        for recorded in recording:
            path = files.pop(recorded.stem, None)
            if annotation := _read_annotation(path, read, recorded) if path else recorded.truth:
                writer.put_annotation(recorded.stem, annotation)
                labelled += 1
        if files:
            raise InputError(
                f"{next(iter(files.values())).name} in {config.drawn} matches no frame of "
                f"{config.source}: give the recording that was exported, and keep the file names"
            )
        if not labelled:
            raise InputError(f"nothing is marked in {config.drawn}: draw a shape and save it")
    console.print(f"{labelled} labelled frames, {len(writer.classes)} classes")
    print(config.out)


def _read_annotation(path: Path, read: Reader, recorded: RecordedFrame) -> Annotation | None:
    labels, classes = read(path, recorded.frame.intrinsics.shape)
    try:
        return Annotation(recorded.frame, labels, classes) if (labels >= 0).any() else None
    except LabelError as error:
        raise InputError(f"{path}: {error}") from None


def _read_mask(
    table: ClassTable, path: Path, shape: tuple[int, int]
) -> tuple[np.ndarray, ClassList]:
    return read_labels(path, table), table.classes


@contextmanager
def _drawn_files(drawn: Path) -> Iterator[tuple[dict[str, Path], Reader]]:
    """What either tool wrote, by stem, and how to read it."""
    if not drawn.exists():
        raise InputError(f"{drawn} is missing: check the path")
    with tempfile.TemporaryDirectory(prefix="ell-labels-") as scratch:
        folder = drawn if drawn.is_dir() else Path(scratch)
        if not drawn.is_dir():
            cvat_files.unpack(drawn, folder)
        if masks := cvat_files.find_masks(folder):
            yield _by_stem(masks[0], drawn), partial(_read_mask, masks[1])
        else:
            documents = [
                path
                for path in folder.glob("[!.]*")
                if path.suffix.lower() == ".json" and path.name not in (*TABLE_NAMES, "labels.json")
            ]
            yield _by_stem(documents, drawn), labelme_files.read_frame


def _by_stem(paths: list[Path], drawn: Path) -> dict[str, Path]:
    if not paths:
        raise InputError(
            f"{drawn} holds no labels: give the folder with labelme's JSON files, or what CVAT "
            "exports as 'Segmentation mask 1.1'"
        )
    found: dict[str, Path] = {}
    for path in sorted(paths):
        if found.setdefault(path.stem, path) != path:
            raise InputError(f"{drawn} has two labels for frame {path.stem}: remove one")
    return found


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """A scratch folder that becomes `out` once it is whole, so a failure leaves nothing behind."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is in use: choose a new or empty output folder")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        (folder := Path(scratch, out.name)).mkdir()
        yield folder
        folder.replace(out)
