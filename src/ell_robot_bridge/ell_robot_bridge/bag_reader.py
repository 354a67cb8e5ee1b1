"""Opening ROS 1 and ROS 2 bags through rosbags, with its failures as one-line errors."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from ell_core.errors import InputError

_STORAGE_SUFFIXES = (".mcap", ".db3", ".bag")


def is_bag(path: Path) -> bool:
    return bool(_parts(path))


def _parts(path: Path) -> list[Path]:
    """A rosbag2 folder, one storage file, or the files of a folder that has no metadata."""
    if not path.is_dir():
        return [path] if path.is_file() and path.suffix in _STORAGE_SUFFIXES else []
    if (path / "metadata.yaml").is_file():
        return [path]
    return sorted(part for part in path.iterdir() if part.suffix in _STORAGE_SUFFIXES)


class BagReader:
    """An open bag; a context manager."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not (parts := _parts(path)):
            raise InputError(f"{path} is not a bag: give a rosbag2 folder, .mcap, .db3 or .bag")
        with self._explained():
            # Bags older than Iron carry no definitions; the ones read here have not changed since.
            self._reader = AnyReader(parts, default_typestore=get_typestore(Stores.ROS2_HUMBLE))

    def __enter__(self) -> BagReader:
        with self._explained():
            self._reader.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def first_messages(self, *types: str) -> dict[str, Any]:
        """The first message of each topic that has one of these types."""
        names = {c.topic for c in self._reader.connections if c.msgtype in types and c.msgcount}
        firsts = (next(self.messages([name]), None) for name in sorted(names))
        return {first[0]: first[2] for first in firsts if first}

    def topics_named(self, name: str) -> set[str]:
        """ROS 1 bags may spell a topic with or without the leading slash."""
        return {
            c.topic for c in self._reader.connections if c.topic.lstrip("/") == name.lstrip("/")
        }

    def messages(
        self, names: Collection[str], start_ns: int | None = None, stop_ns: int | None = None
    ) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of recording and message, for times from `start_ns` to before `stop_ns`."""
        connections = [c for c in self._reader.connections if c.topic in names]
        if not connections:
            return
        with self._explained():
            for connection, time_ns, data in self._reader.messages(connections, start_ns, stop_ns):
                yield connection.topic, time_ns, self._reader.deserialize(data, connection.msgtype)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage surfaces as the errors of any of five codecs
            reason = " ".join(str(error).split()) or type(error).__name__
            raise InputError(
                f"{self._path} is cut off or damaged ({reason}): repair it with `mcap recover`, "
                "`ros2 bag reindex` or `rosbag reindex`"
            ) from error
