"""Keeping a simulation's stack away from every real robot. Launch files import it."""

import os

_RANGE_VARIABLES = ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY")


def local_discovery() -> dict[str, str]:
    """Variables that keep DDS on this machine, unless the user has said how far it should go."""
    if any(name in os.environ for name in _RANGE_VARIABLES):
        return {}
    if os.environ.get("ROS_DISTRO") == "humble":  # it knows no discovery range
        return {"ROS_LOCALHOST_ONLY": "1"}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def isolate_from_real_robots() -> None:
    """The stack publishes /cmd_vel, so it overrules the user's discovery settings.

    Call it before rclpy starts. Child processes inherit it.
    """
    domains = [str(n) for n in range(60, 100) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = domains[os.getpid() % len(domains)]
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", *_RANGE_VARIABLES):
        os.environ.pop(name, None)
    os.environ.update(local_discovery(), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
