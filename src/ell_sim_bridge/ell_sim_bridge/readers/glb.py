"""Binary glTF files as meshes, in the file's own axes."""

from __future__ import annotations

import io
import json
import math
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from trimesh.exchange.gltf import load_glb
from trimesh.scene.transforms import SceneGraph

from ell_core.errors import InputError
from ell_core.files import MAX_TEXT_BYTES
from ell_sim_bridge.mesh import Mesh
from ell_sim_bridge.readers.checks import check_mesh, check_triangle_count, naming_faults

MAX_TEXELS = 2**27
"""Colour textures are shrunk to this many texels in all: 700 MB with their mipmaps."""
MAX_IMAGE_TEXELS = 8192**2
_BASIS = {"KHR_texture_basisu", "GOOGLE_texture_basis", "image/x-basis", "image/ktx2"}
_GEOMETRY_CODECS = {
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_mesh_quantization",
}
_Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], np.float32)


def read_glb(
    path: Path,
    *,
    geometry_only: bool = False,
    to_labels: Callable[[np.ndarray], np.ndarray] | None = None,
) -> list[Mesh]:
    """One mesh for each placed primitive.

    `to_labels` makes them label meshes: it turns a (H, W, 3) texture, at full size, into class ids.
    """
    with naming_faults(path):
        with path.open("rb") as file:
            _check_file(path, file, geometry_only)
            loaded = load_glb(file, skip_materials=geometry_only)
        graph = SceneGraph(base_frame=loaded["base_frame"])
        for edge in loaded["graph"]:
            graph.update(**edge)
        placed = [
            (graph[node][0], loaded["geometry"][graph[node][1]]) for node in graph.nodes_geometry
        ]
        placed = [(matrix, part) for matrix, part in placed if len(part.get("faces", ()))]
        check_triangle_count(path, sum(len(part["faces"]) for _, part in placed))
        images = {id(image): image for _, part in placed if (image := _image_of(part))}
        shrink = math.ceil(math.sqrt(sum(math.prod(i.size) for i in images.values()) / MAX_TEXELS))
        textures = {
            key: to_labels(_decode(path, image, 1)) if to_labels else _decode(path, image, shrink)
            for key, image in images.items()
        }
        meshes = [_mesh(part, matrix, textures.get(id(_image_of(part)))) for matrix, part in placed]
    return [check_mesh(path, mesh) for mesh in meshes]


def stood_up(vertices_m: np.ndarray) -> np.ndarray:
    """Y-up points in Z-up axes: (x, y, z) becomes (x, -z, y)."""
    return vertices_m @ _Y_UP_TO_Z_UP


def _check_file(path: Path, file: BinaryIO, geometry_only: bool) -> None:
    """Refuse what trimesh would quietly leave out."""
    size = path.stat().st_size
    magic, version, length, text_length = struct.unpack("<4sIII4x", file.read(20).ljust(20))
    if size >= 20 and (magic, version) != (b"glTF", 2):
        raise InputError(f"{path} is not a binary glTF 2 file: download or export it again")
    if size < length:
        raise InputError(f"{path} is cut off after {size:,} bytes: download or export it again")
    header = json.loads(file.read(min(text_length, MAX_TEXT_BYTES)))
    if codecs := _GEOMETRY_CODECS.intersection(header.get("extensionsRequired", ())):
        raise InputError(f"{path} is compressed with {min(codecs)}: export it uncompressed")
    counts = [accessor["count"] for accessor in header.get("accessors", ())]
    check_triangle_count(path, max(counts, default=0) // 3)

    images = [] if geometry_only else header.get("images", [])
    for item in (*images, *header.get("buffers", ())):
        if not item.get("uri", "data:").startswith("data:"):
            raise InputError(f"{path} refers to {item['uri']!r}: export it with all files embedded")
    marks = {*header.get("extensionsUsed", ()), *(image.get("mimeType") for image in images)}
    if images and marks & _BASIS:
        raise _undecodable(path, "Basis Universal textures")
    for view in (header["bufferViews"][i["bufferView"]] for i in images if "bufferView" in i):
        file.seek(28 + text_length + view.get("byteOffset", 0))
        try:
            Image.open(io.BytesIO(file.read(view["byteLength"])))
        except OSError:
            raise _undecodable(path, "a texture that is not PNG, JPEG or WebP") from None
    file.seek(0)


def _undecodable(path: Path, what: str) -> InputError:
    return InputError(
        f"{path} has {what}, which the built-in renderer cannot decode: use --sim habitat"
    )


def _image_of(part: dict[str, Any]) -> Image.Image | None:
    visual = part.get("visual")
    return None if visual is None or visual.uv is None else visual.material.baseColorTexture


def _decode(path: Path, image: Image.Image, shrink: int) -> np.ndarray:
    if math.prod(image.size) > MAX_IMAGE_TEXELS:
        raise InputError(f"{path} has a {image.width}x{image.height} texture: keep to 8192x8192")
    rgb = np.asarray(image.convert("RGB").reduce(shrink))
    image.close()  # or every full-size image stays in memory until the last is read
    return rgb


def _mesh(part: dict[str, Any], matrix: np.ndarray, texture: np.ndarray | None) -> Mesh:
    visual = part.get("visual")
    painted = part.get("vertex_colors") if visual is None else visual.vertex_attributes.get("color")
    colours = np.full(3, 255, np.float32)
    if visual is not None and visual.material.baseColorFactor is not None:
        colours = visual.material.baseColorFactor[:3].astype(np.float32)
    if painted is not None:
        full = 1 if painted.dtype.kind == "f" else np.iinfo(painted.dtype).max
        colours = colours / full * painted[:, :3]
    return Mesh(
        vertices_m=(part["vertices"] @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32),
        faces=part["faces"],
        colours=colours.round(),
        texture=texture,
        # trimesh turns v upwards.
        uv=None if texture is None else part["visual"].uv * (1, -1) + (0, 1),
        shaded=texture is None and painted is None,
    )
