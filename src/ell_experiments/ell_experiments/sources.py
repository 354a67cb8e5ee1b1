"""Opening what `ell replay` and `ell segment` are pointed at."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ell_core.class_files import find_class_table
from ell_core.classes import ClassList
from ell_core.errors import InputError, NoFloorError
from ell_core.frame import Frame
from ell_core.frame_folder import FrameFolder, folder_entries, is_frame_folder
from ell_core.image_files import IMAGE_SUFFIXES, list_images, read_rgb
from ell_core.recording import RecordedFrame, Recording
from ell_experiments.config import RecordingConfig
from ell_experiments.console import console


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
    from ell_robot_bridge.bag_reader import is_bag
    from ell_robot_bridge.bags import Bag

    if path.is_dir() and not is_bag(path):
        raise InputError(
            f"{path} is not a bag and has no rgb/: give a bag, or a frame folder with rgb/, "
            "depth/, K.txt and poses.txt"
        )
    return Bag(path, config)


def open_pictures(config: RecordingConfig, *, colour_only: bool) -> Recording:
    """As `open_recording`, but an image or a folder of images will do too."""
    path = config.source
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        return Photos(path.stem, {path.stem: path})
    if not is_frame_folder(path):
        images = list_images(path)
        return Photos(path.name, images) if images else open_recording(config)
    entries = folder_entries(path)
    if not colour_only and "depth" in entries:
        frames = FrameFolder(path, config.floor_z_m, with_labels=False)
        try:
            frames[0]
        except NoFloorError:
            console.print("No frame shows the floor, so depth is not used: --floor-z-m gives it")
        else:
            return frames
    if not (images := list_images(entries["rgb"])):
        raise InputError(f"{entries['rgb']} holds no image: add the colour frames")
    return Photos(path.name, images)


def own_classes(source: Path) -> ClassList:
    """The class list of a frame folder or a folder of images; empty if it has none."""
    entries = folder_entries(source) if source.is_dir() else {}
    table = find_class_table(entries.get("label", source), source) if entries else None
    return table.classes if table else ClassList()
