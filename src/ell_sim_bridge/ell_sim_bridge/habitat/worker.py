"""The program that holds Habitat, and the messages that it exchanges with its host.

It runs as a script in Habitat's own interpreter, so it keeps to Python 3.9 and imports only NumPy
and habitat_sim. It uses only what habitat-sim 0.3.1 to 0.3.4 have in common. Positions here are in
Habitat's Y-up frame.

A message is one line of JSON, then the raw bytes of the arrays that the line describes.
"""

from __future__ import annotations

import io
import json
import os
import socket
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np

MAX_LINE_BYTES = 2**16
NEAR_M = 0.01
_CAMERA_AGENT, _LABEL_AGENT = 0, 1
"""Habitat draws all the sensors of an agent at once, and most steps need no labels."""


def send(stream: io.BufferedIOBase, message: dict[str, Any]) -> None:
    """Values are arrays, or anything that JSON can hold."""
    arrays = {name: value for name, value in message.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in message.items() if name not in arrays}
    layouts = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    stream.write(json.dumps({"values": values, "arrays": layouts}).encode() + b"\n")
    for array in arrays.values():
        stream.write(array.tobytes())
    stream.flush()


def receive(stream: io.BufferedIOBase) -> dict[str, Any]:
    """The next message; `EOFError` if the other side has gone."""
    line = stream.readline(MAX_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise EOFError
    header = json.loads(line)
    message = header["values"]
    for name, dtype, shape in header["arrays"]:
        content = bytearray(np.dtype(dtype).itemsize * int(np.prod(shape)))
        if stream.readinto(content) < len(content):
            raise EOFError
        message[name] = np.frombuffer(content, dtype).reshape(shape)
    return message


class Habitat:
    """Each public method answers one request of the host."""

    def load(self) -> dict[str, Any]:
        import habitat_sim

        self._api = habitat_sim
        return {"version": habitat_sim.__version__}

    def open(
        self, dataset: str, stage: str, gpu: int, shape: list[int], hfov_deg: float, labelled: bool
    ) -> dict[str, Any]:
        api = self._api
        os.chdir(Path(dataset).parent)

        def sensor(kind: str) -> Any:
            spec = api.CameraSensorSpec()
            spec.uuid, spec.sensor_type = kind, getattr(api.SensorType, kind)
            spec.resolution, spec.hfov, spec.near = shape, hfov_deg, NEAR_M
            spec.position = spec.position * 0  # its type differs between versions
            spec.channels = 4 if kind == "COLOR" else 1
            return spec

        settings = api.SimulatorConfiguration()
        settings.scene_dataset_config_file, settings.scene_id = dataset, stage
        settings.gpu_device_id, settings.enable_physics = gpu, False
        kinds = [("COLOR", "DEPTH"), ("SEMANTIC",)][: 1 + labelled]
        agents = [
            api.agent.AgentConfiguration(sensor_specifications=list(map(sensor, own)))
            for own in kinds
        ]
        self._sim = api.Simulator(api.Configuration(settings, agents))
        return {}

    def make_navmesh(self, **values: float) -> dict[str, Any]:
        settings = self._api.NavMeshSettings()
        settings.set_defaults()
        for name, value in values.items():
            setattr(settings, name, value)
        made = self._sim.recompute_navmesh(self._sim.pathfinder, settings)
        return {"made": bool(made and self._sim.pathfinder.is_loaded)}

    def snap(self, position: list[float]) -> dict[str, Any]:
        """The nearest point of the navmesh; NaN if there is none within a few metres."""
        return {"position": np.array(self._sim.pathfinder.snap_point(_point(position)))}

    def step(self, start: list[float], end: list[float]) -> dict[str, Any]:
        reached = self._sim.pathfinder.try_step_no_sliding(_point(start), _point(end))
        return {"position": np.array(reached)}

    def look(self, position: list[float], rotation_xyzw: list[float]) -> dict[str, Any]:
        seen = self._observe(_CAMERA_AGENT, position, rotation_xyzw)
        return {"rgba": seen["COLOR"], "depth_m": seen["DEPTH"]}

    def label(self, position: list[float], rotation_xyzw: list[float]) -> dict[str, Any]:
        return {"ids": self._observe(_LABEL_AGENT, position, rotation_xyzw)["SEMANTIC"]}

    def _observe(self, agent: int, position: list[float], rotation_xyzw: list[float]) -> Any:
        state = self._api.AgentState(position=_point(position), rotation=rotation_xyzw)
        self._sim.get_agent(agent).set_state(state)
        return self._sim.get_sensor_observations(agent)


def _point(position: list[float]) -> np.ndarray:
    return np.array(position, np.float32)


def serve(stream: io.BufferedIOBase) -> None:
    """Answer requests until the host goes. An exception is an answer too."""
    habitat = Habitat()
    while True:
        try:
            request = receive(stream)
        except EOFError:
            return
        try:
            reply = getattr(habitat, request.pop("request"))(**request)
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"[:2000]}
        send(stream, reply)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])).makefile("rwb"))
