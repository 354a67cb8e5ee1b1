"""`semantic.ply`: a labelled point cloud that MeshLab, CloudCompare and Open3D open."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ell_core.classes import ClassList
from ell_core.files import write_atomic
from ell_core.outputs import SemanticCloud


def write_semantic_ply(path: Path, cloud: SemanticCloud, classes: ClassList) -> None:
    """Each point has its class's colour and, as `label`, its id; header comments name the ids."""
    vertices = np.empty(len(cloud.labels), [("xyz", "<f4", 3), ("rgb", "u1", 3), ("label", "u1")])
    vertices["xyz"] = cloud.points_map_m
    vertices["rgb"] = classes.palette()[cloud.labels]
    vertices["label"] = classes.encode(cloud.labels)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        # Many readers stop at the first "end_header", wherever it stands.
        *(f"comment class {i} {n.replace('end_header', 'end header')}" for i, n in classes.items()),
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue", "label")),
        "end_header\n",
    ]
    write_atomic(path, "\n".join(header).encode("ascii", "backslashreplace") + vertices.tobytes())
