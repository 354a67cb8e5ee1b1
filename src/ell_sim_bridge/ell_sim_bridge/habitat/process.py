"""Starts the Habitat worker, talks to it, and explains how it failed."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ell_core.errors import EllError
from ell_sim_bridge.habitat import worker

INSTALL_URL = "https://github.com/facebookresearch/habitat-sim#installation"
VERSIONS = ("0.3.1", "0.3.2", "0.3.3", "0.3.4")
REPLY_TIMEOUT_S = 600.0
"""Long enough to load the largest scans on a CPU."""
EXIT_TIMEOUT_S = 5.0
LOG_TAIL_BYTES = 2**14
_DRIVER_FIX = "install libegl1 and a driver (without a GPU, Mesa: libegl-mesa0 libgl1-mesa-dri)"
_GRAPHICS_FIXES = {
    "unable to find CUDA device": "use --habitat-gpu -1, which needs no NVIDIA GPU",
    "GLX context does not": "use Habitat's headless build, or --habitat-gpu 0 with this one",
    "DISPLAY not detected": "install Habitat's headless build, or set DISPLAY",
    "WindowlessEglApplication": _DRIVER_FIX,
    "WindowlessContext": _DRIVER_FIX,
    "libEGL.so": _DRIVER_FIX,
    "libOpenGL.so": "install libopengl0",
}
"""By what Habitat or the loader prints; the most telling words come first."""


class HabitatError(EllError):
    """Habitat could not start, could not use a scene, or died."""


class WorkerProcess:
    """A running worker that has imported habitat_sim. It ends when this process does."""

    def __init__(self, python: Path | None) -> None:
        self._python = python.expanduser() if python else Path(sys.executable)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._failure: str | None = None
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(REPLY_TIMEOUT_S)
            self._process = self._start(theirs.fileno(), foreign=python is not None)
            self._stream = ours.makefile("rwb")
        self.version: str = self.call("load")["version"]
        """As habitat_sim gives it: 0.3.4 still calls itself 0.3.3."""
        if not re.match(f"({'|'.join(map(re.escape, VERSIONS))})(?![0-9])", self.version):
            self.close()
            raise HabitatError(
                f"{self._python} has habitat-sim {self.version}: install {VERSIONS[0]} to "
                f"{VERSIONS[-1]} ({INSTALL_URL})"
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def call(self, request: str, **arguments: Any) -> dict[str, Any]:
        """One of `worker.Habitat`'s methods. After a failure, every call raises the same error."""
        if self._failure is None:
            try:
                worker.send(self._stream, {"request": request, **arguments})
                reply = worker.receive(self._stream)
            except TimeoutError:
                self._failure = (
                    f"the Habitat worker gave no answer for {REPLY_TIMEOUT_S:.0f} s: check the "
                    "graphics driver and the free memory, or use --sim builtin"
                )
            except (EOFError, OSError):
                self._failure = self._explain(request, None)
            except BaseException:
                self.close()  # half a message may be left unread, and would answer the next request
                raise
            else:
                if "error" not in reply:
                    return reply
                self._failure = self._explain(request, reply["error"])
            self.close()
        raise HabitatError(self._failure)

    def close(self) -> None:
        """The worker holds nothing worth saving, so it is simply ended."""
        self._failure = self._failure or "the Habitat worker was closed: open the world again"
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._stream.close()
        self._log.close()

    def _start(self, descriptor: int, foreign: bool) -> subprocess.Popen[bytes]:
        environment = dict(os.environ)
        if foreign:  # a sourced ROS points these at the packages of another Python
            environment.pop("PYTHONPATH", None)
            environment.pop("PYTHONHOME", None)
        try:
            return subprocess.Popen(
                [self._python, worker.__file__, str(descriptor)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=environment,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C is for the host, which still has a run to save
            )
        except OSError as error:
            self._log.close()
            raise HabitatError(
                f"cannot run {self._python} ({error.strerror}): set --habitat-python to the "
                "python program of Habitat's environment"
            ) from None

    def _explain(self, request: str, exception: str | None) -> str:
        """Why a request failed: the worker either reported an exception or is gone."""
        if exception is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(EXIT_TIMEOUT_S)
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
        lines = [_tidy(line) for line in self._log.read().decode(errors="replace").splitlines()]
        lines = [line for line in lines if line]
        if request in ("load", "open"):
            for words, fix in _GRAPHICS_FIXES.items():
                if cause := next((line for line in lines if words in line), None):
                    return f"Habitat could not start its EGL graphics ({cause}): {fix}"
        cause = _tidy(exception) if exception else self._how_it_ended(lines)
        if request == "load":
            return (
                f"{self._python} cannot import habitat_sim ({cause}): install it ({INSTALL_URL}) "
                "and name its Python with --habitat-python, or use --sim builtin"
            )
        if exception:
            return f"Habitat failed ({cause}): check the scene's files, or use --sim builtin"
        return (
            f"the Habitat worker died ({cause}): check the free memory and the scene's files, "
            "then run again"
        )

    def _how_it_ended(self, log_lines: list[str]) -> str:
        status = self._process.returncode
        if status == -signal.SIGKILL:
            return "killed, as happens when memory runs out"
        ending = signal.strsignal(-status) if status and status < 0 else f"exit status {status}"
        return f"{ending}; its last words: {log_lines[-1]}" if log_lines else str(ending)


def _tidy(text: str) -> str:
    return " ".join(text.split())[-300:]
