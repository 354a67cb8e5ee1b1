"""Seeds that both hosts derive alike."""

import zlib


def episode_seed(seed: int, scene_name: str) -> int:
    """Depends on the scene and not on its place in the run, so every order has the same starts."""
    return zlib.crc32(f"{seed} {scene_name}".encode()) % 2**31
