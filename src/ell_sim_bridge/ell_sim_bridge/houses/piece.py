"""A labelled object under construction.

In a piece's own frame x runs along its width and is centred, y runs from its back (0, against the
wall) to its front, and z is up from the floor.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ell_sim_bridge.houses import solids
from ell_sim_bridge.houses.solids import Point, Solid, Span
from ell_sim_bridge.houses.style import Material


def centred(length_m: float, centre_m: float = 0.0) -> Span:
    return centre_m - length_m / 2, centre_m + length_m / 2


def divide(span: Span, count: int, gap_m: float = 0.0) -> list[Span]:
    """Equal parts of a span, each shortened by a gap."""
    length_m = (span[1] - span[0]) / count
    return [centred(length_m - gap_m, span[0] + (i + 0.5) * length_m) for i in range(count)]


def middle(span: Span) -> float:
    return (span[0] + span[1]) / 2


@dataclass(eq=False)
class Piece:
    """One instance of a class, and the other pieces that stand on it or belong beside it."""

    label: str
    """An mpcat40 name."""
    front_m: float = 0.0
    """Floor to keep clear in front of it."""
    parts: list[tuple[Material, Solid]] = field(default_factory=list)
    companions: list[Piece] = field(default_factory=list)

    def add(
        self,
        material: Material,
        solid: Solid,
        at_m: Point = (0, 0, 0),
        rotation: np.ndarray | None = None,
    ) -> None:
        self.parts.append(
            (material, solid.moved(at_m, np.eye(3) if rotation is None else rotation))
        )

    def box(self, material: Material, x: Span, y: Span, z: Span, radius_m: float = 0.0) -> None:
        self.parts.append((material, solids.box(x, y, z, radius_m)))

    def rod(
        self, material: Material, start_m: Point, end_m: Point, radius_m: float, taper: float = 1.0
    ) -> None:
        self.parts.append((material, solids.rod(start_m, end_m, radius_m, taper)))

    def face(self, material: Material, x: Span, y_m: float, z: Span) -> None:
        """An upright rectangle that looks to the front."""
        self.parts.append((material, solids.panel(x, (y_m, y_m), z, 1)))

    def frame(self, material: Material, x: Span, y: Span, z: Span, bar_m: float) -> None:
        """Four bars just inside an upright rectangle."""
        for x_m, inward in zip(x, (bar_m, -bar_m), strict=True):
            self.box(material, (x_m, x_m + inward), y, z)
        for z_m, inward in zip(z, (bar_m, -bar_m), strict=True):
            self.box(material, (x[0] + bar_m, x[1] - bar_m), y, (z_m, z_m + inward))

    def attach(self, other: Piece, at_m: Point = (0, 0, 0), yaw_rad: float = 0.0) -> None:
        self.companions.append(other.moved(at_m, yaw_rad))

    def moved(self, offset_m: Point, yaw_rad: float = 0.0) -> Piece:
        rotation = solids.turn(yaw_rad)
        parts = [(material, solid.moved(offset_m, rotation)) for material, solid in self.parts]
        companions = [other.moved(offset_m, yaw_rad) for other in self.companions]
        return Piece(self.label, self.front_m, parts, companions)

    def instances(self) -> Iterator[Piece]:
        """This piece and all its companions, leaving out any that is only a grouping."""
        if self.parts:
            yield self
        for other in self.companions:
            yield from other.instances()

    def bounds_m(self) -> np.ndarray:
        """(2, 3): the low and the high corner of its own parts."""
        points_m = np.concatenate([solid.points_m for _, solid in self.parts])
        return np.array([points_m.min(axis=0), points_m.max(axis=0)])
