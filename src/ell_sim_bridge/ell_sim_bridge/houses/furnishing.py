"""What goes into each kind of room."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ell_sim_bridge.houses import decor, fittings, seats, shell, storage
from ell_sim_bridge.houses.floor_plan import Room
from ell_sim_bridge.houses.layout import Layout
from ell_sim_bridge.houses.piece import Piece, centred, divide, middle
from ell_sim_bridge.houses.style import Style

Maker = Callable[[Style], Piece]


ESSENTIALS = {
    "living": {"sofa", "table"},
    "kitchen": {"counter", "sink", "appliances"},
    "dining": {"table", "chair"},
    "bedroom": {"bed"},
    "bathroom": {"toilet", "sink"},
    "office": {"table", "chair"},
}
ATTEMPTS = 5


def furnished(style: Style, room: Room, rooms: Sequence[Room]) -> Layout | None:
    """One room of a plan, furnished; None if its essentials do not fit."""
    for _ in range(ATTEMPTS):
        layout = Layout(style, room, rooms)
        _furnish(style, layout)
        if ESSENTIALS.get(room.kind, set()) <= {piece.label for piece in layout.instances()}:
            return layout
    return None


def _furnish(style: Style, layout: Layout) -> None:
    """Doors first, then what the room is for, then windows, lesser furniture and pictures."""
    kind = layout.room.kind
    main, extras = _RECIPES[kind]
    shell.add_doors(style, layout)
    if kind in ("living", "corridor"):
        shell.add_closed_door(style, layout)
    main(style, layout)
    if not layout.windows_m:
        _add_windows(style, layout)
    for make in extras[: 2 + round(layout.room.area_m2 / style.between(3, 4.5))]:
        layout.against_wall(make(style), corner=make in _CORNER_PIECES)
    perimeter_m = sum(wall.length_m for wall in layout.walls)
    for _ in range(round(perimeter_m / style.between(4, 8)) - (kind in ("bathroom", "laundry"))):
        make = style.pick((*[decor.picture] * 5, decor.mirror, storage.wall_shelf))
        layout.against_wall(make(style))
    shell.add_ceiling_lamps(style, layout)
    if kind in ("living", "dining", "lounge") and style.chance(0.2):
        shell.add_beams(style, layout)


def _add_windows(style: Style, layout: Layout) -> None:
    if layout.room.kind in ("bathroom", "laundry", "corridor", "closet"):
        shell.add_window(style, layout, style.between(0.6, 0.9), 1.2)
        return
    sill_m = 1.1 if layout.room.kind == "kitchen" else style.pick((0.45, 0.85, 0.95))
    for _ in range(1 + int(layout.room.area_m2 / 14)):
        shell.add_window(style, layout, style.between(0.9, 1.9), sill_m)
    for width_m in (1.0, 0.8, 0.6):
        if not layout.windows_m:
            shell.add_window(style, layout, width_m, 1.1)


def _rug(style: Style, width_m: float, depth_m: float) -> Piece:
    """Matterport3D counts rugs as floor."""
    piece = Piece("floor")
    piece.box(style.cloth(), centred(width_m), (0, depth_m), (0, 0.012))
    return piece


def _sitting_room(style: Style, layout: Layout) -> None:
    """A sofa behind a low table, facing a television."""
    for width_m in (style.between(2.0, 2.7), 1.8, 1.5):
        sofa = seats.sofa(style, width_m)
        depth_m, sofa.front_m = sofa.bounds_m()[1, 1], 0.0
        low_m, across_m = style.between(0.36, 0.48), style.between(0.5, 0.65)
        table = seats.table(style, style.between(0.7, 1.2), across_m, low_m, style.chance(0.3))
        decor.set_out(style, table, centred(0.7), across_m / 2, low_m, small=True)
        sofa.attach(table, (0, depth_m + 0.22, 0))
        if style.chance(0.75):
            sofa.attach(_rug(style, width_m, depth_m + 0.7), (0, 0.6, 0))
        if place := layout.against_wall(sofa):
            opposite = layout.walls[layout.walls.index(place[0]) - 2]
            television = storage.media_unit(style)
            if not layout.against_wall(television, [opposite], near_m=-place[1]):
                layout.against_wall(television)
            break
    if layout.room.area_m2 > 27:
        layout.against_wall(seats.sofa(style, style.between(1.5, 2.0)))
    if style.chance(0.45):
        layout.against_wall(decor.fireplace(style), near_m=0.0)
    if layout.room.area_m2 > 30 and style.chance(0.4):
        layout.in_the_open(shell.column(style), 1.0)
    if layout.room.area_m2 > 24 and style.chance(0.6):
        layout.in_the_open(_dining_set(style, 1))


def _dining_set(style: Style, chairs_a_side: int) -> Piece:
    width_m, depth_m = 0.3 + 0.55 * chairs_a_side, style.between(0.75, 0.95)
    table, chair = seats.table(style, width_m, depth_m, 0.75, style.chance(0.3)), seats.chair(style)
    decor.set_out(style, table, centred(0.7), depth_m / 2, 0.75, small=True)
    for x_m in map(middle, divide(centred(width_m - 0.2), chairs_a_side)):
        for y_m, yaw_rad in ((-0.25, 0.0), (depth_m + 0.25, math.pi)):
            table.attach(chair, (x_m, y_m, 0), yaw_rad + style.between(-0.12, 0.12))
    return table


def _dining_room(style: Style, layout: Layout) -> None:
    for chairs_a_side in (3, 2, 1):
        if layout.in_the_open(_dining_set(style, chairs_a_side), 0.7):
            return


def _kitchen(style: Style, layout: Layout) -> None:
    finish, top = style.finish(), style.pick((style.stone, style.stone, style.finish()))
    missing = ["sink", "cooker"]
    for wall_units in (True, style.chance(0.4)):
        for length in range(6 if wall_units else 3, 1, -1):
            needed = missing[: length // 2]
            units = [*needed, *(style.pick(("doors", "doors", "drawers")) for _ in range(length))]
            run = fittings.kitchen_run(
                style, style.shuffled(units[:length]), finish, top, wall_units
            )
            if layout.against_wall(run, corner=True):
                missing = missing[len(needed) :]
                break
        if wall_units:
            layout.against_wall(fittings.fridge(style), corner=True)
            _add_windows(style, layout)
    if not (style.chance(0.5) and layout.in_the_open(fittings.island(style, finish, top), 0.7)):
        layout.in_the_open(_dining_set(style, 1), 0.1)


def _bedroom(style: Style, layout: Layout) -> None:
    double_m = style.between(1.4, 1.85)
    for width_m, sides in ((double_m, (-1, 1)), (double_m, (1,)), (0.95, (-1,)), (0.95, ()))[
        style.pick((0, 0, 0, 2)) :
    ]:
        bed, stand = seats.bed(style, width_m), storage.nightstand(style)
        for side in sides:
            bed.attach(stand, (side * (width_m / 2 + 0.28), 0, 0))
        if style.chance(0.3):
            bed.attach(_rug(style, width_m + 0.1, 1.0), (0, 1.6, 0))
        if layout.against_wall(bed, near_m=0.0 if len(sides) == 2 else None, corner=True):
            break
    layout.against_wall(storage.wardrobe(style), corner=True)


def _desk(style: Style) -> Piece:
    width_m = style.between(1.1, 1.6)
    desk = seats.table(style, width_m, 0.65, 0.74)
    desk.attach(decor.television(style, style.between(0.5, 0.65)), (0, 0.08, 0.74))
    decor.set_out(style, desk, (width_m / 2 - 0.3, width_m / 2), 0.25, 0.74)
    chair = style.pick((seats.office_chair, seats.office_chair, seats.chair))(style)
    desk.attach(chair, (0, 1.08, 0), math.pi + style.between(-0.3, 0.3))
    return desk


def _notice_board(style: Style) -> Piece:
    return decor.picture(style, "board_panel")


def _bathroom(style: Style, layout: Layout) -> None:
    for make in (
        style.pick((fittings.bathtub, fittings.shower)),
        fittings.toilet,
        fittings.washstand,
    ):
        layout.against_wall(make(style), corner=make is not fittings.washstand)


def _along_walls(*makers: Maker) -> Callable[[Style, Layout], None]:
    def place(style: Style, layout: Layout) -> None:
        for make in makers:
            layout.against_wall(make(style))

    return place


def _runner(style: Style, layout: Layout) -> None:
    """A strip of carpet down a corridor."""
    short, long = sorted(layout.walls[:2], key=lambda wall: wall.length_m)
    if style.chance(0.4):
        layout.pieces.append(
            _rug(style, 0.75, long.length_m - 1).moved(short.point_m(0, 0.5), short.yaw_rad)
        )


_CORNER_PIECES = (decor.plant, decor.floor_lamp, decor.basket, seats.armchair, fittings.shower)
_SITTING_EXTRAS = (
    *(seats.armchair, storage.bookcase, decor.plant, decor.floor_lamp, storage.sideboard),
    *(seats.stool, seats.armchair, decor.radiator, storage.bookcase, decor.plant, storage.dresser),
)
_RECIPES: dict[str, tuple[Callable[[Style, Layout], None], tuple[Maker, ...]]] = {
    "living": (_sitting_room, _SITTING_EXTRAS),
    "lounge": (_sitting_room, _SITTING_EXTRAS),
    "dining": (_dining_room, (storage.sideboard, decor.plant, storage.bookcase, decor.floor_lamp)),
    "kitchen": (_kitchen, (decor.basket, storage.wall_shelf, seats.stool, decor.radiator)),
    "bedroom": (
        _bedroom,
        (
            storage.dresser,
            seats.chair,
            decor.radiator,
            decor.basket,
            _desk,
            decor.plant,
            storage.clothes_rail,
        ),
    ),
    "bathroom": (_bathroom, (decor.towel_rail, decor.basket, decor.towel_rail, fittings.shower)),
    "office": (
        _along_walls(_desk, storage.bookcase),
        (
            _notice_board,
            storage.dresser,
            decor.plant,
            seats.armchair,
            storage.bookcase,
            decor.basket,
        ),
    ),
    "laundry": (
        _along_walls(fittings.washing_machine, fittings.washing_machine),
        (decor.basket, storage.wall_shelf, storage.clothes_rail, decor.towel_rail),
    ),
    "closet": (
        _along_walls(storage.clothes_rail, storage.wardrobe),
        (storage.clothes_rail, seats.stool, decor.mirror),
    ),
    "gym": (
        _along_walls(decor.treadmill, seats.bench),
        (decor.mirror, decor.treadmill, decor.towel_rail, storage.bookcase, decor.basket),
    ),
    "corridor": (_runner, (storage.sideboard, decor.plant, decor.radiator, seats.bench)),
}
"""For each kind of room: how to place what it is for, and its extras in order of importance."""
