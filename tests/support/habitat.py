"""Finds the real habitat-sim that tests can use, if there is one."""

import os

import pytest

from ell_sim_bridge.config import WorldConfig

VARIABLE = "ELL_HABITAT_PYTHON"
HABITAT_PYTHON = os.environ.get(VARIABLE) or None
needs_habitat = pytest.mark.skipif(
    HABITAT_PYTHON is None,
    reason=f"habitat-sim has no wheel: set {VARIABLE} to a Python that has it",
)


def small_config(sim: str, cache, **settings) -> WorldConfig:
    """A small image that is not square, so that swapped axes show."""
    return WorldConfig(
        sim=sim, habitat_python=HABITAT_PYTHON, scene_cache=cache, image_width=64, image_height=48
    ).replace(**settings)
