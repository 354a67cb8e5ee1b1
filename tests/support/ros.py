"""Whether ROS is there."""

import os
import platform
from importlib.util import find_spec

import pytest


def require_ros() -> None:
    """Skip a test, or a module that is about to import ROS. Where CI can have ROS, fail."""
    missing = [name for name in ("rclpy", "ell_interfaces") if not find_spec(name)]
    if not missing:
        return
    reason = f"{' and '.join(missing)} cannot be imported: use `make test`, which sets up ROS 2"
    has_wheels = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    if has_wheels and os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    if not has_wheels:
        reason += " once a ROS 2 installation is sourced"
    pytest.skip(reason, allow_module_level=True)
