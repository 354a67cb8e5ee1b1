"""The nodes and parameter files of robot.launch.py."""

import pytest
import yaml

from ell_bringup import sim_stack
from ell_bringup.robot_stack import RECIPE, ROBOTS
from ell_bringup.stack import ArgumentError
from ell_robot_bridge.config import RobotBridgeConfig


def test_only_the_bridge_differs_from_simulation():
    robot, simulated = RECIPE.stack({}), sim_stack.RECIPE.stack({"labels": "human"})
    assert robot.nodes[1:] == simulated.nodes[1:]
    assert (robot.nodes[0].name, robot.settings["lockstep"]) == ("robot_bridge", "false")


@pytest.mark.parametrize(("given", "used"), [("", "/ell"), ("/", "/ell"), ("/bot1/", "/bot1/ell")])
def test_the_stacks_map_is_never_slams(given, used):
    assert f"__ns:={used}" in RECIPE.stack({"namespace": given}).ros_arguments()


@pytest.mark.parametrize("robot", ROBOTS)
def test_bundled_parameters_are_valid_and_yield_to_the_users(robot, tmp_path):
    parameters = yaml.safe_load(ROBOTS[robot].read_text())["/**"]["ros__parameters"]
    assert RobotBridgeConfig.parse(parameters).unseen_floor == "avoid"
    (own := tmp_path / "own.yaml").write_text("/**: {ros__parameters: {radius_m: 0.3}}")
    stack = RECIPE.stack({"robot": robot, "params_file": str(own)})
    assert stack.params_files == (str(ROBOTS[robot]), str(own))


def test_an_unknown_robot_is_refused():
    with pytest.raises(ArgumentError, match="choose realsense, turtlebot4, stretch"):
        RECIPE.stack({"robot": "r2d2"})
