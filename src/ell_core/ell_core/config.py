"""The base of all settings, and those that several stages share.

A setting is declared once, as a field with a docstring. Its name is the YAML key, the ROS parameter
and, with dashes, the command-line flag. Names are flat and unique across stages, so a host joins
the classes that it needs by inheritance and hands the one object to every stage.

Modules that declare settings import nothing heavy, which keeps ``--help`` instant.
"""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ell_core.errors import ConfigError

C = TypeVar("C", bound="Config")


class Config(BaseModel):
    """Validated, immutable settings. Fields are scalars, paths, or tuples of one scalar type."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        protected_namespaces=(),
        defer_build=True,
    )

    @classmethod
    def parse(cls: type[C], values: Mapping[str, Any]) -> C:
        """Validate what a user gave, or raise a one-line `ConfigError`."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise ConfigError("; ".join(cls._explain(e) for e in error.errors())) from None

    @classmethod
    def select(cls: type[C], other: Config) -> C:
        """The settings of `other` that this class declares too."""
        return cls.parse(other.model_dump(include=set(cls.model_fields)))

    def replace(self: C, **changes: Any) -> C:
        """A validated copy with some settings changed."""
        return self.parse({**self.model_dump(exclude_unset=True), **changes})

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> str:
        reason = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            return reason
        name = str(error["loc"][0])
        if error["type"] == "missing":
            return f"setting '{name}' is required"
        if error["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            fix = f"did you mean '{close[0]}'?" if close else "--help lists the settings"
            return f"unknown setting '{name}': {fix}"
        return f"setting '{name}' is {error['input']!r}: {reason[0].lower()}{reason[1:]}"


class SeedConfig(Config):
    """Randomness."""

    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the start pose, the learner and the agent."""


class StepLimitConfig(Config):
    """The length of an episode."""

    steps: int = Field(2000, ge=1, le=1_000_000)
    """An episode ends after this many actions, Annotate included."""


class LabelSourceConfig(Config):
    """Who answers when the agent asks."""

    labels: Literal["truth", "human"] = "truth"
    """The labels that come with the scene or recording, or a person on the web page."""


class RobotConfig(Config):
    """The robot's body and its discrete moves."""

    step_m: float = Field(0.25, gt=0, le=2)
    """Length of one forward move."""
    turn_deg: float = Field(15.0, gt=0, le=90)
    """Angle of one turn."""
    radius_m: float = Field(0.18, gt=0, le=2)
    """Radius of the robot's footprint."""
    obstacle_min_height_m: float = Field(0.05, gt=0)
    """Anything lower above the floor is driven over."""
    obstacle_max_height_m: float = Field(1.4, gt=0)
    """Anything higher above the floor is driven under."""
    cell_m: float = Field(0.05, ge=0.01, le=0.5)
    """Side of a map cell."""

    @property
    def turn_rad(self) -> float:
        return math.radians(self.turn_deg)

    @model_validator(mode="after")
    def _obstacle_band_is_not_empty(self) -> RobotConfig:
        if self.obstacle_min_height_m >= self.obstacle_max_height_m:
            raise ValueError(
                f"obstacle_min_height_m ({self.obstacle_min_height_m}) must be below "
                f"obstacle_max_height_m ({self.obstacle_max_height_m})"
            )
        return self
