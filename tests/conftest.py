"""What all tests share: the meaning of the `ros` marker."""

import pytest

from support.ros import isolate, require_ros

isolate()


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("ros"):
        require_ros()
