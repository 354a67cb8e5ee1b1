"""Cabinets, drawers and shelves."""

from __future__ import annotations

from ell_sim_bridge.houses import decor
from ell_sim_bridge.houses.piece import Piece, centred, divide, middle
from ell_sim_bridge.houses.seats import add_legs
from ell_sim_bridge.houses.solids import Span
from ell_sim_bridge.houses.style import Material, Style


def cupboard(
    style: Style,
    label: str,
    width_m: float,
    depth_m: float,
    z: Span,
    drawers: int = 0,
    finish: Material | None = None,
) -> Piece:
    """A carcass with doors, or with so many rows of drawers, and their handles."""
    piece, body = Piece(label, front_m=0.55), finish or style.finish()
    front = finish or style.pick((body, body, style.finish()))
    x, face_m = centred(width_m), depth_m - 0.02
    if z[0] == 0 and z[1] < 1.3 and not finish and style.chance(0.6):
        z = style.between(0.08, 0.18), z[1]
        add_legs(style, piece, body, x, (0, face_m), z[0])
    piece.box(body, x, (0, face_m), z)
    opening = centred(width_m - 0.03), (z[0] + (0.07 if z[0] == 0 else 0.015), z[1] - 0.02)
    piece.face(
        style.black, centred(width_m - 0.05), face_m + 0.003, (opening[1][0] + 0.01, z[1] - 0.03)
    )
    columns = divide(opening[0], max(1, round(width_m / (0.8 if drawers else 0.48))), 0.01)
    panelled = not drawers and style.chance(0.4)
    for index, column in enumerate(columns):
        for row in divide(opening[1], drawers or 1, 0.012):
            piece.box(front, column, (face_m, depth_m), row)
            if panelled:
                piece.frame(front, column, (depth_m, depth_m + 0.01), row, 0.06)
            if drawers:
                handle = centred(0.13, middle(column)), centred(0.018, middle(row))
            else:
                edge_m = column[0] + 0.04 if index % 2 else column[1] - 0.04
                height_m = min(max(1.05, row[0] + 0.12), row[1] - 0.12)
                handle = centred(0.018, edge_m), centred(0.14, height_m)
            piece.box(style.metal, handle[0], (depth_m, depth_m + 0.03), handle[1])
    return piece


def wardrobe(style: Style) -> Piece:
    return cupboard(style, "cabinet", style.between(0.9, 1.9), 0.58, (0, style.between(1.85, 2.25)))


def sideboard(style: Style) -> Piece:
    width_m, top_m = style.between(0.9, 1.7), style.between(0.7, 1.0)
    piece = cupboard(style, "cabinet", width_m, 0.42, (0, top_m))
    decor.set_out(style, piece, centred(width_m), 0.2, top_m)
    return piece


def dresser(style: Style) -> Piece:
    width_m, rows = style.between(0.7, 1.4), style.whole(3, 5)
    top_m = 0.15 + 0.21 * rows
    piece = cupboard(style, "chest_of_drawers", width_m, 0.46, (0, top_m), rows)
    decor.set_out(style, piece, centred(width_m), 0.22, top_m)
    return piece


def nightstand(style: Style) -> Piece:
    top_m = style.between(0.48, 0.62)
    piece = cupboard(style, "chest_of_drawers", 0.44, 0.38, (0, top_m), style.whole(1, 3))
    piece.attach(decor.lamp(style, style.between(0.35, 0.5)), (0, 0.02, top_m))
    return piece


def media_unit(style: Style) -> Piece:
    """A low cabinet with a television on it."""
    width_m, top_m = style.between(1.2, 1.8), style.between(0.42, 0.6)
    piece = cupboard(style, "cabinet", width_m, 0.42, (0, top_m), style.pick((0, 2)))
    piece.attach(decor.television(style, width_m * style.between(0.65, 0.9)), (0, 0.08, top_m))
    return piece


def bookcase(style: Style) -> Piece:
    piece, finish = Piece("shelving", front_m=0.55), style.finish()
    width_m, depth_m, top_m = (
        style.between(0.7, 1.5),
        style.between(0.28, 0.38),
        style.between(1.1, 2.15),
    )
    inner = centred(width_m - 0.06)
    piece.frame(finish, centred(width_m), (0, depth_m), (0, top_m), 0.03)
    if style.chance(0.7):
        piece.box(finish, inner, (0, 0.015), (0.03, top_m - 0.03))
    if width_m > 1.1:
        piece.box(finish, centred(0.025), (0.015, depth_m - 0.005), (0.03, top_m - 0.03))
    for low_m, high_m in divide((0.04, top_m), round(top_m / 0.37)):
        piece.box(finish, inner, (0.015, depth_m - 0.01), (low_m, low_m + 0.025))
        for half in divide(inner, 2, 0.04):
            if style.chance(0.7):
                books = Piece("objects")
                run = centred((half[1] - half[0]) * style.between(0.5, 1), middle(half))
                z = low_m + 0.025, high_m - style.between(0.07, 0.15)
                books.box(
                    style.pick((style.books, style.books, style.cloth())),
                    run,
                    (0.03, depth_m - 0.05),
                    z,
                )
                piece.attach(books)
    return piece


def wall_shelf(style: Style) -> Piece:
    piece, finish, x = Piece("shelving"), style.finish(), centred(style.between(0.6, 1.1))
    for z_m in (1.45, 1.85)[: style.whole(1, 2)]:
        piece.box(finish, x, (0, 0.24), (z_m, z_m + 0.035))
        decor.set_out(style, piece, x, 0.12, z_m + 0.035, small=True)
    return piece


def clothes_rail(style: Style) -> Piece:
    piece, x = Piece("furniture", front_m=0.55), centred(style.between(0.8, 1.4))
    piece.frame(style.metal, x, centred(0.03, 0.26), (0.1, 1.7), 0.03)
    piece.box(style.finish(), x, (0, 0.52), (0, 0.12))
    clothes = Piece("clothes")
    for hanger in divide((x[0] + 0.05, x[1] - 0.05), round(x[1] / 0.06), 0.04):
        y = centred(style.between(0.4, 0.5), 0.26)
        clothes.box(style.cloth(), hanger, y, (style.between(0.45, 1.0), 1.62), 0.035)
    piece.attach(clothes)
    return piece
