"""Opening what `ell replay` and `ell segment` are pointed at."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ell_core.classes import ClassList
from ell_core.errors import InputError
from ell_core.frame import Frame
from ell_core.frame_folder import FrameFolder, is_frame_folder
from ell_core.image_files import IMAGE_SUFFIXES, list_images, read_rgb
from ell_core.recording import RecordedFrame, Recording
from ell_experiments.config import RecordingConfig


class Photos:
    """Images with no depth or pose, as a `Recording`."""

    classes: ClassList | None = None

    def __init__(self, name: str, paths: dict[str, Path]) -> None:
        self.name, self._paths = name, paths

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[RecordedFrame]:
        for stem, path in self._paths.items():
            yield RecordedFrame(stem, Frame.from_photo(read_rgb(path)))


def open_recording(config: RecordingConfig) -> Recording:
    """A frame folder or a bag."""
    path = config.source
    if not path.exists():
        raise InputError(f"{path} is missing: give a frame folder or a bag")
    if is_frame_folder(path):
        return FrameFolder(path, config.floor_z_m)
    from ell_robot_bridge.bags import open_bag

    return open_bag(path, config)


def open_pictures(config: RecordingConfig, *, colour_only: bool) -> Recording:
    """As `open_recording`, but an image or a folder of images will do too."""
    path = config.source
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        return Photos(path.stem, {path.stem: path})
    if is_frame_folder(path):
        entries = {entry.name.lower(): entry for entry in path.iterdir()}
        if colour_only or "depth" not in entries:
            path = entries["rgb"]
    if images := {} if is_frame_folder(path) else list_images(path):
        return Photos(path.name, images)
    return open_recording(config)
