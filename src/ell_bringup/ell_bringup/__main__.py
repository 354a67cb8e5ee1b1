"""Run a launch file's nodes where `ros2 launch` is missing.

usage: python -m ell_bringup {sim_lifelong,robot} [processes:=true] [name:=value ...]

The nodes share this process, or with processes:=true have one each. RViz is not started.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

from ell_bringup.stack import CLOSING_S, ArgumentError, Recipe, Stack, take_flag

RECIPES = {"sim_lifelong": "ell_bringup.sim_stack", "robot": "ell_bringup.robot_stack"}
_POLL_S = 0.05


def main(words: Sequence[str] | None = None) -> None:
    name, *words = (sys.argv[1:] if words is None else words) or ["--help"]
    if name in ("-h", "--help"):
        print(__doc__)
        return
    try:
        if name not in RECIPES:
            raise ArgumentError(f"unknown launch {name!r}: choose {' or '.join(RECIPES)}")
        recipe: Recipe = import_module(RECIPES[name]).RECIPE
        if {"-h", "--help"} & set(words):
            print(__doc__, *(f"  {a.name:14}{a.description}" for a in recipe.arguments), sep="\n")
            return
        given = _parse(words)
        apart = take_flag(given, "processes")
        stack = recipe.stack(given)
        if not (find_spec("rclpy") and find_spec("ell_interfaces")):
            raise ArgumentError("ROS is missing: run `make ros`, then this after tools/with_ros.sh")
    except ArgumentError as error:
        sys.exit(f"error: {error}")
    os.environ.update(stack.environment)
    if apart:
        sys.exit(_run_apart(stack))
    _run_together(stack)


def _parse(words: Sequence[str]) -> dict[str, str]:
    given = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not (separator and name.isidentifier()):
            raise ArgumentError(f"{word!r} is no argument: write it as name:=value")
        given[name] = value
    return given


def _run_together(stack: Stack) -> None:
    from ell_ros import host

    classes = [getattr(import_module(f"{n.package}.node"), n.class_name) for n in stack.nodes]
    sys.argv[1:] = ["--ros-args", *stack.ros_arguments()]  # rclpy reads them from here
    host.main(*classes)


def _run_apart(stack: Stack) -> int:
    """As launch does: the first node to end, or Ctrl-C, stops the rest."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = ["--ros-args", *stack.ros_arguments()]
    processes: dict[str, subprocess.Popen[bytes]] = {}
    with suppress(KeyboardInterrupt):
        for node in stack.nodes:
            command = [sys.executable, "-m", f"{node.package}.node", *arguments]
            processes[node.name] = subprocess.Popen(command)
        while all(process.poll() is None for process in processes.values()):
            time.sleep(_POLL_S)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    for process in processes.values():
        process.terminate()
    deadline_s = time.monotonic() + CLOSING_S
    failed = False
    for name, process in processes.items():
        try:
            process.wait(max(deadline_s - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
        if process.wait() not in (0, -signal.SIGINT, -signal.SIGTERM):
            print(f"{name} ended with code {process.returncode}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    main()
