"""One home's taste: its materials, drawn from a few colours that all classes share.

Sharing is deliberate. The same wood is on floors, doors and tables, the same paint on walls,
ceilings and cabinets, the same cloth on sofas, beds and curtains, so a colour names no class.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ell_sim_bridge.houses import textures
from ell_sim_bridge.houses.chance import Dice
from ell_sim_bridge.houses.textures import colour


@dataclass(frozen=True, eq=False)
class Material:
    image: np.ndarray
    """(H, W, 3) float, from 0 to 1."""
    tile_m: float | None = 1.0
    """The size of one repeat; None stretches the image once over the solid."""
    glows: bool = False
    """Shown at full brightness, whatever light falls on it."""


class Style(Dice):
    """Dice that also know the home's materials."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.ceiling_m = self.between(2.4, 2.95)
        self.skirting_m = self.between(0.07, 0.14)
        self.door_panels = self.whole(0, 3)
        self.window_rows = self.whole(1, 3)
        self.daylight = self.between(0.5, 1.6)
        self.lamp_warmth = self.between(0.0, 0.16)
        self.exposure = self.between(0.9, 1.45)
        self.whites = [self._tone((0.06, 0.16), (0.0, 0.12), (0.84, 0.97)) for _ in range(2)]
        self.neutrals = [self._tone((0.04, 0.14), (0.0, 0.3), (0.4, 0.85)) for _ in range(3)]
        self.accents = [self._tone((0.0, 1.0), (0.15, 0.48), (0.35, 0.75)) for _ in range(3)]
        self.timbers = [self._timber() for _ in range(3)]
        self.colours = self.whites + self.neutrals + self.accents

        self.woods = [Material(textures.wood(self, rgb), 0.7) for rgb in self.timbers]
        self.paints = [Material(textures.paint(self, rgb)) for rgb in self.colours]
        self.cloths = [Material(textures.weave(self, rgb), 0.5) for rgb in self.colours[1:]]
        self.cloths += [self._print(0.5) for _ in range(3)]
        self.white = self.paints[0]
        self.black = Material(textures.paint(self, np.full(3, self.between(0.08, 0.2))))
        self.steel = Material(textures.wood(self, np.full(3, self.between(0.55, 0.75))), 0.3)
        self.metal = self.pick((self.steel, self.black, self.paints[2]))
        self.stone = Material(textures.stone(self, self.pick(self.colours[:5])), 0.8)
        self.brick = Material(textures.bricks(self, self.pick(self.timbers + self.neutrals)))
        self.trim = self.pick((self.white, self.white, *self.woods[:2]))
        self.door = self.pick((self.trim, self.trim, self.finish()))
        self.books = Material(textures.book_spines(self), 0.7)
        self.leaves = Material(
            textures.stone(self, self._tone((0.2, 0.36), (0.4, 0.7), (0.3, 0.55)))
        )
        self.shade = Material(textures.paint(self, self.whites[1]), glows=True)
        self.mirror = Material(textures.reflection(self, self.whites[0] * 0.8), None)
        self.screen = Material(textures.reflection(self, np.array([0.1, 0.11, 0.13])), None)
        self.views = [Material(textures.landscape(self), None, glows=True) for _ in range(3)]
        self.pictures = [Material(textures.artwork(self), None) for _ in range(10)]
        self._boards = self._floor_boards()

    def finish(self) -> Material:
        """What a piece of hard furniture is made of."""
        return self.pick(
            self.woods if self.chance(0.55) else [*self.paints, self.white, self.black]
        )

    def cloth(self) -> Material:
        return self.pick(self.cloths)

    def floor(self, room_kind: str) -> Material:
        if room_kind in ("bathroom", "laundry") or (room_kind == "kitchen" and self.chance(0.7)):
            return self.tiles()
        if room_kind in ("bedroom", "office", "closet", "gym", "lounge") and self.chance(0.4):
            return self.cloth()
        return self._boards if self.chance(0.7) else self._floor_boards()

    def ceiling(self) -> Material:
        return self.pick(self.paints[:2]) if self.chance(0.94) else self._boards

    def wall(self, room_kind: str) -> Material:
        if room_kind == "bathroom" and self.chance(0.7):
            return self.tiles()
        if self.chance(0.25):
            return self.feature_wall()
        return self.pick(self.paints[:5])

    def feature_wall(self) -> Material:
        if self.chance(0.15):
            return self.pick((self.brick, self._boards))
        if self.chance(0.4):
            return self._print(0.8, contrast=0.35)
        return Material(textures.paint(self, (self.pick(self.accents) + self.whites[0]) / 2))

    def tiles(self) -> Material:
        return Material(textures.tiles(self, self.pick(self.colours[:6])), self.between(0.9, 1.4))

    def _floor_boards(self) -> Material:
        laying = self.pick((textures.planks, textures.planks, textures.parquet))
        return Material(laying(self, self.pick(self.timbers)), self.between(1.2, 1.7))

    def _print(self, tile_m: float, contrast: float = 0.8) -> Material:
        ground, ink = self.pick(self.colours[:4]), self.pick(self.accents)
        return Material(textures.pattern(self, ground, ground + contrast * (ink - ground)), tile_m)

    def _timber(self) -> np.ndarray:
        """From walnut to birch: darker woods are redder."""
        lightness = self.between(0, 1)
        saturation = self.between(0.35, 0.65) - 0.15 * lightness
        return colour(0.05 + 0.055 * lightness, saturation, 0.33 + 0.53 * lightness)

    def _tone(self, *hsv_ranges: tuple[float, float]) -> np.ndarray:
        return colour(*(self.between(*limits) for limits in hsv_ranges))
