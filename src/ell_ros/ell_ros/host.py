"""Running one node, or several, in this process until the run ends, one fails, or Ctrl-C."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ell_core.errors import EllError
from ell_core.threads import limit_spinning
from ell_ros.stack_node import StackNode

CLOSING_S = 25.0
"""How long nodes get to save their work."""
DDS_PROFILE = Path(__file__).with_name("fastdds.xml")
_POLL_S = 0.05
_LEAVING_S = 3.0
_SPIN_S = 0.25
"""Bounds the delay if the middleware loses a wake-up from another thread."""

NodeFactory = Callable[[], StackNode[Any]]


def init_ros() -> None:
    """Start rclpy, with transport settings that suit images unless the user has chosen others."""
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(DDS_PROFILE))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


def main(*factories: NodeFactory) -> NoReturn:
    """A node's entry point. Exits with 0 at the run's end or on Ctrl-C, and with 1 on a failure."""
    limit_spinning()
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda number, _: signalled.append(number))
    try:
        init_ros()
        nodes = [factory() for factory in factories]
    except (EllError, RuntimeError) as error:  # rclpy reports bad arguments as RuntimeError
        sys.exit(f"error: {error}")
    running = Host(nodes)
    while not signalled and not any(node.stopping.is_set() for node in nodes):
        time.sleep(_POLL_S)
    errors = running.stop()
    for failure in errors:
        if isinstance(failure, EllError | OSError):
            print(f"error: {failure}", file=sys.stderr)
        else:
            traceback.print_exception(failure)
    sys.stdout.flush()
    sys.stderr.flush()
    # All is saved. Neither DDS nor a download or refinement that still runs may hold up the exit.
    leaving = threading.Thread(target=running.destroy, daemon=True)
    leaving.start()
    leaving.join(_LEAVING_S)
    os._exit(1 if errors else 0)


class Host:
    """Starts nodes, each on threads of its own."""

    def __init__(self, nodes: Sequence[StackNode[Any]]) -> None:
        self._nodes = nodes
        self._spinners = [Spinner(node, node.guard) for node in nodes]
        self._workers = [node.start() for node in nodes]

    def stop(self) -> list[BaseException]:
        """Let the nodes save their work. Returns the errors that stopped any of them."""
        for node in self._nodes:
            node.stop()
        deadline_s = time.monotonic() + CLOSING_S
        for node, worker in zip(self._nodes, self._workers, strict=True):
            if node.ready:  # one that is still preparing has nothing to save
                worker.join(max(deadline_s - time.monotonic(), 0))
        return [node.error for node in self._nodes if node.error]

    def destroy(self) -> None:
        """Leave the graph, after `stop`."""
        for listening in [node.stop_listening() for node in self._nodes]:
            listening.join()
        for spinner in self._spinners:
            spinner.close()


class Spinner:
    """Each node has its own executor, since a callback costs more the more an executor holds."""

    def __init__(self, node: Node, guard: Callable[[Callable[[], None]], None]) -> None:
        """Callbacks are run through `guard`, which deals with their failures."""
        self._node, self._guard = node, guard
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._closed = threading.Event()
        self._wake = node.create_guard_condition(lambda: None)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wake.trigger()
        self._thread.join()
        self._executor.remove_node(self._node)
        self._node.destroy_node()

    def _spin(self) -> None:
        spin_once = partial(self._executor.spin_once, _SPIN_S)
        while not self._closed.is_set():
            self._guard(spin_once)
