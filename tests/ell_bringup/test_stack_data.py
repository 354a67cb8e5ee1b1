"""Launch arguments, parameter files and the ament files, none of which needs ROS to check."""

import ast
import configparser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ell_bringup.sim_stack import RECIPE
from ell_bringup.stack import ArgumentError
from ell_core.errors import ConfigError
from ell_experiments.config import RunConfig
from ell_ros.agreement import check_settings

SOURCE = Path(__file__).parents[2] / "src"
PACKAGES = sorted(path.parent for path in SOURCE.glob("*/setup.cfg"))


def test_launch_arguments_are_settings_or_the_launch_s_own():
    names = {argument.name for argument in RECIPE.arguments}
    assert names - RunConfig.model_fields.keys() == {
        "namespace",
        "params_file",
        "use_sim_time",
        "rviz",
    }
    stack = RECIPE.stack({"sim": "habitat", "namespace": "/a/"})
    assert stack.rviz and stack.settings == {"sim": "habitat"}
    assert {"__ns:=/a", 'launch.sim:="habitat"'} <= set(stack.ros_arguments())


def test_the_page_is_started_when_a_parameter_file_asks_for_a_person(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_bytes(b"\xef\xbb\xbf/**:\r\n  ros__parameters:\r\n    labels: human\r\n")
    assert RECIPE.stack({"params_file": str(path)}).nodes[-1].name == "annotator"
    assert RECIPE.stack({"params_file": str(path), "labels": "truth"}).nodes[-1].name == "recorder"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "is missing"),
        ("seed: [", "not valid YAML"),
        ("seed: 1", "ros__parameters"),
        ("mapper: {ros__parameters: {cell_m: 0.1}}", r"call it '/\*\*/mapper'"),
    ],
)
def test_a_parameter_file_that_would_have_no_effect_is_refused(text, cause, tmp_path):
    if text:
        (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(ArgumentError, match=cause):
        RECIPE.stack({"params_file": str(tmp_path / "params.yaml"), "namespace": "a"})


def test_nodes_have_to_agree_on_a_setting():
    with pytest.raises(ConfigError, match=r"'cell_m' is 0\.1 for mapper but 0\.05 for planner"):
        check_settings({"mapper": {"cell_m": 0.1}, "planner": {"cell_m": 0.05}}, ())


def test_discovery_is_local_unless_the_user_says_otherwise(monkeypatch):
    for name in ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY", "ROS_DISTRO"):
        monkeypatch.delenv(name, raising=False)
    assert RECIPE.stack({}).environment == {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    assert RECIPE.stack({}).environment == {}


def imports_of(package):
    for path in (package / package.name).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
                yield from (name.partition(".")[0] for name in names)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_package_xml_names_each_ros_package_that_is_imported(package):
    declared = {tag.text for tag in ElementTree.parse(package / "package.xml").iter("exec_depend")}
    imported = {
        name
        for name in imports_of(package)
        if name.startswith(("ell_", "rcl", "launch", "ament_")) or name.endswith(("_msgs", "_srvs"))
    }
    assert imported - {package.name} <= declared


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_colcon_installs_every_file_of_a_package(package):
    setup = configparser.ConfigParser()
    setup.read(package / "setup.cfg")
    root = package / package.name
    patterns = setup["options.package_data"][package.name].split(", ")
    installed = {path for pattern in patterns for path in root.glob(pattern)}
    installed |= {path for init in root.rglob("__init__.py") for path in init.parent.glob("*.py")}
    present = {p for p in root.rglob("*") if p.is_file() and "__pycache__" not in p.parts}
    assert present <= installed
