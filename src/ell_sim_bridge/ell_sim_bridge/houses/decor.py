"""Lamps, plants, pictures and the small things that make a room lived in."""

from __future__ import annotations

import math

import numpy as np

from ell_sim_bridge.houses import solids
from ell_sim_bridge.houses.piece import Piece, centred, divide, middle
from ell_sim_bridge.houses.solids import Span, turn
from ell_sim_bridge.houses.style import Style


def lamp(style: Style, height_m: float) -> Piece:
    """A table lamp, or a floor lamp if it is tall."""
    piece, radius_m = Piece("lighting"), 0.11 + 0.06 * height_m
    shade_m, at_m = height_m - 1.4 * radius_m, (0, radius_m, 0)
    belly_m = 0.02 if height_m > 1 else style.between(0.02, 0.08)
    stem = [
        (0.7 * radius_m, 0),
        (0.6 * radius_m, 0.02),
        (0.02, 0.03),
        (belly_m, 0.1),
        (0.015, shade_m + 0.05),
    ]
    piece.add(style.pick((style.metal, style.finish())), solids.lathe(stem, 8), at_m)
    shade = solids.lathe([(radius_m, shade_m), (radius_m * style.between(0.5, 1), height_m)])
    piece.add(style.pick((style.shade, style.cloth())), solids.two_sided(shade), at_m)
    return piece


def floor_lamp(style: Style) -> Piece:
    return lamp(style, style.between(1.4, 1.75))


def ceiling_lamp(style: Style) -> Piece:
    """Centred on the origin, flush or on a cord."""
    piece, radius_m, top_m = Piece("lighting"), style.between(0.15, 0.28), style.ceiling_m
    if style.chance(0.5):
        dome = [(0, top_m - 0.12), (0.7 * radius_m, top_m - 0.09), (radius_m, top_m)]
        piece.add(style.shade, solids.lathe(dome))
        return piece
    low_m = max(2.0, top_m - 0.65)
    piece.rod(style.metal, (0, 0, low_m + 0.2), (0, 0, top_m), 0.01)
    shade = [(radius_m, low_m), (radius_m * style.between(0.5, 1), low_m + 0.18), (0, low_m + 0.22)]
    piece.add(style.pick((style.shade, style.finish())), solids.two_sided(solids.lathe(shade)))
    piece.add(style.shade, solids.drum(0.8 * radius_m, (low_m + 0.02, low_m + 0.03), 10))
    return piece


def plant(style: Style, height_m: float | None = None) -> Piece:
    """A pot with long arching leaves, or a small tree with round ones."""
    piece, height_m = Piece("plant"), height_m or style.between(0.9, 1.7)
    pot_m, reach_m = 0.04 + 0.11 * height_m, 0.08 + 0.18 * height_m
    rim_m = 1.9 * pot_m
    pot = [
        (pot_m * style.between(0.6, 1), 0),
        (pot_m, rim_m),
        (0.9 * pot_m, rim_m),
        (0, 0.9 * rim_m),
    ]
    piece.add(style.finish(), solids.lathe(pot, 10))
    is_tree = style.chance(0.5)
    along = np.linspace(0, 1, 4 if is_tree else 5)[:, None]
    half_width = np.sin(np.pi * (0.05 + 0.9 * along)) * np.array([-1, 1])
    if is_tree:
        piece.rod(style.woods[0], (0, 0, pot_m), (0, 0, 0.95 * height_m), 0.015)
    for _ in range(round(height_m * (26 if is_tree else 12)) + 6):
        if is_tree:
            root_m, rise_m = (
                style.between(rim_m + 0.1 * height_m, 0.9 * height_m),
                style.between(0, 0.2) * height_m,
            )
        else:
            root_m, rise_m = 0.9 * rim_m, style.between(0.3, 1) * (height_m - rim_m)
        x_m = style.between(0.5, 1) * reach_m * along
        y_m = reach_m * (0.22 if is_tree else 0.13) * half_width
        z_m = root_m + rise_m * np.sin(1.9 * along) + 0.5 * y_m
        leaf = solids.sheet(np.stack(np.broadcast_arrays(x_m, y_m, z_m), axis=-1))
        piece.add(style.leaves, solids.two_sided(leaf), rotation=turn(style.between(0, math.tau)))
    return piece.moved((0, reach_m, 0))


def vase(style: Style) -> Piece:
    """Centred on the origin; a bottle, a jar or a bowl, depending on the draw."""
    piece, height_m = Piece("objects"), style.between(0.1, 0.32)
    profile_m = [(style.between(0.03, 0.09), height_m * share) for share in (0, 0.3, 0.7, 1)]
    piece.add(style.pick(style.paints), solids.lathe([*profile_m, (0, 0.9 * height_m)], 8))
    return piece


def set_out(
    style: Style, piece: Piece, x: Span, y_m: float, z_m: float, small: bool = False
) -> None:
    """Stand a few ornaments along a line on top of `piece`."""
    for x_m in map(middle, divide(x, max(1, int((x[1] - x[0]) / 0.35)))):
        kind = style.pick(("none", "none", "vase", "vase", "books", "plant", "lamp"))
        if kind == "vase":
            piece.attach(vase(style), (x_m, y_m, z_m))
        elif kind == "books":
            books = Piece("objects")
            books.box(style.books, centred(0.22), centred(0.15), (0, style.between(0.04, 0.2)))
            piece.attach(books, (x_m, y_m, z_m), style.between(-0.2, 0.2))
        elif kind != "none" and not small:
            ornament = plant(style, 0.4) if kind == "plant" else lamp(style, 0.45)
            piece.attach(ornament, (x_m, y_m - 0.15, z_m))


