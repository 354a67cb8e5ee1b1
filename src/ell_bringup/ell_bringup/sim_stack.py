"""The arguments and nodes of sim_lifelong.launch.py."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ell_bringup.stack import (
    ANNOTATOR,
    STAGES,
    Argument,
    NodeSpec,
    Recipe,
    Stack,
    read_params,
    take_flag,
    take_params_files,
)
from ell_ros.isolation import local_discovery

SIM_BRIDGE = NodeSpec("ell_sim_bridge", "sim_bridge", "SimBridgeNode")


def _build(given: Mapping[str, str]) -> Stack:
    settings = dict(given)
    namespace, rviz = settings.pop("namespace", ""), take_flag(settings, "rviz")
    params_files = take_params_files(settings)
    layers = [values for path in params_files for values in read_params(Path(path)).values()]
    labels = [values["labels"] for values in (*layers, settings) if "labels" in values]
    page = (ANNOTATOR,) if labels[-1:] == ["human"] else ()
    nodes = (SIM_BRIDGE, *STAGES, *page)
    return Stack(nodes, settings, namespace, params_files, rviz, local_discovery(), own_tf=True)


RECIPE = Recipe(
    (
        Argument("scene", "Scenes in order, with commas between: house:N, a split, or a path."),
        Argument("sim", "The simulator: builtin or habitat."),
        Argument("agent", "uniform, random, oracle, uncertainty, ppo, or package.module:Class."),
        Argument("learner", "fast, paper, none, or package.module:Class."),
        Argument("labels", "truth, or human for the labelling page."),
        Argument("steps", "The step limit of an episode."),
        Argument("seed", "Seeds the start pose, the learner and the agent."),
        Argument("out", "The run folder. By default a new one in runs/."),
        Argument("namespace", "Moves every node, topic and service."),
        Argument("params_file", "A ROS parameter file with any settings. Arguments win over it."),
        Argument("use_sim_time", "Stamp frames with the time on /clock."),
        Argument("rviz", "Start RViz.", "true"),
    ),
    _build,
)
