"""A bounded sample of every label's regions, so that training neither forgets nor slows down."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ell_core.files import write_atomic
from ell_core.tensor_files import naming_damage, pack, read_tensors

CAPACITY = 48_000
"""Regions in all, about 40 MB. Some 60 dense labels fill it; after that each gives up its tail."""
MIN_PER_LABEL = 8
"""Every label keeps a say, so past thousands of labels the sample does grow."""


class Samples(NamedTuple):
    """Labelled regions."""

    features: np.ndarray
    """(N, D) float16."""
    class_ids: np.ndarray
    """(N,) int16."""
    sparse: np.ndarray
    """(N,) bool: from a label that marks only a small part of its view."""

    def take(self, rows: np.ndarray) -> Samples:
        return Samples(*(field[rows] for field in self))

    @classmethod
    def join(cls, parts: Iterable[Samples]) -> Samples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def balanced_order(class_ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order whose every prefix holds classes by the square root of their counts."""
    order = rng.permutation(len(class_ids))
    turn = np.empty(len(order))
    for class_id in np.unique(class_ids):
        members = class_ids[order] == class_id
        turn[members] = np.arange(members.sum()) / np.sqrt(members.sum())
    return order[np.argsort(turn, kind="stable")]


def quotas(buildings: Mapping[int, int], current: int) -> dict[int, int]:
    """Regions for each key. The current building has half the room; the others share the rest."""
    counts = Counter(buildings.values())
    others = len(counts.keys() - {current})
    shares = {b: max(1, others) if b == current else 1 for b in counts}
    room = {b: CAPACITY * share // sum(shares.values()) for b, share in shares.items()}
    return {key: max(MIN_PER_LABEL, room[b] // counts[b]) for key, b in buildings.items()}


class Replay:
    """Samples by the key of their label, each in an order that can be cut short."""

    def __init__(self) -> None:
        self.samples: dict[int, Samples] = {}

    def trim(self, quota: Mapping[int, int]) -> None:
        """Drop the keys that have no quota, and cut the others down to theirs."""
        self.samples = {key: _cut(s, quota[key]) for key, s in self.samples.items() if key in quota}

    def keep(self, key: int, samples: Samples, quota: int) -> None:
        self.samples[key] = _cut(samples, quota)

    def joined(self) -> tuple[Samples, np.ndarray]:
        """All samples, oldest first, and the key of each."""
        keys = sorted(self.samples)
        parts = [self.samples[key] for key in keys]
        return Samples.join(parts), np.repeat(keys, [len(part.class_ids) for part in parts])

    def save(self, path: Path, recipe: str) -> None:
        if self.samples:
            samples, keys = self.joined()
            write_atomic(path, pack({**samples._asdict(), "keys": keys}, recipe=recipe))

    def load(self, path: Path, recipe: str) -> None:
        """Samples that were made in another way than `recipe` names are of no use, and skipped."""
        tensors, header = read_tensors(path)
        if header.get("recipe") == recipe:
            with naming_damage(path):
                samples = Samples(*(tensors[name] for name in Samples._fields))
                for key in np.unique(tensors["keys"]).tolist():
                    self.samples[key] = samples.take(tensors["keys"] == key)


def _cut(samples: Samples, count: int) -> Samples:
    return samples if len(samples.class_ids) <= count else samples.take(np.arange(count))
