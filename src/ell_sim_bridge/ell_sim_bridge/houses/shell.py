"""The fabric of a room: floor, walls, ceiling, doors, windows and the lamps overhead."""

from __future__ import annotations

import math

import numpy as np

from ell_sim_bridge.houses import decor, solids
from ell_sim_bridge.houses.floor_plan import WALL_M
from ell_sim_bridge.houses.layout import WALL_GAP_M, Layout
from ell_sim_bridge.houses.piece import Piece, centred, divide, middle
from ell_sim_bridge.houses.solids import Span
from ell_sim_bridge.houses.style import Material, Style
from ell_sim_bridge.houses.walls import Wall

DOOR_HEIGHT_M = 2.05
CASING_M = 0.08
RECESS_M = 0.12
FLOOR_FACET_M = 0.2
"""Finer than the walls', since the floor shows the furniture's shadows."""


def door_leaf(style: Style, width_m: float, rows: int) -> Piece:
    piece, x = Piece("door"), centred(width_m)
    piece.box(style.door, x, (0.01, 0.045), (0.01, DOOR_HEIGHT_M - 0.01))
    for z in divide((0.1, DOOR_HEIGHT_M - 0.06), rows, 0.14) if rows else ():
        piece.frame(style.door, centred(width_m - 0.24), (0, 0.055), z, 0.03)
    piece.box(style.metal, (x[0] + 0.05, x[0] + 0.18), (0.045, 0.08), (1.0, 1.025))
    return piece


def _add_casing(style: Style, piece: Piece, x: Span, y: Span) -> None:
    """Two posts and a lintel. They reach 5 mm into the opening, to hide the wall's edge."""
    top_m = DOOR_HEIGHT_M - 0.005
    piece.box(style.trim, (x[0] - CASING_M, x[0] + 0.005), y, (0, top_m))
    piece.box(style.trim, (x[1] - 0.005, x[1] + CASING_M), y, (0, top_m))
    piece.box(style.trim, (x[0] - CASING_M, x[1] + CASING_M), y, (top_m, top_m + CASING_M))


def add_doors(style: Style, layout: Layout) -> None:
    """Frame each doorway, and swing the room's own door wide open, against a wall."""
    for wall in layout.walls:
        for x, doorway in wall.doorways:
            wall.holes.append((x, (-1, DOOR_HEIGHT_M)))
            casing = Piece("door")
            _add_casing(style, casing, x, (-WALL_M / 2, 0.02))
            layout.pieces.append(casing.moved(wall.point_m(0), wall.yaw_rad))
            if doorway.has_leaf and doorway is layout.room.doorways[0]:
                _add_open_leaf(style, layout, wall, x)


def _add_open_leaf(style: Style, layout: Layout, wall: Wall, x: Span) -> None:
    width_m = x[1] - x[0]
    leaf = door_leaf(style, width_m, style.door_panels)
    for hinge_m, end_m, side in zip(x, wall.span_m, (-1, 1), strict=True):
        if abs(end_m - hinge_m) < 0.3:
            at_m, swing_rad = (
                wall.point_m(hinge_m + side * 0.085, 0.03 + width_m / 2),
                side * math.pi / 2,
            )
        else:
            at_m, swing_rad = wall.point_m(hinge_m + side * (0.02 + width_m / 2), 0.03), 0.0
        if layout.put(leaf, at_m, wall.yaw_rad + swing_rad):
            return


def add_closed_door(style: Style, layout: Layout) -> None:
    """A way out of the house, which stays shut."""
    door = door_leaf(style, 0.9, style.whole(0, 3))
    _add_casing(style, door, centred(0.9), (-WALL_GAP_M, 0.06))
    door.front_m = 0.8
    layout.against_wall(door, outer=True)


def add_window(style: Style, layout: Layout, width_m: float, sill_m: float) -> None:
    """A recessed window in an outer wall, often with curtains or a blind."""
    piece = Piece("window", front_m=0.45)
    x, z = centred(width_m), (sill_m, min(style.ceiling_m - 0.25, 2.25))
    piece.face(style.pick(style.views), x, -RECESS_M, z)
    piece.frame(
        style.trim, centred(width_m + 0.1), (-RECESS_M, 0.005), (z[0] - 0.05, z[1] + 0.05), 0.06
    )
    piece.box(style.trim, centred(width_m + 0.16), (0, 0.04), (z[0] - 0.03, z[0] + 0.012))
    for pane in divide(x, max(1, round(width_m / 0.65))):
        piece.frame(style.trim, pane, (-RECESS_M, 0.04 - RECESS_M), z, 0.04)
        for _, bar_m in divide(z, style.window_rows)[:-1]:
            piece.box(style.trim, pane, (-RECESS_M, 0.03 - RECESS_M), centred(0.025, bar_m))
    if sill_m < 1.0 and style.chance(0.6):
        piece.attach(_curtains(style, x, z[1] + 0.12))
    elif style.chance(0.6):
        piece.attach(_blind(style, x, (z[1] - style.between(0.25, 0.9) * (z[1] - z[0]), z[1])))
    if place := layout.against_wall(piece, outer=True, near_m=0.0):
        wall, x_m = place
        wall.holes.append((centred(width_m, x_m), z))
        layout.windows_m.append((*wall.point_m(x_m, 0.3)[:2], middle(z)))


