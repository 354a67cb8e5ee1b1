"""Running one node, or several, in this process until the run ends, one fails, or Ctrl-C."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ell_core.errors import EllError
from ell_ros.stack_node import StackNode

CLOSING_S = 25.0
"""How long nodes get to save their work."""
DDS_PROFILE = Path(__file__).with_name("fastdds.xml")
_POLL_S = 0.05

NodeFactory = Callable[[], StackNode[Any]]


def init_ros() -> None:
    """Start rclpy, with transport settings that suit images unless the user has chosen others."""
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(DDS_PROFILE))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


def main(*factories: NodeFactory) -> NoReturn:
    """A node's entry point. Exits with 0 at the run's end or on Ctrl-C, and with 1 on a failure."""
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda number, _: signalled.append(number))
    errors: list[BaseException]
    try:
        init_ros()
        errors = host([factory() for factory in factories], lambda: bool(signalled))
    except (EllError, RuntimeError) as error:  # rclpy reports bad arguments as RuntimeError
        errors = [error]
    for failure in errors:
        if isinstance(failure, EllError | OSError):
            print(f"error: {failure}", file=sys.stderr)
        else:
            traceback.print_exception(failure)
    rclpy.try_shutdown()
    sys.stdout.flush()
    sys.stderr.flush()
    # All is saved. A download or a refinement may still be running, and must not hold up the exit.
    os._exit(1 if errors else 0)


def host(nodes: Sequence[StackNode[Any]], interrupted: Callable[[], bool]) -> list[BaseException]:
    """Run nodes until one of them stops, then close them all. Returns their errors."""
    spinners = [_Spinner(node) for node in nodes]
    workers = [node.start() for node in nodes]
    while not interrupted() and not any(node.stopping.is_set() for node in nodes):
        time.sleep(_POLL_S)
    for node in nodes:
        node.stop()
    deadline_s = time.monotonic() + CLOSING_S
    for node, worker in zip(nodes, workers, strict=True):
        if node.ready:  # one that is still preparing has nothing to save
            worker.join(max(deadline_s - time.monotonic(), 0))
    errors = [node.error for node in nodes if node.error]
    for spinner in spinners:
        spinner.close()
    return errors


class _Spinner:
    """Each node has its own executor, since a callback costs more the more an executor holds."""

    def __init__(self, node: StackNode[Any]) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._closed = threading.Event()
        self._wake = node.create_guard_condition(lambda: None)
        self._thread = node.spawn(self._spin)

    def close(self) -> None:
        self._closed.set()
        self._wake.trigger()
        self._thread.join()
        self._executor.remove_node(self._node)
        self._node.destroy_node()

    def _spin(self) -> None:
        while not self._closed.is_set():
            self._node.guard(self._executor.spin_once)
