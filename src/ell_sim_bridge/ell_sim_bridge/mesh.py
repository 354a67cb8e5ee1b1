"""A building as triangles: what readers and the house generator produce. Metres, Z up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ell_core.classes import UNLABELLED, ClassList


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that share a texture. They are drawn from both sides, as `colours` x `texture`."""

    vertices_m: np.ndarray
    """(V, 3) float."""
    faces: np.ndarray
    """(F, 3) integer indices of vertices."""
    colours: np.ndarray | tuple[int, int, int] = (255, 255, 255)
    """One RGB colour from 0 to 255, or (V, 3) of them; light is baked into these."""
    texture: np.ndarray | None = None
    """(H, W, 3) uint8 RGB, repeating. Meshes that hold the same array share its memory."""
    uv: np.ndarray | None = None
    """(V, 2) float as in glTF: (0, 0) is a texture's top left corner, (1, 1) its bottom right."""
    labels: np.ndarray | int = UNLABELLED
    """One class id, or (F,) of them."""
    shaded: bool = False
    """Darken each face by its direction, for meshes that have no light baked in."""


@dataclass(frozen=True, eq=False)
class Scene:
    """Everything that the built-in world needs of a building."""

    meshes: Sequence[Mesh]
    """What the camera sees and the robot bumps into."""
    classes: ClassList | None = None
    """None if the scene has no labels."""
    label_meshes: Sequence[Mesh] = ()
    """Scans keep their labels on meshes of their own; if there are none, `meshes` carry them.

    The `texture` of a label mesh is (H, W) int16 class ids, and takes the place of its `labels`.
    """
    source: Mapping[str, str | int] = field(default_factory=dict)
    """What a run should record about the scene, such as its generator's version."""


# Corner i has the high x if bit 0 of i is set, the high y for bit 1 and the high z for bit 2.
_BOX_CORNERS = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
_BOX_SIDES = np.array(
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
)


def split_quads(quads: np.ndarray) -> np.ndarray:
    """(Q, 4) faces as (2 Q, 3); quad i becomes triangles 2 i and 2 i + 1."""
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def boxes(
    low_m: np.ndarray | Sequence[float],
    high_m: np.ndarray | Sequence[float],
    colour: tuple[int, int, int],
    label: int = UNLABELLED,
) -> Mesh:
    """Shaded axis-aligned boxes, from their (3,) or (N, 3) lowest and highest corners."""
    corners = np.where(_BOX_CORNERS, np.reshape(high_m, (-1, 1, 3)), np.reshape(low_m, (-1, 1, 3)))
    faces = split_quads(_BOX_SIDES) + 8 * np.arange(len(corners))[:, None, None]
    return Mesh(corners.reshape(-1, 3), faces.reshape(-1, 3), colour, labels=label, shaded=True)
