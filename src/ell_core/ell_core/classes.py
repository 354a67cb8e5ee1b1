"""Class lists. A label image is (H, W) int16: a class id from 0 to 255, or `UNLABELLED`."""

from __future__ import annotations

import colorsys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ell_core.errors import LabelError

UNLABELLED = -1
MAX_CLASSES = 255
"""Label files have 8 bits a pixel, and one value has to stand for "unlabelled"."""
MAX_NAME_LENGTH = 100


def _key(name: str) -> str:
    """'Chest of drawers' and 'chest_of_drawers' are one class."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())


class ClassList(Mapping[int, str]):
    """Names by id; immutable. Two lists are matched by name, since ids differ between tools."""

    def __init__(self, names: Mapping[int, str] | None = None) -> None:
        self._names = {int(i): name.strip() for i, name in sorted((names or {}).items())}
        self._ids: dict[str, int] = {}
        if len(self._names) > MAX_CLASSES:
            raise LabelError(f"{len(self._names)} classes are too many: the limit is {MAX_CLASSES}")
        for class_id, name in self._names.items():
            if not 0 <= class_id <= 255:
                raise LabelError(f"class {name!r} has id {class_id}: ids go from 0 to 255")
            if not _key(name) or len(name) > MAX_NAME_LENGTH or not name.isprintable():
                raise LabelError(
                    f"class name {name[:40]!r} must be 1 to {MAX_NAME_LENGTH} printable characters"
                )
            if (first := self._ids.setdefault(_key(name), class_id)) != class_id:
                raise LabelError(f"classes {first} and {class_id} are both {name!r}: rename one")

    def __getitem__(self, class_id: int) -> str:
        return self._names[class_id]

    def __iter__(self) -> Iterator[int]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"ClassList({self._names})"

    @classmethod
    def from_names(cls, names: Iterable[str], first_id: int = 1) -> ClassList:
        return cls(dict(enumerate(names, first_id)))

    @classmethod
    def from_json(cls, names: Mapping[str, str]) -> ClassList:
        return cls({int(i): name for i, name in names.items()})

    def to_json(self) -> dict[str, str]:
        return {str(i): name for i, name in self.items()}

    def id_of(self, name: str) -> int | None:
        return self._ids.get(_key(name))

    @property
    def blank_id(self) -> int:
        """The 8-bit value written for unlabelled pixels. It stays the same as classes are added."""
        return next(i for i in range(255, -1, -1) if i not in self._names)

    def merged(self, other: Mapping[int, str]) -> ClassList:
        """This list plus the names that it lacks, which keep their ids where those are free."""
        if not self:
            return ClassList(other)
        new = {i: name for i, name in other.items() if self.id_of(name) is None}
        if len(self) + len(new) > MAX_CLASSES:
            raise LabelError(f"no room for {len(new)} more classes: the limit is {MAX_CLASSES}")
        taken = {*self, self.blank_id}
        free = (i for i in (*range(1, 256), 0) if i not in taken and i not in new)
        return ClassList({**self, **{next(free) if i in taken else i: n for i, n in new.items()}})

    def with_name(self, name: str) -> ClassList:
        """This list with one more class, unless it has that name already."""
        return self.merged({1: name})

    def renamed(self, class_id: int, name: str) -> ClassList:
        if class_id not in self:
            raise LabelError(f"there is no class with id {class_id} to rename")
        return ClassList({**self, class_id: name})

    def translate(self, labels: np.ndarray, source: ClassList) -> np.ndarray:
        """Labels in `source`'s ids, in this list's ids; names that it lacks become unlabelled."""
        table = np.full(257, UNLABELLED, np.int16)  # the last entry serves index -1
        for class_id, name in source.items():
            if (own := self.id_of(name)) is not None:
                table[class_id] = own
        return table[labels]

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Labels as uint8, for files and messages."""
        return np.where(labels < 0, self.blank_id, labels).astype(np.uint8)

    def decode(self, ids: np.ndarray) -> np.ndarray:
        """uint8 ids as labels; ids that are not listed are unlabelled."""
        return self.translate(ids, self)

    def palette(self) -> np.ndarray:
        """(257, 3) uint8 colours: `palette[labels]` is a picture, black where unlabelled."""
        palette = np.zeros((257, 3), np.uint8)
        for class_id, name in self.items():
            known = MPCAT40.id_of(name)
            palette[class_id] = _MPCAT40_RGB[known - 1] if known else _spread_colour(class_id)
        return palette

    def overlay(self, rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """An even blend of a picture and its labels' colours."""
        return np.where((labels >= 0)[..., None], rgb // 2 + self.palette()[labels] // 2, rgb)


def _spread_colour(class_id: int) -> list[int]:
    """Golden-ratio hues keep neighbouring ids far apart."""
    rgb = colorsys.hsv_to_rgb(class_id * 0.618034 % 1, 0.85, 1 - 0.2 * (class_id % 3))
    return [round(255 * c) for c in rgb]


_MPCAT40_TABLE = """
wall aec7e8  floor 708090  chair 98df8a  door c5b0d5  table ff7f0e  picture d62728  cabinet 1f77b4
cushion bcbd22  window ff9896  sofa 2ca02c  bed e377c2  curtain de9ed6  chest_of_drawers 9467bd
plant 8ca252  sink 843c39  stairs 9edae5  ceiling 9c9ede  toilet e7969c  stool 637939  towel 8c564b
mirror dbdb8d  tv_monitor d6616b  shower cedb9c  column e7ba52  bathtub 393b79  counter a55194
fireplace ad494a  lighting b5cf6b  beam 5254a3  railing bd9e39  shelving c49c94  blinds f7b6d2
gym_equipment 6b6ecf  seating ffbb78  board_panel c7c7c7  furniture 8c6d31  appliances e7cb94
clothes ce6dbd  objects 17becf  misc 7f7f7f
"""
_MPCAT40_RGB = [list(bytes.fromhex(code)) for code in _MPCAT40_TABLE.split()[1::2]]
MPCAT40 = ClassList.from_names(_MPCAT40_TABLE.split()[::2])
"""Matterport3D's 40 classes, with its ids and colours. Its 0 and 41 are unlabelled."""
