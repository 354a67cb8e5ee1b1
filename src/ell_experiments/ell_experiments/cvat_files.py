"""CVAT's "Segmentation mask 1.1": colour masks in SegmentationClass/, with a table of classes."""

from __future__ import annotations

import io
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from ell_core.class_files import TABLE_NAMES, ClassTable, find_class_table
from ell_core.classes import ClassList
from ell_core.errors import InputError
from ell_core.files import write_json
from ell_core.image_files import write_rgb

MASK_FOLDER = "SegmentationClass"
MAX_UNPACKED_BYTES = 2**30


class TaskWriter:
    """Writes what a CVAT task is made from: images/, labels.json and, at `close`, masks.zip."""

    def __init__(self, folder: Path, classes: ClassList) -> None:
        for name in classes.values():
            if ":" in name or name.startswith("#") or name.lower().strip("_") == "background":
                raise InputError(
                    f"CVAT's table cannot hold a class named {name!r} (it reserves ':', a leading "
                    "'#' and 'background'): rename it in classes.json"
                )
        self._folder, self._classes = folder, classes
        self._palette = _distinct_palette(classes)
        self._masks: dict[str, bytes] = {}

    def write_frame(self, stem: str, rgb: np.ndarray, labels: np.ndarray | None) -> None:
        write_rgb(self._folder / "images" / f"{stem}.png", rgb)
        if labels is not None:
            png = io.BytesIO()
            Image.fromarray(self._palette[labels]).save(png, "PNG")
            self._masks[stem] = png.getvalue()

    def close(self) -> None:
        colours = {"background": self._palette[-1]}
        colours |= {name: self._palette[i] for i, name in self._classes.items()}
        definitions = [
            {"name": name, "color": f"#{rgb.tobytes().hex()}", "type": "any", "attributes": []}
            for name, rgb in colours.items()
        ]
        write_json(self._folder / "labels.json", definitions)
        if not self._masks:
            return
        table = "".join(f"{n}:{','.join(map(str, rgb))}::\n" for n, rgb in colours.items())
        with zipfile.ZipFile(self._folder / "masks.zip", "w") as archive:
            archive.writestr("labelmap.txt", f"# label:color_rgb:parts:actions\n{table}")
            archive.writestr("ImageSets/Segmentation/default.txt", "\n".join(self._masks) + "\n")
            for stem, png in self._masks.items():
                archive.writestr(f"{MASK_FOLDER}/{stem}.png", png)


def _distinct_palette(classes: ClassList) -> np.ndarray:
    """Our colours, shifted where two classes would share one, since CVAT tells them by colour."""
    palette, taken = classes.palette(), {bytes(3)}
    for class_id in classes:
        while palette[class_id].tobytes() in taken:
            palette[class_id, 2] = (int(palette[class_id, 2]) + 1) % 256
        taken.add(palette[class_id].tobytes())
    return palette


def unpack(archive_path: Path, folder: Path) -> None:
    """Only the masks and the class table, not the pictures that an export may also hold."""

    def wanted(member: zipfile.ZipInfo) -> bool:
        parts = member.filename.lower().split("/")
        return parts[-1] in TABLE_NAMES or MASK_FOLDER.lower() in parts

    try:
        with zipfile.ZipFile(archive_path) as archive:
            members = list(filter(wanted, archive.infolist()))
            if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{archive_path} holds over {MAX_UNPACKED_BYTES // 2**20} MiB of masks: "
                    "export fewer frames"
                )
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{archive_path} cannot be unpacked ({error}): give CVAT's zip file, or a folder"
        ) from None


def find_masks(folder: Path) -> tuple[list[Path], ClassTable] | None:
    """The masks of an export and their table. labelme's VOC converter writes this layout too."""
    roots = [
        path
        for path in (*folder.glob("*"), *folder.glob("[!_.]*/*"))  # a zip may add one level
        if path.is_dir() and path.name.lower() == MASK_FOLDER.lower()
    ]
    if not roots:
        return None
    if len(roots) > 1:
        raise InputError(f"{folder} holds {len(roots)} exports: give one of them")
    if (table := find_class_table(roots[0].parent)) is None:
        raise InputError(f"{roots[0]} has no labelmap.txt beside it: add the one of its export")
    return [path for path in roots[0].rglob("[!.]*") if path.suffix.lower() == ".png"], table
