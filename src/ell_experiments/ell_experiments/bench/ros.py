"""An episode through the ROS nodes against `ell run`, and the latency of topics and services."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

from pydantic import Field

from ell_core.errors import EllError
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_policy.config import AgentConfig
from ell_ros.isolation import local_discovery

NAMESPACE = f"bench_{os.getpid()}"
HOSTS = ("ell run", "nodes, six processes", "nodes, one process")
QUICK = {"backbone": "resnet18", "image_width": "64", "image_height": "64", "steps": "12"}


class Settings(SuiteSettings):
    """Settings of the ROS benchmark."""

    agent: str = AgentConfig().agent
    """The agent. With uniform, which reads no segmentation, message passing weighs more."""
    learner: str = "fast"
    """The learner. With none, the time is nearly all message passing."""
    repeats: int = Field(1, ge=0)
    """Runs of each host, in turn; the fastest counts. With 0, only latencies are measured."""


def run(settings: Settings) -> Iterator[Measurement]:
    if not (find_spec("rclpy") and find_spec("ell_interfaces")):
        print("skipped: ROS is missing. Use `make ros`, then tools/with_ros.sh", file=sys.stderr)
        return
    os.environ.update(local_discovery())
    common = {
        "agent": settings.agent,
        "learner": settings.learner,
        **(QUICK if settings.quick else {}),
    }
    scenes = settings.scene or ("house:3000",)
    for scene in scenes if settings.repeats else ():
        yield from _compare({"scene": scene, **common}, settings.repeats)
    if settings.learner != "none":
        yield from _latencies({**common, "scene": scenes[0]}, 3 if settings.quick else 30)


def _command(host: str, values: Mapping[str, str]) -> list[str]:
    if host == HOSTS[0]:
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in values.items())
        return [sys.executable, "-m", "ell_experiments", "run", *flags]
    values = {**values, "namespace": NAMESPACE, "processes": str(host == HOSTS[1])}
    words = (f"{name}:={value}" for name, value in values.items())
    return [sys.executable, "-m", "ell_bringup", "sim_lifelong", *words]


def _time(host: str, values: Mapping[str, str]) -> tuple[float, float, int]:
    """Seconds of the episode, seconds of the whole command, and the episode's steps."""
    with tempfile.TemporaryDirectory() as out:
        start_s = time.perf_counter()
        ended = subprocess.run(
            _command(host, {**values, "out": out}), capture_output=True, text=True
        )
        command_s = time.perf_counter() - start_s
        if ended.returncode:
            raise EllError(f"{host} failed: {' '.join(ended.stderr.splitlines()[-2:])}")
        episode = json.loads(Path(out, "summary.json").read_text())["episodes"][0]
    return episode["seconds"], command_s, episode["steps"]


def _compare(values: Mapping[str, str], repeats: int) -> Iterator[Measurement]:
    _time(HOSTS[0], {**values, "steps": "2"})  # fills the caches of scenes and compiled code
    rounds = [[_time(host, values) for host in HOSTS] for _ in range(repeats)]
    case = f"{values['scene']}, {values['agent']}, {values['learner']}, {rounds[0][0][2]} steps"
    for column, what in enumerate(("episode", "whole command")):
        best_s = [min(times[i][column] for times in rounds) for i in range(len(HOSTS))]
        for host, host_s in zip(HOSTS, best_s, strict=True):
            yield Measurement(f"{what}: {host}", case, host_s, "s")
            if host != HOSTS[0]:
                yield Measurement(f"{what}: {host}", case, host_s / best_s[0], "x ell run")


def _latencies(values: Mapping[str, str], count: int) -> Iterator[Measurement]:
    from ell_experiments.bench.node_latency import measure

    with tempfile.TemporaryDirectory() as out:
        values = {**values, "out": out, "start_paused": "true", "steps": "2000"}
        values = {**values, "agent": "uniform", "max_annotations": "0"}
        quiet = subprocess.DEVNULL
        stack = subprocess.Popen(_command(HOSTS[1], values), stdout=quiet, stderr=quiet)
        try:
            for feature, times_ms in measure(NAMESPACE, count, lambda: stack.poll() is None):
                yield Measurement(feature, values["scene"], statistics.median(times_ms), "ms")
        finally:
            stack.terminate()
            stack.wait()