def _curtains(style: Style, x: Span, top_m: float) -> Piece:
    pair, cloth, bottom_m = Piece("curtain"), style.cloth(), style.pick((0.03, 0.03, 0.7))
    pair.box(style.metal, (x[0] - 0.3, x[1] + 0.3), (0.07, 0.095), (top_m, top_m + 0.025))
    for span in (
        (x[0] - 0.27, x[0] + style.between(0.1, 0.35)),
        (x[1] - style.between(0.1, 0.35), x[1] + 0.27),
    ):
        curtain = Piece("curtain")
        curtain.add(cloth, decor.drape(span, 0.085, (bottom_m, top_m), 0.035))
        pair.attach(curtain)
    return pair


def _blind(style: Style, x: Span, z: Span) -> Piece:
    piece, material = Piece("blinds"), style.pick((style.white, style.finish()))
    slat = solids.two_sided(solids.panel(x, (0, 0), centred(0.06), 1, facet_m=1))
    for z_m in np.arange(z[1] - 0.02, z[0], -0.06):
        piece.add(material, slat, (0, -0.025, z_m), solids.turn(0.6, 0))
    return piece


def add_ceiling_lamps(style: Style, layout: Layout) -> None:
    """One for about every four metres each way."""
    lamp = decor.ceiling_lamp(style)
    x, y = (
        divide((low, high), max(1, round((high - low) / 4))) for low, high in layout.room.inside_m.T
    )
    for x_m in map(middle, x):
        for y_m in map(middle, y):
            layout.pieces.append(lamp.moved((x_m, y_m, 0)))
            layout.lamps_m.append((x_m, y_m, style.ceiling_m - 0.55))


def add_beams(style: Style, layout: Layout) -> None:
    x, y = map(tuple, layout.room.inside_m.T)
    material = style.pick((style.white, *style.woods))
    for x_m in map(middle, divide(x, 2 * max(1, round((x[1] - x[0]) / 2.6)))):
        beam = Piece("beam")
        beam.box(material, centred(0.14, x_m), y, (style.ceiling_m - 0.16, style.ceiling_m))
        layout.pieces.append(beam)


def column(style: Style) -> Piece:
    piece, material = Piece("column"), style.pick((style.white, style.brick, style.trim))
    piece.box(material, centred(0.3), (0, 0.3), (0, style.ceiling_m), style.pick((0, 0.12)))
    return piece


def surfaces(style: Style, layout: Layout) -> list[Piece]:
    """Floor, ceiling and walls, once the holes are known. They overlap, so no seam can open."""
    x, y = map(tuple, layout.room.outline_dm.T / 10)
    floor, ceiling = Piece("floor"), Piece("ceiling")
    floor.add(style.floor(layout.room.kind), solids.panel(x, y, (0, 0), 1, FLOOR_FACET_M))
    ceiling.add(style.ceiling(), solids.panel(x, y, centred(0, style.ceiling_m), -1))
    finishes = [style.wall(layout.room.kind)] * 4
    if style.chance(0.3):
        finishes[style.whole(0, 3)] = style.feature_wall()
    walls = [_wall(style, *pair) for pair in zip(layout.walls, finishes, strict=True)]
    return [floor, ceiling, *walls]


def _wall(style: Style, wall: Wall, finish: Material) -> Piece:
    piece, z = Piece("wall"), (-0.01, style.ceiling_m + 0.01)
    piece.add(finish, solids.pierced_panel(centred(wall.length_m + 0.02), z, wall.holes, 0.28))
    edges_m = sorted([*wall.span_m, *(edge for x, _ in wall.doorways for edge in x)])
    for x in zip(edges_m[::2], edges_m[1::2], strict=True):
        piece.face(style.trim, x, 0.012, (0, style.skirting_m))
        piece.add(style.trim, solids.panel(x, (0, 0.012), centred(0, style.skirting_m), 1, 1.0))
    return piece.moved(wall.point_m(0), wall.yaw_rad)
