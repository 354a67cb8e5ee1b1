"""Points as sensor_msgs/PointCloud2, and back."""

from __future__ import annotations

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from ell_core.classes import ClassList
from ell_core.errors import InputError
from ell_core.outputs import SemanticCloud
from ell_ros.messages import as_array, header

_DATATYPES = {"<f4": PointField.FLOAT32, "<i4": PointField.INT32}


def points_message(points_map_m: np.ndarray, time_ns: int, **extra: np.ndarray) -> PointCloud2:
    """(N, 3) points in the map frame; each `extra` field is (N,) float32 or int32."""
    columns = {**dict(zip("xyz", np.asarray(points_map_m, np.float32).T, strict=True)), **extra}
    records = np.empty(len(points_map_m), [(name, c.dtype) for name, c in columns.items()])
    for name, column in columns.items():
        records[name] = column
    fields = [
        PointField(name=name, offset=4 * i, datatype=_DATATYPES[column.dtype.str], count=1)
        for i, (name, column) in enumerate(columns.items())
    ]
    return PointCloud2(
        header=header(time_ns),
        height=1,
        width=len(records),
        fields=fields,
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=as_array(records.view(np.uint8), "B"),
        is_dense=True,
    )


def read_points(message: PointCloud2) -> np.ndarray:
    """(N, 3) float32."""
    return np.stack([_read_field(message, axis, "<f4") for axis in "xyz"], axis=1)


def cloud_message(cloud: SemanticCloud, classes: ClassList, time_ns: int) -> PointCloud2:
    red, green, blue = classes.palette()[cloud.labels].astype(np.uint32).T
    rgb = (red << 16 | green << 8 | blue).view(np.float32)  # packed as RViz and PCL expect it
    return points_message(cloud.points_map_m, time_ns, rgb=rgb, label=cloud.labels.astype(np.int32))


def read_cloud(message: PointCloud2) -> SemanticCloud:
    labels = _read_field(message, "label", "<i4").astype(np.int16)
    return SemanticCloud(read_points(message), labels)


def _read_field(message: PointCloud2, name: str, code: str) -> np.ndarray:
    wanted = name, _DATATYPES[code]
    offsets = [field.offset for field in message.fields if (field.name, field.datatype) == wanted]
    if not offsets or message.is_bigendian:
        raise InputError(f"a point cloud has no little-endian {np.dtype(code)} '{name}': add it")
    layout = {"names": [name], "formats": [code], "offsets": offsets[:1]}
    return np.frombuffer(message.data, {**layout, "itemsize": message.point_step})[name]  # type: ignore[call-overload]
