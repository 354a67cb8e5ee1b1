"""The fixed seeds of `houses:train`, `houses:val` and `houses:test`."""

GENERATOR_VERSION = 1
"""Raised whenever a seed gives another house; runs record it and caches depend on it."""

SPLITS: dict[str, tuple[int, ...]] = {
    "train": tuple(range(1000, 1061)),
    "val": tuple(range(2000, 2011)),
    "test": tuple(range(3000, 3018)),
}
"""As many houses as Matterport3D's splits have. Small seeds stay free for trying things out."""
