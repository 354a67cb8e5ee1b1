"""The cache is never stale, and neither damage nor sharing breaks it."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ell_sim_bridge import cache
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.scenes import open_world
from support.scene_files import write_glb
from support.worlds import room

KEYS = [digit * 32 for digit in "abc"]


def entry():
    return {"numbers": np.arange(50_000)}, ["fact"]


def never():
    pytest.fail("the entry should have come from the cache")


def test_a_file_changed_under_the_same_size_and_date_is_read_again(tmp_path):
    config, path = WorldConfig(scene_cache=tmp_path), write_glb(tmp_path / "a.glb", room(4, 3))
    before, status = open_world(str(path), config), path.stat()
    write_glb(path, room(5, 3))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    assert not before.fits((4.5, 1))
    assert open_world(str(path), config).fits((4.5, 1))


def test_another_robot_gets_its_own_floor(tmp_path):
    config, path = WorldConfig(scene_cache=tmp_path), write_glb(tmp_path / "a.glb", room(4, 3))
    assert open_world(str(path), config).fits((0.3, 1))
    assert not open_world(str(path), config.replace(radius_m=0.4)).fits((0.3, 1))


def test_a_cut_off_entry_is_made_again(tmp_path):
    cache.cached(tmp_path, KEYS[0], entry)
    os.truncate(next(tmp_path.iterdir()), 1000)
    cache.cached(tmp_path, KEYS[0], entry)
    arrays, facts = cache.cached(tmp_path, KEYS[0], never)
    assert (arrays["numbers"][-1], facts) == (49_999, ["fact"])


def test_a_folder_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert cache.cached(tmp_path / "file/cache", KEYS[0], entry)[1] == ["fact"]


def test_writers_and_readers_can_share_a_folder(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda key: cache.cached(tmp_path, key, entry), sorted(KEYS * 8)))
    assert all(arrays["numbers"].sum() == 49_999 * 25_000 for arrays, _ in results)
    assert len(list(tmp_path.iterdir())) == 3


def test_only_our_least_recently_used_entries_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 1_000_000)
    (tmp_path / "model.safetensors").write_bytes(bytes(2_000_000))
    for key in KEYS[:2]:
        cache.cached(tmp_path, key, entry)
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    cache.cached(tmp_path, KEYS[0], never)
    cache.cached(tmp_path, KEYS[2], entry)
    kept = {"model", f"scene-{KEYS[0]}", f"scene-{KEYS[2]}"}
    assert {path.stem for path in tmp_path.iterdir()} == kept
