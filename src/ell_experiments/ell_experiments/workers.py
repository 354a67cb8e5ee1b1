"""Spreading work over this machine's cores, or over a Ray cluster."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import psutil

from ell_core.errors import ConfigError

Submit = Callable[..., Future[Any]]
"""`submit(function, *arguments)`, as an executor has it."""


def worker_killed() -> ConfigError:
    """What to raise for a broken process pool."""
    return ConfigError(
        "a worker process was killed, most likely for lack of memory: give fewer --workers"
    )


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def limit_threads(threads: int) -> None:
    """Keep a worker's numerical libraries to its share of the cores."""
    import cv2
    import numba
    import torch

    cv2.setNumThreads(threads)
    numba.set_num_threads(min(threads, numba.get_num_threads()))
    torch.set_num_threads(threads)


@contextmanager
def ray_cluster(address: str) -> Iterator[ModuleType]:
    """Connect, and yield the `ray` module. The address `local` starts a cluster on loopback."""
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # binds to 127.0.0.1
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise ConfigError("Ray is not installed: install this package's [ray] extra") from None
    try:
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise ConfigError(
            f"no Ray cluster at {address!r} ({error}): start one, or give 'local'"
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


@contextmanager
def worker_pool(workers: int | None, ray_address: str | None) -> Iterator[tuple[Submit, int]]:
    """Yield a way to submit work and the number of workers. Leaving ends whatever still runs."""
    if ray_address:
        with ray_cluster(ray_address) as ray:
            remote = ray.remote(_call_on_one_core)
            count = workers or int(ray.cluster_resources()["CPU"])
            yield (lambda *call: remote.remote(*call).future()), count
        return
    count = workers or usable_cores()
    before = set(multiprocessing.active_children())
    threads = max(1, usable_cores() // count)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, context, start_worker, (threads,)) as pool:
        try:
            yield pool.submit, count
        except BrokenProcessPool:
            raise worker_killed() from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - before:
                worker.terminate()
            raise


def _call_on_one_core(function: Callable[..., Any], *arguments: Any) -> Any:
    limit_threads(1)
    return function(*arguments)


def start_worker(threads: int) -> None:
    """In a spawned process: leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    limit_threads(threads)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
