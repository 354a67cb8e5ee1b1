"""A simulated robot explores scenes in order, asks for labels, and keeps what it learns."""

from ell_bringup.launching import describe
from ell_bringup.sim_stack import RECIPE
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(RECIPE)
