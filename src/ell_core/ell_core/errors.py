"""Failures that a user can cause and fix. Each message is one line: the cause, then the fix."""


class EllError(Exception):
    """Base of every expected failure; commands and nodes print it without a traceback."""


class ConfigError(EllError):
    """A setting is unknown, out of range, or at odds with another."""


class InputError(EllError):
    """A file or folder is missing, cut off, too large or inconsistent."""


class NoFloorError(InputError):
    """No frame of a recording shows the floor, so heights cannot be known."""


class LabelError(EllError):
    """A label was refused; the model is unchanged."""
