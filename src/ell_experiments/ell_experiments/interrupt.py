"""Ctrl-C that waits for a safe moment, so that what was learned is always saved whole."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupt:
    """While entered, SIGINT and SIGTERM only set `requested`, except inside `at_once()`."""

    def __init__(self) -> None:
        self.requested = False
        self._at_once = False

    def __enter__(self) -> Interrupt:
        in_main = threading.current_thread() is threading.main_thread()
        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if in_main else ()
        self._previous = {
            number: signal.signal(number, self._handle)
            for number in signals
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # nohup
        }
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """For work that is long and safe to abandon: raises KeyboardInterrupt within it."""
        self._at_once = True
        try:
            if self.requested:
                raise KeyboardInterrupt
            yield
        except SystemError:
            if not self.requested:
                raise
            # numba reports an interrupt that lands in compiled code as a SystemError.
            raise KeyboardInterrupt from None
        finally:
            self._at_once = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.requested = True
        if self._at_once:
            self._at_once = False
            raise KeyboardInterrupt
