"""What is plumbed in or built in: kitchens, bathrooms and laundries."""

from __future__ import annotations

import math

from ell_sim_bridge.houses import decor, solids
from ell_sim_bridge.houses.piece import Piece, centred, divide, middle
from ell_sim_bridge.houses.seats import stool
from ell_sim_bridge.houses.solids import Point, turn
from ell_sim_bridge.houses.storage import cupboard
from ell_sim_bridge.houses.style import Material, Style

UNIT_M = 0.6
"""The width and depth of a kitchen unit or appliance."""
WORKTOP_M = 0.9


def _add_tap(style: Style, piece: Piece, foot_m: Point) -> None:
    x_m, y_m, z_m = foot_m
    piece.rod(style.steel, foot_m, (x_m, y_m, z_m + 0.24), 0.016)
    piece.rod(style.steel, (x_m, y_m, z_m + 0.23), (x_m, y_m + 0.16, z_m + 0.2), 0.014)


def _basin(style: Style, material: Material, height_m: float) -> Piece:
    """A bowl and its tap, to stand on a worktop."""
    piece = Piece("sink")
    bowl = [(0.15, 0), (0.19, height_m), (0.17, height_m), (0.13, 0.012), (0, 0.006)]
    piece.add(material, solids.lathe(bowl, 14, 1.35), (0, 0.28, 0))
    _add_tap(style, piece, (0, 0.06, 0))
    return piece


def _worktop(material: Material, width_m: float, depth_m: float) -> Piece:
    piece = Piece("counter")
    piece.box(material, centred(width_m), (0, depth_m), (WORKTOP_M - 0.04, WORKTOP_M))
    return piece


def _cooker(style: Style) -> Piece:
    piece, body = (
        Piece("appliances", front_m=0.8),
        style.pick((style.steel, style.white, style.black)),
    )
    piece.box(body, centred(UNIT_M), (0, UNIT_M), (0, WORKTOP_M))
    piece.face(style.screen, centred(0.48), UNIT_M + 0.004, (0.25, 0.66))
    piece.box(style.steel, centred(0.5), (UNIT_M, UNIT_M + 0.04), (0.7, 0.72))
    for x_m in (-0.15, 0.15):
        piece.box(style.black, centred(0.12, x_m), (UNIT_M, UNIT_M + 0.02), (0.79, 0.83))
        for y_m in (0.17, 0.43):
            piece.add(style.black, solids.drum(0.09, (0, 0.015), 8), (x_m, y_m, WORKTOP_M))
    hood = Piece("appliances")
    hood.box(body, centred(UNIT_M), (0, 0.48), (1.6, 1.68))
    hood.box(body, centred(0.26), (0, 0.26), (1.68, style.ceiling_m))
    piece.attach(hood)
    return piece


def kitchen_run(
    style: Style, units: list[str], finish: Material, top: Material, wall_units: bool
) -> Piece:
    """A row of units, each "sink", "cooker", "drawers" or "doors"."""
    run, splashback = Piece("counter", front_m=0.8), style.tiles()
    for unit, x in zip(units, divide(centred(UNIT_M * len(units)), len(units)), strict=True):
        at_m = middle(x), 0.0, 0.0
        if unit == "cooker":
            run.attach(_cooker(style), at_m)
            continue
        drawers = 3 if unit == "drawers" else 0
        base = cupboard(
            style, "cabinet", UNIT_M, UNIT_M - 0.02, (0, WORKTOP_M - 0.04), drawers, finish
        )
        base.attach(_worktop(top, UNIT_M, UNIT_M + 0.02))
        if unit == "sink":
            base.attach(
                _basin(style, style.pick((style.steel, style.white)), 0.04), (0, 0.02, WORKTOP_M)
            )
        else:
            decor.set_out(style, base, centred(UNIT_M), 0.2, WORKTOP_M, small=True)
        if wall_units:
            base.attach(cupboard(style, "cabinet", UNIT_M, 0.34, (1.45, 2.2), 0, finish))
            tiling = Piece("wall")
            tiling.face(splashback, centred(UNIT_M), 0.002, (WORKTOP_M, 1.45))
            base.attach(tiling)
        run.attach(base, at_m)
    return run


def island(style: Style, finish: Material, top: Material) -> Piece:
    width_m = style.between(1.2, 1.9)
    piece = _worktop(top, width_m + 0.06, 0.85)
    base = cupboard(style, "cabinet", width_m, UNIT_M, (0, WORKTOP_M - 0.04), 0, finish)
    piece.attach(base, (0, 0.22, 0))
    decor.set_out(style, piece, centred(width_m), 0.45, WORKTOP_M, small=True)
    seat = stool(style, 0.68)
    for x in divide(centred(width_m), int(width_m / 0.55)):
        piece.attach(seat, (middle(x), -0.28, 0))
    return piece


