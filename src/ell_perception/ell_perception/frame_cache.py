"""Results kept by frame, so that several models that are shown one frame share the work."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ell_core.frame import Frame

T = TypeVar("T")


class FrameCache:
    """An entry lasts no longer than its frame, and only the newest `size` frames have any."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: WeakKeyDictionary[Frame, dict[Hashable, Any]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def get(self, frame: Frame, kind: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            entry = self._entries.setdefault(frame, {})
            if len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]
        if kind not in entry:
            entry[kind] = compute()
        return entry[kind]
