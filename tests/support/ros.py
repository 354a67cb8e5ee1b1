"""Whether ROS is there, and keeping the tests away from any other ROS graph."""

import os
import platform
from importlib.util import find_spec

import pytest

from ell_bringup.stack import local_discovery


def isolate() -> None:
    """A domain of this test run's own, never the one that the user's robot is in."""
    domains = [str(n) for n in range(60, 100) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ.update(local_discovery(), ROS_DOMAIN_ID=domains[os.getpid() % len(domains)])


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
