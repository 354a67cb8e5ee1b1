"""The packages' READMEs and the ROS page say what the nodes do."""

import re
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.ros

ROOT = Path(__file__).parents[2]


def test_tables_match_the_nodes_and_every_name_is_explained():
    from support.stacks import start_ros

    start_ros()
    tool = runpy.run_path(str(ROOT / "tools/update_readmes.py"))
    page = (ROOT / "docs/ros.md").read_text()
    for spec in tool["NODES"]:
        text = tool["readme_text"](spec)
        assert tool["readme_path"](spec).read_text() == text, "run tools/update_readmes.py"
        names = re.findall(r"^\| (?:gives|takes|serves|calls) \| (`\w+`)", text, re.MULTILINE)
        assert names and [name for name in names if name not in page] == []
