"""Things to sit, lie and eat on."""

from __future__ import annotations

import math

from ell_sim_bridge.houses import solids
from ell_sim_bridge.houses.piece import Piece, centred, divide, middle
from ell_sim_bridge.houses.solids import Span, turn
from ell_sim_bridge.houses.style import Material, Style


def add_legs(
    style: Style, piece: Piece, material: Material, x: Span, y: Span, top_m: float
) -> None:
    """Four legs, square or round and splayed, inside a rectangle."""
    is_round, thick_m = style.chance(0.5), style.between(0.035, 0.06)
    splay_m = min(style.between(0, 0.12) * top_m, 0.06)
    for x_m, dx in zip(x, (1, -1), strict=True):
        for y_m, dy in zip(y, (1, -1), strict=True):
            if is_round:
                foot = x_m + dx * 0.03, y_m + dy * 0.03, 0.0
                top = foot[0] + dx * splay_m, foot[1] + dy * splay_m, top_m
                piece.rod(material, top, foot, 0.55 * thick_m, taper=0.65)
            else:
                piece.box(
                    material, (x_m, x_m + dx * thick_m), (y_m, y_m + dy * thick_m), (0, top_m)
                )


def cushion(style: Style, width_m: float, height_m: float, lean_rad: float = 0.35) -> Piece:
    """Leans back from the origin, which is under its lower edge."""
    piece = Piece("cushion")
    pad = solids.box(centred(width_m), centred(0.15), (0, height_m), 0.07)
    piece.add(style.cloth(), pad, rotation=turn(lean_rad, 0) @ turn(style.between(-0.1, 0.1), 1))
    return piece


def sofa(style: Style, width_m: float, label: str = "sofa") -> Piece:
    """A sofa, sometimes with a chaise; at one seat's width it is an armchair."""
    piece, cloth = Piece(label, front_m=0.4), style.cloth()
    depth_m, seat_m, back_m = (
        style.between(0.8, 0.95),
        style.between(0.4, 0.47),
        style.between(0.72, 0.95),
    )
    arm_m, soft_m = style.between(0.08, 0.22), style.between(0.03, 0.1)
    base_m = style.pick((0.02, 0.1, 0.17))
    x, inner = centred(width_m), centred(width_m - 2 * arm_m)
    add_legs(
        style,
        piece,
        style.pick(style.woods),
        centred(width_m - 0.08),
        (0.04, depth_m - 0.08),
        base_m + 0.02,
    )
    piece.box(cloth, inner, (0.02, depth_m - 0.03), (base_m, seat_m - 0.12), 0.02)
    piece.box(cloth, centred(width_m - 0.02), (0, 0.18), (base_m, back_m - 0.06), soft_m)
    arm_top_m = style.between(0.55, 0.68)
    for arm in ((x[0], inner[0]), (inner[1], x[1])):
        piece.box(cloth, arm, (0.01, depth_m - 0.02), (base_m, arm_top_m), soft_m)
    seats = divide(inner, max(1, round(width_m / style.between(0.7, 1.0))), 0.01)
    for seat in seats:
        piece.box(cloth, seat, (0.16, depth_m), (seat_m - 0.14, seat_m), 0.05)
        pad = solids.box(seat, (0, 0.18), (0, back_m - seat_m + 0.04), 0.07)
        piece.add(cloth, pad, (0, 0.17, seat_m - 0.04), turn(0.2, 0))
    if width_m > 2.2 and style.chance(0.5):
        piece.box(cloth, seats[0], (depth_m - 0.04, depth_m + 0.55), (0.02, seat_m), 0.05)
    for seat in style.shuffled(seats)[: style.whole(0, 3)]:
        size_m = style.between(0.36, 0.46)
        at_m = middle(seat) + style.between(-0.08, 0.08), 0.47, seat_m - 0.02
        piece.attach(cushion(style, size_m, size_m), at_m, style.between(-0.3, 0.3))
    return piece


def armchair(style: Style) -> Piece:
    return sofa(style, style.between(0.75, 0.95), "chair")


def chair(style: Style) -> Piece:
    """A dining chair with a padded, slatted or spindle back."""
    piece, frame = Piece("chair"), style.finish()
    seat = style.pick((frame, style.cloth()))
    width_m, top_m = style.between(0.4, 0.48), style.between(0.8, 1.02)
    x = centred(width_m)
    add_legs(style, piece, frame, centred(width_m - 0.02), (0.02, 0.44), 0.43)
    piece.box(seat, x, (0.01, 0.46), (0.42, 0.46 if seat is frame else 0.49), 0.015)
    back = style.pick(("padded", "slats", "spindles"))
    if back == "padded":
        pad = solids.box(x, (0, 0.05), (0, top_m - 0.45), 0.024)
        piece.add(seat, pad, (0, 0.04, 0.45), turn(0.1, 0))
        return piece
    for post in ((x[0], x[0] + 0.035), (x[1] - 0.035, x[1])):
        piece.box(frame, post, (0, 0.035), (0.45, top_m))
    for slat in divide((0.6, top_m + 0.02), 3, 0.05)[0 if back == "slats" else 2 :]:
        piece.box(frame, centred(width_m - 0.07), (0.005, 0.03), slat)
    if back == "spindles":
        for spindle in map(middle, divide(centred(width_m - 0.07), 4)):
            piece.rod(frame, (spindle, 0.02, 0.45), (spindle, 0.02, top_m - 0.03), 0.011)
    return piece


