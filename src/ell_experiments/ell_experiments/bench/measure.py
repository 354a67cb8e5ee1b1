"""What every benchmark suite shares: its settings, its rows, and a stopwatch."""

from __future__ import annotations

import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import psutil

from ell_core.config import Config

T = TypeVar("T")


class SuiteSettings(Config):
    """Settings of every suite."""

    scene: tuple[str, ...] = ()
    """Scenes to measure on, in place of the suite's own generated ones."""
    quick: bool = False
    """Tiny inputs: shows that the suite runs, and measures nothing worth quoting."""


@dataclass(frozen=True)
class Measurement:
    """One row of the result."""

    feature: str
    """What was done, and through which interface if that is not Python."""
    case: str
    """On which input."""
    value: float
    unit: str


def seconds(call: Callable[[], object]) -> float:
    """Wall time of one call."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def processor_seconds(call: Callable[[], object]) -> float:
    """Summed over threads. Unlike wall time, it hardly grows when the machine is busy."""
    start = time.process_time()
    call()
    return time.process_time() - start


def median_ms(call: Callable[[T], object], inputs: Iterable[T]) -> float:
    """Median wall time of `call` over `inputs`; a median ignores the first call's warm-up."""
    return 1000 * statistics.median(seconds(lambda x=x: call(x)) for x in inputs)  # type: ignore[misc]


def memory_mib() -> float:
    """What this process holds now."""
    return psutil.Process().memory_info().rss / 2**20


def peak_memory_mib() -> float:
    """The most that this process, or any child that has ended, held at once."""
    scopes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(scope).ru_maxrss for scope in scopes)
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
