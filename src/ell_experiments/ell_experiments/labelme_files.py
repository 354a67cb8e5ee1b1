"""labelme's files: beside each picture, a JSON list of shapes that are painted in order."""

from __future__ import annotations

import base64
import io
import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field, ValidationError

from ell_core.classes import UNLABELLED, ClassList
from ell_core.errors import InputError, LabelError
from ell_core.files import read_json, write_atomic, write_json
from ell_core.image_files import MAX_PIXELS, write_rgb

VERSION = "5.5.0"
"""A labelme that has mask shapes."""
MAX_SHAPES = 10_000
_ERASERS = ("__ignore__", "_background_")
_LINE_WIDTH_PX, _POINT_RADIUS_PX = 10, 5
"""As labelme's own converters draw them."""

_Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]


class _Shape(BaseModel):
    label: str
    points: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=1)
    shape_type: (
        Literal[
            "polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point",
            "points", "mask",
        ]
        | None
    ) = None  # fmt: skip
    mask: str | None = None


class _Document(BaseModel):
    shapes: list[_Shape] = Field(max_length=MAX_SHAPES)
    height: int | None = Field(None, alias="imageHeight")
    width: int | None = Field(None, alias="imageWidth")


def write_names(folder: Path, classes: ClassList) -> None:
    """The file that `labelme --labels` takes."""
    write_atomic(folder / "labels.txt", "".join(f"{n}\n" for n in (*_ERASERS, *classes.values())))


def write_frame(
    folder: Path, stem: str, rgb: np.ndarray, labels: np.ndarray | None, classes: ClassList
) -> None:
    """Each class is one mask shape, which unlike a polygon keeps every pixel."""
    write_rgb(folder / f"{stem}.png", rgb)
    if labels is None:
        return
    present = [i for i in np.unique(labels).tolist() if i != UNLABELLED]
    document = {
        "version": VERSION,
        "flags": {},
        "shapes": [_mask_shape(classes[i], labels == i) for i in present],
        "imagePath": f"{stem}.png",
        "imageData": None,
        "imageHeight": labels.shape[0],
        "imageWidth": labels.shape[1],
    }
    write_json(folder / f"{stem}.json", document)


def _mask_shape(name: str, mask: np.ndarray) -> dict[str, Any]:
    rows, columns = np.nonzero(mask)
    top, bottom, left, right = map(int, (rows.min(), rows.max(), columns.min(), columns.max()))
    png = io.BytesIO()
    Image.fromarray(mask[top : bottom + 1, left : right + 1].astype(np.uint8)).save(png, "PNG")
    return {
        "label": name,
        "points": [[left, top], [right, bottom]],
        "group_id": None,
        "description": "",
        "shape_type": "mask",
        "flags": {},
        "mask": base64.b64encode(png.getvalue()).decode(),
    }


def read_frame(path: Path, shape: tuple[int, int]) -> tuple[np.ndarray, ClassList]:
    """(H, W) int16 labels of a frame of that shape, and the names of their ids."""
    try:
        document = _Document.model_validate(read_json(path))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is not as labelme writes it ({place}: {first['msg']}): save it again there"
        ) from None
    if (document.height or shape[0], document.width or shape[1]) != shape:
        raise InputError(
            f"{path} was drawn on a {document.width}x{document.height} picture but its frame is "
            f"{shape[1]}x{shape[0]}: label at full size"
        )
    canvas, classes = Image.new("I", shape[::-1], UNLABELLED), ClassList()
    for number, drawn in enumerate(document.shapes, 1):
        try:
            if drawn.label.strip() not in _ERASERS:
                classes = classes.with_name(drawn.label)
            class_id = None if drawn.label.strip() in _ERASERS else classes.id_of(drawn.label)
            _paint(canvas, drawn, UNLABELLED if class_id is None else class_id)
        except (LabelError, ValueError, OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{path}: shape {number} cannot be used ({error}): redo it") from None
    return np.asarray(canvas).astype(np.int16), classes


def _paint(canvas: Image.Image, shape: _Shape, class_id: int) -> None:
    draw, points = ImageDraw.Draw(canvas), shape.points
    if shape.shape_type == "mask":
        mask = Image.open(io.BytesIO(base64.b64decode(shape.mask or "")))
        if mask.width * mask.height > MAX_PIXELS:
            raise ValueError(f"its mask has over {MAX_PIXELS:,} pixels")
        corner = round(points[0][0]), round(points[0][1])
        draw.bitmap(corner, Image.fromarray(np.asarray(mask.convert("L")) > 0), fill=class_id)
    elif shape.shape_type == "rectangle":
        xs, ys = zip(*points, strict=True)
        draw.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=class_id)
    elif shape.shape_type in ("circle", "point", "points"):
        is_circle = shape.shape_type == "circle"
        radius = math.dist(points[0], points[-1]) if is_circle else _POINT_RADIUS_PX
        for x, y in points[:1] if is_circle else points:
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=class_id)
    elif shape.shape_type in ("line", "linestrip"):
        draw.line(points, fill=class_id, width=_LINE_WIDTH_PX, joint="curve")
    elif len(points) < 3:
        raise ValueError("a polygon needs three corners")
    else:
        draw.polygon(points, fill=class_id)
