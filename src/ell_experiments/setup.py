"""For colcon. Everything is declared in setup.cfg."""

from setuptools import setup

setup()
