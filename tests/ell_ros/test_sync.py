"""Matching messages by their stamps."""

import numpy as np
import pytest

from ell_ros.sync import ExactSync, NearestSync


def test_a_step_is_given_once_complete_and_older_ones_are_dropped():
    sync = ExactSync(["rgb", "depth"])
    assert sync.add("rgb", 1, "a") is None
    assert sync.add("depth", 2, "b") is None
    assert sync.add("rgb", 2, "c") == {"rgb": "c", "depth": "b"}
    assert sync.add("depth", 1, "late") is None


def test_incomplete_steps_do_not_pile_up():
    sync = ExactSync(["rgb", "depth"], capacity=3)
    for stamp in range(10):
        sync.add("rgb", stamp, None)
    assert sync.add("depth", 2, None) is None
    assert sync.add("depth", 9, None)


def test_equal_stamps_pair_at_once():
    sync = NearestSync(100)
    assert sync.add(1, 500, "depth") == []
    assert sync.add(0, 500, "rgb") == [("rgb", "depth")]
    assert sync.add(0, 500, "again") == sync.add(1, 400, "late") == sync.flush() == []


@pytest.mark.parametrize("seed", range(20))
def test_each_item_of_the_slower_stream_gets_the_nearest_of_the_faster(seed):
    rng = np.random.default_rng(seed)
    fast = np.cumsum(rng.integers(30_000, 36_000, 90)).tolist()
    slow = np.cumsum(rng.integers(80_000, 120_000, 20)).tolist()
    slow_stream, delay = seed % 2, rng.integers(-200_000, 200_000)
    arrivals = [(t, 1 - slow_stream, t) for t in fast] + [(t + delay, slow_stream, t) for t in slow]
    sync = NearestSync(50_000)
    pairs = [pair for _, stream, t in sorted(arrivals) for pair in sync.add(stream, t, t)]
    pairs += sync.flush()
    assert [pair[slow_stream] for pair in pairs] == slow
    for pair in pairs:
        assert abs(pair[0] - pair[1]) == min(abs(t - pair[slow_stream]) for t in fast)


def test_items_too_far_apart_are_not_paired():
    sync = NearestSync(10)
    assert sync.add(0, 0, "a") + sync.add(1, 11, "b") + sync.flush() == []
