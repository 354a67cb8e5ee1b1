"""A real robot explores its building, and a person labels a few pictures in the browser."""

from ell_bringup.launching import describe
from ell_bringup.robot_stack import RECIPE
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(RECIPE)
