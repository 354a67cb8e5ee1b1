"""Class lists on disk: ours, a plain list of names, labelme's, and CVAT's colour table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ell_core.classes import UNLABELLED, ClassList
from ell_core.errors import InputError, LabelError
from ell_core.files import read_json, read_text

OWN_TABLE = "classes.json"
TOOL_TABLES = ("labelmap.txt", "class_names.txt", "label_names.txt")
TABLE_NAMES = (OWN_TABLE, *TOOL_TABLES)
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
    indexed: ClassList | None = None
    """What the values of an indexed mask stand for, where that is not `classes`."""


def find_class_table(*folders: Path) -> ClassTable | None:
    """The table of some folders, of which the earlier wins.

    Where a tool's table lies beside ours, it explains the indexed and colour masks, which are what
    the tools write, and ours still gives the ids.
    """
    own, tool = (_first_table(folders, names) for names in ([OWN_TABLE], TOOL_TABLES))
    if own is None or tool is None:
        return own or tool
    classes = own.classes.merged(tool.classes)
    ids = classes.translate(np.array(list(tool.ids_by_colour.values()), int), tool.classes)
    ids_by_colour = dict(zip(tool.ids_by_colour, ids.tolist(), strict=True))
    return ClassTable(tool.path, classes, ids_by_colour, tool.classes)


def _first_table(folders: Sequence[Path], names: Sequence[str]) -> ClassTable | None:
    listings = [{path.name.lower(): path for path in folder.glob("*.*")} for folder in folders]
    found = (files[name] for files in listings for name in names if name in files)
    return next(map(read_class_table, found), None)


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
    if (any(rows) or path.name.lower() == "labelmap.txt") and not all(rows):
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
