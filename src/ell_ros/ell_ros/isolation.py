"""Keeping a simulated robot's stack away from every real one."""

import os


def isolate_from_real_robots() -> None:
    """The stack publishes /cmd_vel, so it overrules the user's discovery settings.

    Call it before rclpy starts. Child processes inherit it.
    """
    domains = [str(n) for n in range(60, 100) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = domains[os.getpid() % len(domains)]
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # it knows no discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