def office_chair(style: Style) -> Piece:
    piece, cloth = Piece("chair"), style.pick((style.black, style.cloth()))
    for spoke in range(5):
        angle = spoke * math.tau / 5
        foot = 0.28 * math.cos(angle), 0.28 + 0.28 * math.sin(angle), 0.03
        piece.rod(style.metal, (0, 0.28, 0.12), foot, 0.022)
    piece.rod(style.metal, (0, 0.28, 0.1), (0, 0.28, 0.44), 0.028)
    piece.box(cloth, centred(0.48), (0.05, 0.53), (0.42, 0.51), 0.04)
    piece.box(style.metal, centred(0.06), (0.02, 0.05), (0.44, 0.65))
    piece.box(cloth, centred(0.44), (0.01, 0.09), (0.58, style.between(0.9, 1.15)), 0.04)
    for side in (-1, 1):
        piece.box(style.black, centred(0.05, side * 0.26), (0.1, 0.4), (0.65, 0.68))
        piece.rod(style.metal, (side * 0.23, 0.25, 0.45), (side * 0.26, 0.25, 0.66), 0.014)
    return piece


def stool(style: Style, height_m: float = 0.42) -> Piece:
    piece, radius_m = Piece("stool"), style.between(0.17, 0.23)
    if height_m < 0.5 and style.chance(0.6):
        piece.add(
            style.cloth(), solids.drum(radius_m + 0.04, (0, height_m)), (0, radius_m + 0.04, 0)
        )
        return piece
    seat = solids.drum(radius_m, (height_m - 0.05, height_m))
    piece.add(style.pick((style.finish(), style.cloth())), seat, (0, radius_m, 0))
    legs = centred(1.4 * radius_m), centred(1.4 * radius_m, radius_m)
    add_legs(style, piece, style.finish(), *legs, height_m - 0.04)
    return piece


def bench(style: Style) -> Piece:
    piece, x = Piece("seating", front_m=0.5), centred(style.between(0.9, 1.3))
    add_legs(style, piece, style.finish(), x, (0.01, 0.37), 0.39)
    piece.box(style.pick((style.cloth(), style.finish())), x, (0, 0.38), (0.38, 0.46), 0.02)
    return piece


def table(style: Style, width_m: float, depth_m: float, top_m: float, oval: bool = False) -> Piece:
    """On four legs, two slabs or, if oval, a pedestal."""
    piece, frame = Piece("table"), style.finish()
    top, thick_m = (
        style.pick((frame, frame, style.finish(), style.stone)),
        style.between(0.025, 0.06),
    )
    under_m, centre_m = top_m - thick_m, (0, depth_m / 2, 0)
    if oval:
        piece.add(top, solids.drum(depth_m / 2, (under_m, top_m), 20, width_m / depth_m), centre_m)
        foot_m = 0.3 * depth_m
        profile_m = [(foot_m, 0), (foot_m, 0.03), (0.05, 0.1), (0.04, under_m / 2), (0.08, under_m)]
        piece.add(frame, solids.lathe(profile_m), centre_m)
        return piece
    piece.box(top, centred(width_m), (0, depth_m), (under_m, top_m))
    x, y = centred(width_m - 0.06), (0.03, depth_m - 0.03)
    if style.chance(0.25):
        for slab in ((x[0], x[0] + 0.04), (x[1] - 0.04, x[1])):
            piece.box(frame, slab, y, (0, under_m))
        return piece
    add_legs(style, piece, frame, x, y, under_m)
    rail = (0.12, 0.14) if top_m < 0.6 else (under_m - 0.07, under_m)
    if style.chance(0.6):
        piece.box(frame, centred(width_m - 0.1), (0.05, depth_m - 0.05), rail)
    return piece


def bed(style: Style, width_m: float) -> Piece:
    piece, frame = Piece("bed", front_m=0.55), style.pick((style.finish(), style.cloth()))
    x, length_m = centred(width_m), style.between(2.0, 2.12)
    base_m, top_m, head_m = (
        style.pick((0.02, 0.16)),
        style.between(0.48, 0.62),
        style.between(0.85, 1.3),
    )
    add_legs(style, piece, frame, x, (0.02, length_m), base_m + 0.02)
    piece.box(frame, x, (0.05, length_m), (base_m, top_m - 0.2), 0.015)
    ends = [((0.0, 0.07), head_m), ((length_m - 0.03, length_m + 0.03), top_m + 0.15)]
    slatted = style.chance(0.35)
    for y, height_m in ends[: style.pick((1, 1, 2))]:
        if slatted:
            piece.frame(frame, x, y, (0.2, height_m), 0.07)
            for slat in divide(centred(width_m - 0.14), round(width_m / 0.16), 0.09):
                piece.box(frame, slat, centred(0.02, middle(y)), (0.25, height_m - 0.05))
        else:
            piece.box(frame, x, y, (base_m, height_m), 0.025)
    sheet = style.pick((style.white, style.cloth()))
    piece.box(sheet, centred(width_m - 0.06), (0.07, length_m - 0.05), (top_m - 0.22, top_m), 0.06)
    duvet = centred(width_m + 0.04), (0.62, length_m - 0.01), (top_m - 0.28, top_m + 0.05)
    piece.box(style.cloth(), *duvet, 0.08)
    if style.chance(0.6):
        throw = centred(width_m + 0.07), centred(0.5, 1.6), (top_m - 0.33, top_m + 0.065)
        piece.box(style.cloth(), *throw, 0.08)
    pillow = cushion(style, min(0.65, width_m - 0.3), 0.45, style.between(0.6, 1.3))
    for side in divide(x, 1 if width_m < 1.3 else 2):
        piece.attach(pillow, (middle(side), 0.54, top_m + 0.02))
    return piece
