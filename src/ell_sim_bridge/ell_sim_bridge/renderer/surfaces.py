"""Meshes packed into the flat arrays that the renderer reads and the cache stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ell_sim_bridge.mesh import Mesh
from ell_sim_bridge.renderer.tree import build_tree

MAX_MIP_LEVELS = 16
_LIGHT = np.array([0.3, 0.5, 0.81])
"""The direction that `shaded` meshes are lit from; it gives each side of a box its own tone."""
_AMBIENT = 0.5


class Surfaces(NamedTuple):
    """F triangles in the order of their tree, with all that their three corners carry."""

    triangles_m: np.ndarray
    """(F, 3, 3) float32."""
    boxes_m: np.ndarray
    links: np.ndarray
    """The tree, as `build_tree` describes it."""
    colours: np.ndarray
    """(F, 3, 3) uint8."""
    labels: np.ndarray
    """(F,) int16."""
    uv: np.ndarray
    """(F, 3, 2) float32."""
    textures: np.ndarray
    """(F,) int32 rows of `mips`; -1 for none."""
    mips: np.ndarray
    """(T, `MAX_MIP_LEVELS`, 3) int64: first texel, width and height of each level of a texture."""
    texels: np.ndarray
    """int32: red in the low byte, then green and blue; or class ids."""


def pack(meshes: Sequence[Mesh]) -> Surfaces:
    """Lay out meshes that have at least one face between them."""
    images = {id(mesh.texture): mesh.texture for mesh in meshes if mesh.texture is not None}
    rows = {key: row for row, key in enumerate(images)}
    parts = [_corners(mesh, rows.get(id(mesh.texture), -1)) for mesh in meshes]
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    del parts
    order, boxes_m, links = build_tree(columns[0])
    triangles_m, colours, labels, uv, textures = (column.take(order, axis=0) for column in columns)
    mips, texels = _pack_textures(list(images.values()))
    return Surfaces(triangles_m, boxes_m, links, colours, labels, uv, textures, mips, texels)


def triangles_of(meshes: Sequence[Mesh]) -> np.ndarray:
    """(F, 3, 3) float32: only the geometry that `pack` would keep."""
    return np.concatenate([np.asarray(m.vertices_m, np.float32)[_distinct(m)[0]] for m in meshes])


def _distinct(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Faces and their labels, less those that repeat another: files store both windings."""
    faces = np.asarray(mesh.faces, np.int64)
    labels = np.broadcast_to(np.asarray(mesh.labels, np.int16), len(faces))
    a, b, c = np.sort(faces, axis=1).T
    keys = np.stack([a << 32 | b, c << 16 | (labels + 1)])
    order = np.lexsort(keys)
    keep = np.ones(len(faces), bool)
    keep[order[1:]] = np.diff(keys[:, order]).any(axis=0)
    return faces[keep], labels[keep]


def _corners(mesh: Mesh, texture_row: int) -> tuple[np.ndarray, ...]:
    faces, labels = _distinct(mesh)
    vertices_m = np.asarray(mesh.vertices_m, np.float32)
    triangles_m = vertices_m.take(faces, axis=0)
    colours = np.clip(mesh.colours, 0, 255).astype(np.uint8)
    colours = np.broadcast_to(colours, vertices_m.shape).take(faces, axis=0)
    if mesh.shaded:
        a, b, c = triangles_m.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        lit = np.abs(normals @ _LIGHT) / np.maximum(np.linalg.norm(normals, axis=1), 1e-20)
        tone = (_AMBIENT + (1 - _AMBIENT) * lit).astype(np.float32)
        colours = (colours * tone[:, None, None]).astype(np.uint8)
    uv = (
        np.zeros((len(vertices_m), 2))
        if mesh.uv is None
        else np.nan_to_num(mesh.uv, posinf=0, neginf=0)
    )
    uv = uv.astype(np.float32).take(faces, axis=0)
    return triangles_m, colours, labels, uv, np.full(len(faces), texture_row, np.int32)


def _pack_textures(images: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    mips = np.zeros((len(images), MAX_MIP_LEVELS, 3), np.int64)
    total = 0
    for image, levels in zip(images, mips, strict=True):
        height, width = image.shape[:2]
        for level in levels:
            level[:] = total, width, height
            if image.ndim == 3:  # class ids cannot be blended, so their levels are all the first
                total += width * height
                width, height = max(width // 2, 1), max(height // 2, 1)
        total = int(levels[-1, 0]) + width * height

    texels = np.zeros(total, np.int32)
    for image, levels in zip(images, mips, strict=True):
        if image.ndim == 2:
            texels[levels[0][0] :][: image.size] = image.ravel()
            continue
        rgba = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
        for first, width, height in levels.tolist():
            rgba = cv2.resize(rgba, (width, height), interpolation=cv2.INTER_AREA)
            texels[first : first + width * height] = rgba.view("<i4").ravel()
    return mips, texels
