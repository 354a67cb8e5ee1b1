"""What all tests share: the meaning of the `ros` marker."""

import pytest

from ell_ros.isolation import isolate_from_real_robots
from support.ros import require_ros

isolate_from_real_robots()


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("ros"):
        require_ros()
