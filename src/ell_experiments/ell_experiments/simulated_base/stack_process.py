"""The nodes of robot.launch.py, each in a process of its own."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_CLOSING_S = 40


class StackProcess(psutil.Popen):
    def node(self, package: str) -> psutil.Process:
        return next(child for child in self.children() if f"{package}.node" in child.cmdline())


@contextmanager
def robot_stack(folder: Path, **settings: object) -> Iterator[StackProcess]:
    """Its run goes to `folder`/run and its log to `folder`/log.txt. Nobody labels on its page."""
    unattended = {"page_port": 0, "label_wait_s": 0, "finish_wait_s": 0, "out": folder / "run"}
    words = [f"{name}:={value}" for name, value in {**unattended, **settings}.items()]
    command = [sys.executable, "-m", "ell_bringup", "robot", "processes:=true", *words]
    with (folder / "log.txt").open("w") as log:
        stack = StackProcess(command, stdout=log, stderr=subprocess.STDOUT)
        try:
            yield stack
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in stack.children():
                    child.resume()
                stack.terminate()
            stack.wait(_CLOSING_S)
