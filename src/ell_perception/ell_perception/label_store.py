"""Every label ever given, one file each, on disk before it is acknowledged."""

from __future__ import annotations

import threading
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors.numpy import load

from ell_core.annotation import Annotation
from ell_core.camera import Intrinsics
from ell_core.classes import ClassList
from ell_core.files import write_atomic
from ell_core.frame import Frame, Viewpoint
from ell_core.pose import Pose
from ell_core.tensor_files import naming_damage, pack, read_header


def view_to_json(view: Viewpoint) -> dict[str, Any]:
    return {
        "intrinsics": np.array(astuple(view.intrinsics), float).tolist(),
        "camera": asdict(view.camera),
        "base": asdict(view.base),
        "stamp_ns": int(view.stamp_ns),
    }


def view_from_json(values: dict[str, Any]) -> Viewpoint:
    fx, fy, cx, cy, width, height = values["intrinsics"]
    camera, base = (
        Pose(tuple(values[name]["position_m"]), tuple(values[name]["quaternion_xyzw"]))
        for name in ("camera", "base")
    )
    intrinsics = Intrinsics(fx, fy, cx, cy, int(width), int(height))
    return Viewpoint(intrinsics=intrinsics, camera=camera, base=base, stamp_ns=values["stamp_ns"])


def pack_depth(depth_m: np.ndarray) -> np.ndarray:
    """The bytes of a 16-bit PNG in millimetres, 0 where depth is unknown or out of its range."""
    millimetres = np.where((depth_m > 0) & (depth_m < 65.5), depth_m * 1000 + 0.5, 0)
    return cv2.imencode(".png", millimetres.astype(np.uint16))[1]


def unpack_frame(view: Viewpoint, rgb: np.ndarray, depth: np.ndarray) -> Frame:
    """A frame from the bytes of its two image files."""
    millimetres = _decode(depth)
    depth_m = np.where(millimetres > 0, millimetres / np.float32(1000), np.float32(np.nan))
    return Frame(**vars(view), rgb=_decode(rgb)[..., ::-1].copy(), depth_m=depth_m)


def _decode(content: np.ndarray) -> np.ndarray:
    image = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("not an image")
    return image


@dataclass(eq=False)
class Record:
    """One stored label."""

    label_id: int
    key: int
    """Rises with every submission, so a corrected label keeps its id and gets a new key."""
    building: int
    view: Viewpoint
    """Where it was taken, after any corrections of the map."""
    source: Path | bytes

    @property
    def file_name(self) -> str:
        return f"{self.label_id:06d}.safetensors"

    def content(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()


def _read_record(path: Path) -> Record:
    header = read_header(path)
    with naming_damage(path):
        label_id, key, building = (int(header[name]) for name in ("label_id", "key", "building"))
        return Record(label_id, key, building, view_from_json(header["view"]), path)


class LabelStore:
    """Labels by id. With no folder they stay in memory, compressed. `read` suits any thread."""

    def __init__(self, source: Path | None = None) -> None:
        """Starts with the labels in `source`, which it only reads."""
        self.folder: Path | None = None
        self._files = threading.Lock()
        found = map(_read_record, source.glob("[0-9]*.safetensors")) if source else ()
        self.records = {record.label_id: record for record in sorted(found, key=lambda r: r.key)}
        """In order of submission."""

    def live_in(self, folder: Path) -> None:
        """From now on write to `folder`, which holds these labels already."""
        with self._files:
            self.folder = folder
            for record in self.records.values():
                record.source = folder / record.file_name

    def live_in_memory(self) -> None:
        """Stop depending on the source folder, which its owner may change or delete."""
        for label_id in self.records:
            self._detach(label_id)

    def put(self, label_id: int, key: int, building: int, annotation: Annotation) -> Record:
        frame = annotation.frame
        view = view_to_json(frame)
        images = {
            "rgb": cv2.imencode(".png", frame.rgb[..., ::-1])[1],
            "depth": pack_depth(frame.depth_m),
            "labels": cv2.imencode(".png", annotation.classes.encode(annotation.labels))[1],
        }
        content = pack(images, label_id=label_id, key=key, building=building, view=view)
        self._detach(label_id)
        record = Record(label_id, key, building, view_from_json(view), content)
        if self.folder:
            record.source = self.folder / record.file_name
            write_atomic(record.source, content)
        self.records.pop(label_id, None)
        self.records[label_id] = record
        return record

    def remove(self, label_id: int) -> None:
        self._detach(label_id)
        if self.folder:
            (self.folder / self.records[label_id].file_name).unlink()
        del self.records[label_id]

    def renumber(self, building: int, first_id: int) -> None:
        """Give a building's labels unused ids, from `first_id` up. Only before `live_in`."""
        ids = sorted(i for i, record in self.records.items() if record.building == building)
        if not ids or ids[0] >= first_id:
            return
        for new_id, old_id in enumerate(ids, max(first_id, max(self.records) + 1)):
            record = self.records[old_id]
            view, images = view_to_json(record.view), load(record.content())
            record.label_id = new_id
            record.source = pack(
                images, label_id=new_id, key=record.key, building=building, view=view
            )
        self.records = {record.label_id: record for record in self.records.values()}

    def read(self, record: Record, classes: ClassList) -> Annotation:
        """A record's label, even one that has been replaced or removed since."""
        with self._files:
            source, content = record.source, record.content()
        with naming_damage(source if isinstance(source, Path) else Path(record.file_name)):
            images = load(content)
            frame = unpack_frame(record.view, images["rgb"], images["depth"])
            return Annotation(frame, classes.decode(_decode(images["labels"])), classes)

    def copy_to(self, folder: Path) -> None:
        for record in self.records.values():
            write_atomic(folder / record.file_name, record.content())

    def _detach(self, label_id: int) -> None:
        """Take a label's bytes off the disk first: a running refinement may still read it."""
        if record := self.records.get(label_id):
            with self._files:
                record.source = record.content()
