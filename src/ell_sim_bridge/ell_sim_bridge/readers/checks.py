"""What every mesh reader refuses, and how it says so."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ell_core.errors import EllError, InputError
from ell_sim_bridge.mesh import Mesh

MAX_TRIANGLES = 20_000_000
MAX_COORDINATE_M = 10_000
"""Beyond this, float32 no longer resolves a millimetre."""


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Parsers meet a damaged file with any exception at all; report it as that file's fault."""
    try:
        yield
    except (EllError, MemoryError):
        raise
    except Exception as error:
        fault = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(
            f"{path} is cut off or damaged ({fault}): download or export it again"
        ) from error


def check_triangle_count(path: Path, count: int) -> None:
    if count == 0:
        raise InputError(f"{path} has no triangles: export the building as a mesh")
    if count > MAX_TRIANGLES:
        raise InputError(
            f"{path} has {count:,} triangles, past the limit of {MAX_TRIANGLES:,}: simplify it"
        )


def check_mesh(path: Path, mesh: Mesh) -> Mesh:
    """The mesh, if the renderer's unchecked loops can take it."""
    count = len(mesh.vertices_m)
    if mesh.faces.dtype.kind not in "iu" or mesh.faces.min() < 0 or mesh.faces.max() >= count:
        raise InputError(f"{path} has a face with a vertex that it lacks: export it again")
    if not (np.abs(mesh.vertices_m) <= MAX_COORDINATE_M).all():
        raise InputError(
            f"{path} has a vertex that is not within {MAX_COORDINATE_M:,} m of the origin: "
            "export it in metres, near the origin"
        )
    if mesh.uv is not None and mesh.uv.shape != (count, 2):
        raise InputError(f"{path} has vertices without texture coordinates: export it again")
    return mesh
