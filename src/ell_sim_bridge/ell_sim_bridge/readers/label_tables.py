"""The tables that give each object of a scan its class."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ell_core.classes import MAX_CLASSES, MPCAT40, UNLABELLED, ClassList
from ell_core.errors import InputError, LabelError
from ell_core.files import read_json, read_text
from ell_sim_bridge.locate import SceneFiles

MAX_OBJECT_ID = 2**20
_NO_NAMES = {"", "unknown", "unlabeled", "undefined", "void", "remove", "delete"}


@dataclass(frozen=True, eq=False)
class LabelTable:
    """A scan's classes, and which one each of its objects has."""

    classes: ClassList
    class_of_object: np.ndarray
    """int16 class ids by object id; `UNLABELLED` for an object that has no class or no entry."""
    listed: np.ndarray
    """bool by object id: the table has this object."""
    object_of_colour: Mapping[int, int] = field(default_factory=dict)
    """HM3D only: object ids by 0xRRGGBB."""


def read_label_table(files: SceneFiles) -> LabelTable:
    """The table of a labelled Matterport3D, HM3D or Replica scene."""
    path = files.label_table
    assert path is not None
    try:
        if files.kind == "hm3d":
            return _read_hm3d(path, files.extra)
        return _read_house(path) if files.kind == "mp3d" else _read_replica(path)
    except LabelError as error:
        raise InputError(f"{path}: {error}") from None


def _table(
    path: Path,
    classes: ClassList,
    class_ids: Mapping[int, int],
    object_of_colour: Mapping[int, int] | None = None,
) -> LabelTable:
    if not class_ids:
        raise InputError(f"{path} lists no objects: download it again")
    if min(class_ids) < 0 or max(class_ids) > MAX_OBJECT_ID:
        raise InputError(f"{path} has an object id outside 0 to {MAX_OBJECT_ID}: download it again")
    table = np.full(max(class_ids) + 1, UNLABELLED, np.int16)
    table[list(class_ids)] = [i if i in classes else UNLABELLED for i in class_ids.values()]
    listed = np.isin(np.arange(len(table)), list(class_ids))
    return LabelTable(classes, table, listed, object_of_colour or {})


def _bad_line(path: Path, number: int) -> InputError:
    return InputError(f"{path} is cut off or damaged at line {number}: download it again")


def _read_house(path: Path) -> LabelTable:
    """Matterport3D: an O line names a C line, which has the class."""
    lines = [(n, line.split()) for n, line in enumerate(read_text(path).splitlines(), 1)]
    lines = [(number, words) for number, words in lines if words]
    if not lines or lines[0][1][0].upper() != "ASCII":
        raise InputError(f"{path} does not start with 'ASCII 1.1': give Matterport3D's .house file")
    promised, class_of_category, category_of_object = 0, {}, {}
    for number, words in lines:
        try:
            if words[0] == "H":
                promised = int(words[8])
            elif words[0] == "C":
                class_of_category[int(words[1])] = int(words[4])
            elif words[0] == "O":
                float(words[4])  # or the category may have lost its last digit
                category_of_object[int(words[1])] = int(words[3])
        except (IndexError, ValueError):
            raise _bad_line(path, number) from None
    if len(category_of_object) < promised:
        raise InputError(
            f"{path} is cut off after {len(category_of_object)} of its {promised} objects: "
            "download it again"
        )
    for object_id, category in category_of_object.items():
        if category >= 0 and category not in class_of_category:
            raise InputError(
                f"{path} gives object {object_id} category {category}, which it does not list: "
                "download it again"
            )
    return _table(
        path,
        MPCAT40,
        {i: class_of_category.get(c, UNLABELLED) for i, c in category_of_object.items()},
    )


def _read_replica(path: Path) -> LabelTable:
    info = read_json(path)
    try:
        classes = ClassList({int(c["id"]): c["name"] for c in info["classes"] if int(c["id"]) >= 0})
        # `id_to_label` also has the ids that were given no object.
        class_ids = dict.fromkeys(range(len(info.get("id_to_label", ()))), UNLABELLED)
        class_ids |= {int(o["id"]): int(o["class_id"]) for o in info["objects"]}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} lacks Replica's classes or objects: download it again") from None
    return _table(path, classes, class_ids)


def _read_hm3d(path: Path, mapping: Path | None) -> LabelTable:
    """Lines of id, colour, name and region. Names become Matterport3D's classes if a table says."""
    lines = read_text(path).strip().splitlines()
    if not lines or "hm3d semantic annotations" not in lines[0].lower():
        raise InputError(
            f"{path} does not start with 'HM3D Semantic Annotations': download it again"
        )
    names, object_of_colour = {}, {}
    for number, line in enumerate(lines[1:], 2):
        if not line.strip(", \t"):
            continue
        try:
            object_id, colour, name, _, *_ = next(csv.reader([line], skipinitialspace=True))
            names[int(object_id)] = _plain(name)
            object_of_colour[int(colour, 16)] = int(object_id)
        except (ValueError, csv.Error):
            raise _bad_line(path, number) from None
    if mapping:
        classes, coarse = MPCAT40, _read_hm3d_mapping(mapping)
        names = {i: coarse.get(name, name) for i, name in names.items()}
    else:
        counts = Counter(name for name in names.values() if name not in _NO_NAMES)
        classes = ClassList.from_names(sorted(n for n, _ in counts.most_common(MAX_CLASSES - 1)))
    class_ids = {i: classes.id_of(name) or UNLABELLED for i, name in names.items()}
    return _table(path, classes, class_ids, object_of_colour)


def _read_hm3d_mapping(path: Path) -> dict[str, str]:
    rows = [list(map(_plain, line.split("\t"))) for line in read_text(path).strip().splitlines()]
    if not rows or not {"raw category", "mpcat40"} <= set(rows[0]):
        raise InputError(
            f"{path} lacks the tab-separated columns raw_category and mpcat40: replace it"
        )
    raw, coarse = rows[0].index("raw category"), rows[0].index("mpcat40")
    return {row[raw]: row[coarse] for row in rows[1:] if len(row) > max(raw, coarse)}


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").strip(' "').casefold().split())
