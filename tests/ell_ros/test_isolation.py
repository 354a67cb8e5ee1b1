import os

from ell_ros.isolation import isolate_from_real_robots


def test_a_simulated_robot_cannot_reach_the_users_own(monkeypatch):
    users = {"ROS_DISTRO": "humble", "ROS_DOMAIN_ID": "60", "ROS_STATIC_PEERS": "robot"}
    monkeypatch.setattr(os, "environ", {**users, "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"})
    isolate_from_real_robots()
    assert os.environ.pop("ROS_DOMAIN_ID") != "60"
    assert os.environ == {
        "ROS_DISTRO": "humble",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "1",
    }
