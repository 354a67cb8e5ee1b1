"""The arguments and nodes of robot.launch.py."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ell_bringup.stack import (
    ANNOTATOR,
    STAGES,
    Argument,
    ArgumentError,
    NodeSpec,
    Recipe,
    Stack,
    take_flag,
    take_params_files,
)

ROBOT_BRIDGE = NodeSpec("ell_robot_bridge", "robot_bridge", "RobotBridgeNode")
ROBOTS = {
    name: Path(__file__).with_name("config") / f"{name}.yaml"
    for name in ("realsense", "turtlebot4", "stretch")
}
OWN_NAMESPACE = "ell"
"""Always added, so that the stack's `map` can never be the one that SLAM publishes."""


def _build(given: Mapping[str, str]) -> Stack:
    settings = {**given, "lockstep": "false", "labels": "human"}
    namespace = f"{settings.pop('namespace', '').strip('/')}/{OWN_NAMESPACE}"
    rviz, params_files = take_flag(settings, "rviz"), take_params_files(settings)
    if robot := settings.pop("robot", None):
        if robot not in ROBOTS:
            raise ArgumentError(f"unknown robot {robot!r}: choose {', '.join(ROBOTS)}")
        params_files = (str(ROBOTS[robot]), *params_files)
    return Stack((ROBOT_BRIDGE, *STAGES, ANNOTATOR), settings, namespace, params_files, rviz)


RECIPE = Recipe(
    (
        Argument("robot", f"A bundled parameter file: {', '.join(ROBOTS)}."),
        Argument("params_file", "Your own parameter file. It wins over the bundled one."),
        Argument("passive", "Never move: map and learn while someone else drives."),
        Argument("drive", "velocity, or nav2 for Nav2's spin and drive_on_heading."),
        Argument("building", "Names the episode and its folder."),
        Argument("agent", "uniform, random, uncertainty, ppo, or package.module:Class."),
        Argument("learner", "fast, paper, none, or package.module:Class."),
        Argument("model", "A saved model to carry on from."),
        Argument("out", "The run folder. By default a new one in runs/."),
        Argument("namespace", f"Goes before the stack's own namespace, {OWN_NAMESPACE}."),
        Argument("use_sim_time", "Take the time from /clock, as with Gazebo or a bag."),
        Argument("rviz", "Start RViz.", "false"),
    ),
    _build,
)
