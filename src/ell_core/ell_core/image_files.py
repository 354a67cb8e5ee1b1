"""Colour, depth and label images on disk."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ell_core.class_files import ClassTable
from ell_core.classes import UNLABELLED, ClassList
from ell_core.errors import InputError
from ell_core.files import check_file, replacing

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
MAX_IMAGE_BYTES = 256 * 2**20
MAX_PIXELS = 64_000_000


def natural_order(stem: str) -> list[str | int]:
    """A sort key under which 'frame_9' comes before 'frame_10'."""
    return [int(p) if i % 2 else p.casefold() for i, p in enumerate(re.split("([0-9]+)", stem))]


def list_images(folder: Path) -> dict[str, Path]:
    """The images of a folder by stem, in natural order; none if there is no such folder."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*"), key=lambda p: natural_order(p.stem)):
        if path.suffix.lower() in IMAGE_SUFFIXES and found.setdefault(path.stem, path) != path:
            raise InputError(f"{found[path.stem]} and {path.name} share a stem: rename one")
    return found


def open_image(path: Path, *, header_only: bool = False) -> Image.Image:
    """Decode an image, or say why it cannot be."""
    check_file(path, MAX_IMAGE_BYTES)
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(file)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if not header_only:
                image.load()
    except Image.DecompressionBombError:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels: scale it down") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is cut off or is not an image ({error}): replace it") from None
    return image


def read_rgb(path: Path) -> np.ndarray:
    """(H, W, 3) uint8, upright as a viewer shows it, from a grey, RGB(A) or 16-bit image."""
    image = ImageOps.exif_transpose(open_image(path))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGB"))


def read_depth_m(path: Path) -> np.ndarray:
    """(H, W) float32 metres, NaN where unknown, from 16-bit millimetres."""
    image = open_image(path)
    if not image.mode.startswith("I"):
        raise InputError(f"{path} is not a 16-bit grey image: save depth in 16-bit millimetres")
    depth_mm = np.asarray(image)
    return np.where(depth_mm > 0, depth_mm.astype(np.float32) / 1000, np.float32(np.nan))


def read_labels(path: Path, table: ClassTable) -> np.ndarray:
    """Labels in the ids of `table.classes`, from a grey, indexed or colour mask."""
    image = open_image(path)
    if image.format == "JPEG":
        raise InputError(f"{path} is a JPEG, which blurs class ids: save masks as PNG")
    if image.mode in ("RGB", "RGBA") or (image.mode == "P" and table.ids_by_colour):
        rgba = np.asarray(image.convert("RGBA"))
        if table.ids_by_colour:
            return _labels_from_colours(path, rgba, table)
        if np.ptp(rgba[..., :3], axis=-1).any():
            raise InputError(
                f"{path} is a colour mask but {table.path.name} gives no colours: "
                "put the export's labelmap.txt beside it, or save an indexed PNG"
            )
    ids = np.asarray(image).astype(np.int32)
    ids = ids[..., 0] if ids.ndim == 3 else ids
    names = table.indexed if table.indexed and image.mode == "P" else table.classes
    return np.where(ids <= 255, table.classes.translate(ids & 255, names), np.int16(UNLABELLED))


def _labels_from_colours(path: Path, rgba: np.ndarray, table: ClassTable) -> np.ndarray:
    packed = np.where(rgba[..., 3] > 0, rgba[..., :3] @ [65536, 256, 1], -1)
    colours, index = np.unique(packed, return_inverse=True)
    ids = {-1: UNLABELLED, 0: UNLABELLED, **table.ids_by_colour}
    if strangers := [colour for colour in colours.tolist() if colour not in ids]:
        raise InputError(
            f"{path} has {len(strangers)} colours, such as #{strangers[0]:06x}, that {table.path} "
            "lacks: use the table of the same export, and do not smooth or rescale masks"
        )
    return np.array([ids[c] for c in colours.tolist()], np.int16)[index].reshape(packed.shape)


def _write_png(path: Path, image: Image.Image) -> None:
    with replacing(path) as scratch:
        image.save(scratch, "PNG", compress_level=1)


def write_rgb(path: Path, rgb: np.ndarray) -> None:
    _write_png(path, Image.fromarray(rgb))


def write_depth(path: Path, depth_m: np.ndarray) -> None:
    """As 16-bit millimetres; what does not fit is written as unknown."""
    depth_mm = np.rint(depth_m * 1000)
    known = (depth_mm > 0) & (depth_mm < 2**16)
    _write_png(path, Image.fromarray(np.where(known, depth_mm, 0).astype(np.uint16)))


def write_labels(
    path: Path, labels: np.ndarray, classes: ClassList, *, indexed: bool = False
) -> None:
    """As 8-bit ids. Viewers show an `indexed` file in class colours, but so does OpenCV read it."""
    image = Image.fromarray(classes.encode(labels))
    if indexed:
        image.putpalette(classes.palette()[:256].tobytes())
    _write_png(path, image)