def fridge(style: Style) -> Piece:
    piece, body = (
        Piece("appliances", front_m=0.7),
        style.pick((style.steel, style.white, style.finish())),
    )
    x, top_m, split_m = (
        centred(style.between(0.6, 0.85)),
        style.between(1.55, 1.95),
        style.between(0.6, 1.2),
    )
    piece.box(body, x, (0, 0.6), (0, top_m))
    for z in ((0.05, split_m - 0.008), (split_m + 0.008, top_m)):
        piece.box(body, x, (0.6, 0.66), z, 0.02)
        piece.box(style.metal, centred(0.025, x[0] + 0.07), (0.66, 0.7), centred(0.3, middle(z)))
    return piece


def washing_machine(style: Style) -> Piece:
    piece, facing = Piece("appliances", front_m=0.6), turn(-math.pi / 2, 0)
    piece.box(style.pick((style.white, style.steel)), centred(UNIT_M), (0, UNIT_M), (0, 0.86), 0.02)
    piece.add(style.steel, solids.drum(0.21, (0, 0.025)), (0, UNIT_M, 0.42), facing)
    piece.add(style.black, solids.drum(0.16, (0, 0.035)), (0, UNIT_M, 0.42), facing)
    piece.face(style.screen, (-0.22, 0.02), UNIT_M + 0.004, (0.73, 0.8))
    return piece


def washstand(style: Style) -> Piece:
    """A basin on a cabinet or a pedestal, under a mirror."""
    if style.chance(0.7):
        width_m = style.between(0.6, 1.0)
        piece = cupboard(style, "cabinet", width_m, 0.47, (0, WORKTOP_M - 0.04), style.pick((0, 2)))
        piece.attach(_worktop(style.stone, width_m + 0.02, 0.5))
        piece.attach(_basin(style, style.white, 0.1), (0, 0, WORKTOP_M))
    else:
        piece = _basin(style, style.white, 0.14).moved((0, 0, 0.72))
        piece.add(style.white, solids.lathe([(0.13, 0), (0.08, 0.3), (0.16, 0.72)]), (0, 0.25, 0))
        piece.box(style.white, centred(0.5), (0, 0.13), (0.7, 0.86), 0.02)
        piece.front_m = 0.55
    glass, z = Piece("mirror"), (1.2, style.between(1.75, 2.0))
    glass.face(style.mirror, centred(0.58), 0.015, z)
    glass.frame(style.metal, centred(0.58), (0, 0.025), z, 0.02)
    piece.attach(glass)
    return piece


def toilet(style: Style) -> Piece:
    piece, at_m = Piece("toilet", front_m=0.5), (0, 0.42, 0)
    bowl = [(0.14, 0), (0.12, 0.18), (0.18, 0.33), (0.19, 0.4), (0.13, 0.4), (0, 0.25)]
    piece.add(style.white, solids.lathe(bowl, 14, 1.3), at_m, turn(math.pi / 2))
    piece.box(style.white, centred(0.24), (0.02, 0.3), (0, 0.38), 0.04)
    piece.box(style.white, centred(0.4), (0, 0.19), (0.38, style.between(0.72, 0.85)), 0.035)
    if style.chance(0.6):
        lid = solids.drum(0.19, (0.4, 0.435), 14, 1.3)
        piece.add(style.pick((style.white, style.finish())), lid, at_m, turn(math.pi / 2))
    return piece


def bathtub(style: Style) -> Piece:
    piece, length_m = Piece("bathtub", front_m=0.5), style.between(1.5, 1.75)
    if style.chance(0.4):
        shell = [(0.27, 0), (0.34, 0.25), (0.38, 0.58), (0.34, 0.58), (0.27, 0.18), (0, 0.14)]
        piece.add(style.white, solids.lathe(shell, 20, length_m / 0.76), (0, 0.38, 0))
    else:
        rim = Piece("bathtub")
        rim.frame(style.white, centred(length_m), (-0.56, 0), (0, 0.74), 0.08)
        for material, solid in rim.parts:
            piece.add(material, solid, rotation=turn(-math.pi / 2, 0))
        piece.box(style.white, centred(length_m - 0.1), (0.05, 0.7), (0, 0.15))
        piece.face(style.pick((style.white, style.tiles())), centred(length_m), 0.745, (0, 0.52))
    _add_tap(style, piece, (0, 0.04, 0.54))
    return piece


def shower(style: Style) -> Piece:
    """A tray, a tiled back and a half-drawn curtain."""
    piece, x = Piece("shower", front_m=0.5), centred(0.9)
    piece.box(style.white, x, (0, 0.85), (0, 0.14), 0.02)
    piece.box(style.tiles(), x, (0, 0.02), (0.1, 2.1))
    piece.rod(style.steel, (0, 0.05, 1.0), (0, 0.05, 2.0), 0.014)
    piece.rod(style.steel, (0, 0.05, 2.0), (0, 0.3, 1.98), 0.014)
    piece.add(style.steel, solids.drum(0.09, (1.95, 1.97), 10), (0, 0.3, 0))
    piece.frame(style.metal, x, (0.81, 0.84), (0.12, 2.1), 0.03)
    curtain = Piece("curtain")
    curtain.add(
        style.cloth(), decor.drape((-0.42, style.between(-0.1, 0.2)), 0.79, (0.2, 2.07), 0.025)
    )
    piece.attach(curtain)
    return piece
