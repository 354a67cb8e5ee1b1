"""Class lists on disk: ours, a plain list of names, labelme's, and CVAT's colour table."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from ell_core.classes import UNLABELLED, ClassList
from ell_core.errors import InputError, LabelError
from ell_core.files import read_json, read_text

TABLE_NAMES = ("classes.json", "labelmap.txt", "class_names.txt", "label_names.txt")
_NOT_PAINTED = {"_background_", "background"}
"""What labelme and CVAT call the pixels that nobody marked."""
_COLOUR_ROW = re.compile(r"(.+?)\s*:\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?")


@dataclass(frozen=True)
class ClassTable:
    """What it takes to read the masks of one export."""

    path: Path
    classes: ClassList
    ids_by_colour: dict[int, int] = field(default_factory=dict)
    """Class id by 0xRRGGBB; empty where the masks hold ids."""


def find_class_table(folder: Path) -> ClassTable | None:
    """The table in a folder. Where there are several, the first of `TABLE_NAMES` wins."""
    files = {path.name.lower(): path for path in folder.glob("*.*")}
    return next((read_class_table(files[name]) for name in TABLE_NAMES if name in files), None)


def read_classes(path: Path) -> ClassList:
    return read_class_table(path).classes


def read_class_table(path: Path) -> ClassTable:
    try:
        table = _read_json_table(path) if path.suffix.lower() == ".json" else _read_text_table(path)
    except LabelError as error:
        raise InputError(f"{path}: {error}") from None
    if not table.classes:
        raise InputError(f"{path} lists no class: add at least one")
    return table


def _read_json_table(path: Path) -> ClassTable:
    names = read_json(path)
    if not isinstance(names, dict) or not all(
        key.strip().isdecimal() and isinstance(name, str) for key, name in names.items()
    ):
        raise InputError(f'{path} does not give names by id: write it as {{"1": "wall"}}')
    return ClassTable(path, ClassList.from_json(names))


def _read_text_table(path: Path) -> ClassTable:
    """One class a line, numbered from 0 as both tools do; labelme's `__ignore__` has no number."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    lines = [line for line in lines if line and line != "__ignore__" and not line.startswith("#")]
    rows = [_COLOUR_ROW.fullmatch(line) for line in lines]
    if any(rows) and not all(rows):
        raise InputError(f"{path}: line {lines[rows.index(None)]!r} is not 'name:r,g,b': repair it")
    names = [row[1] if row else line for row, line in zip(rows, lines, strict=True)]
    classes = ClassList({i: n for i, n in enumerate(names) if n.lower() not in _NOT_PAINTED})
    ids_by_colour: dict[int, int] = {}
    for class_id, row in enumerate(filter(None, rows)):
        colour = int(row[2]) << 16 | int(row[3]) << 8 | int(row[4])
        if colour in ids_by_colour:
            raise InputError(f"{path} gives {row[1]!r} another class's colour: recolour one")
        ids_by_colour[colour] = class_id if class_id in classes else UNLABELLED
    return ClassTable(path, classes, ids_by_colour)
