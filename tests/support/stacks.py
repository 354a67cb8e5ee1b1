"""Real stacks of nodes for tests, and a node from which to use them. Call `require_ros` first."""

import itertools
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import rclpy
from rclpy.node import Node

from ell_bringup.stack import Stack
from ell_ros import qos
from ell_ros.host import Host, Spinner, init_ros

PATIENCE_S = 180.0
"""Only a broken test waits this long. The first run compiles numba's loops."""
_numbers = itertools.count()


def new_namespace() -> str:
    return f"test_{os.getpid()}_{next(_numbers)}"


def wait_for(condition: Callable[[], object], what: str = "the condition"):
    """The condition's first true value."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def start_ros() -> None:
    if not rclpy.ok():
        init_ros()


@contextmanager
def launched(log: Path, launch: str = "sim_lifelong", **arguments) -> Iterator[subprocess.Popen]:
    """`python -m ell_bringup` in a process group of its own, which ends with the block."""
    words = [f"{name}:={value}" for name, value in arguments.items()]
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "ell_bringup", launch, *words],
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def hosted(stack: Stack, *more: type) -> Iterator[dict]:
    """A stack's nodes and `more` in this process, by name. Afterwards each has its `error`."""
    start_ros()
    classes = [getattr(import_module(f"{n.package}.node"), n.class_name) for n in stack.nodes]
    nodes = [c(cli_args=["--ros-args", *stack.ros_arguments()]) for c in (*classes, *more)]
    host = Host(nodes)
    try:
        yield {node.get_name(): node for node in nodes}
    finally:
        host.stop()
        host.destroy()


class User(Node):
    """A user's own node, made with plain rclpy."""

    def __init__(self, namespace: str) -> None:
        start_ros()
        super().__init__("user", namespace=namespace)
        self._spinner = Spinner(self, lambda spin: spin())
        self._clients_by_name: dict = {}

    def __enter__(self):
        return self

    def __exit__(self, *_) -> None:
        self._spinner.close()

    def listen(self, kind, topic: str, profile=qos.EVENTS) -> list:
        """A list that fills with the topic's messages."""
        messages: list = []
        self.create_subscription(kind, topic, messages.append, profile)
        return messages

    def call(self, kind, name: str, /, **fields):
        if name not in self._clients_by_name:
            self._clients_by_name[name] = self.create_client(kind, name)
        client = self._clients_by_name[name]
        wait_for(client.service_is_ready, f"service {name}")
        future = client.call_async(kind.Request(**fields))
        wait_for(future.done, f"the answer of {name}")
        return future.result()