def basket(style: Style) -> Piece:
    """A bin, a laundry basket or a box."""
    piece, material = Piece("objects"), style.pick((style.cloth(), style.finish()))
    radius_m, top_m = style.between(0.14, 0.22), style.between(0.3, 0.6)
    if style.chance(0.4):
        piece.box(material, centred(2.4 * radius_m), (0, 2 * radius_m), (0, top_m), 0.015)
    else:
        wall = [(0.8 * radius_m, 0), (radius_m, top_m), (0.9 * radius_m, top_m), (0, 0.3 * top_m)]
        piece.add(material, solids.lathe(wall), (0, radius_m, 0))
    return piece


def picture(style: Style, label: str = "picture") -> Piece:
    """A framed picture, mirror or notice board at eye level."""
    piece, x = Piece(label, front_m=0.45), centred(style.between(0.45, 1.25))
    z = centred(style.between(0.45, 0.9), style.between(1.5, 1.65))
    surfaces = {"picture": style.pictures, "mirror": [style.mirror], "board_panel": style.paints}
    piece.face(style.pick(surfaces[label]), x, 0.018, z)
    piece.frame(style.finish(), x, (0, 0.035), z, style.between(0.015, 0.06))
    return piece


def mirror(style: Style) -> Piece:
    return picture(style, "mirror")


def television(style: Style, width_m: float) -> Piece:
    piece, casing = Piece("tv_monitor"), style.pick((style.black, style.black, style.steel))
    z = 0.09, 0.09 + 0.58 * width_m
    piece.box(casing, centred(0.35 * width_m), (0, 0.2), (0, 0.015))
    piece.box(casing, centred(0.07), (0.06, 0.09), (0, 0.2))
    piece.box(casing, centred(width_m), (0.08, 0.12), z)
    screen = style.screen if style.chance(0.75) else style.pick(style.pictures)
    piece.face(screen, centred(width_m - 0.04), 0.124, (z[0] + 0.02, z[1] - 0.02))
    return piece


def drape(x: Span, y_m: float, z: Span, fold_m: float) -> solids.Solid:
    """Cloth that hangs in folds of that depth."""
    folds = max(2, round((x[1] - x[0]) / 0.14))
    x_m = np.linspace(x[1], x[0], 4 * folds + 1)[:, None]
    wave_m = y_m + fold_m * np.sin(np.pi / 2 * np.arange(len(x_m)))[:, None]
    points_m = np.stack(np.broadcast_arrays(x_m, wave_m, np.linspace(*z, 4)), axis=-1)
    return solids.two_sided(solids.sheet(points_m))


def towel_rail(style: Style) -> Piece:
    piece, top_m = Piece("towel", front_m=0.3), style.between(1.1, 1.4)
    piece.box(style.metal, centred(0.66), (0, 0.05), centred(0.02, top_m - 0.02))
    for x in divide(centred(0.62), style.whole(1, 2), 0.04):
        piece.box(style.cloth(), x, (0.02, 0.08), (top_m - style.between(0.45, 0.7), top_m), 0.025)
    return piece


def radiator(style: Style) -> Piece:
    piece, x = Piece("objects"), centred(style.between(0.6, 1.0))
    piece.box(style.white, x, (0, 0.06), (0.16, 0.66))
    for fin in divide(x, round(x[1] / 0.045), 0.03):
        piece.box(style.white, fin, (0.06, 0.1), (0.13, 0.69))
    return piece


def fireplace(style: Style) -> Piece:
    piece, surround = (
        Piece("fireplace", front_m=0.7),
        style.pick((style.brick, style.stone, style.trim)),
    )
    width_m, top_m = style.between(1.1, 1.5), style.between(1.0, 1.25)
    piece.frame(surround, centred(width_m), (0, 0.32), (0, top_m), style.between(0.2, 0.3))
    piece.face(style.black, centred(width_m - 0.3), 0.03, (0.1, top_m - 0.1))
    piece.box(style.stone, centred(width_m + 0.1), (0, 0.48), (0, 0.1))
    piece.box(style.finish(), centred(width_m + 0.14), (0, 0.38), (top_m, top_m + 0.06))
    for tilt_m in (-0.05, 0.06):
        piece.rod(style.woods[0], (-0.22, 0.18, 0.35 + tilt_m), (0.22, 0.18 + tilt_m, 0.35), 0.05)
    set_out(style, piece, centred(width_m), 0.18, top_m + 0.06, small=True)
    return piece


def treadmill(style: Style) -> Piece:
    piece, body = Piece("gym_equipment", front_m=0.5), style.pick((style.steel, style.finish()))
    piece.box(body, centred(0.75), (0, 1.6), (0, 0.16), 0.03)
    piece.box(style.black, centred(0.52), (0.3, 1.55), (0.15, 0.175))
    for x_m in (-0.33, 0.33):
        piece.rod(body, (x_m, 0.12, 0.1), (x_m, 0.25, 1.2), 0.035)
        piece.rod(style.black, (x_m, 0.22, 1.05), (x_m, 0.75, 1.0), 0.025)
    piece.add(
        style.black,
        solids.box(centred(0.7), (0, 0.08), (0, 0.3), 0.03),
        (0, 0.25, 1.12),
        turn(0.6, 0),
    )
    return piece
