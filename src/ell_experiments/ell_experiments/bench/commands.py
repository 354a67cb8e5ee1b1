"""The `ell` command from start to exit, and a whole run beside the paper's learner and planner."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import Field

from ell_core.errors import EllError
from ell_core.files import read_json
from ell_core.frame_folder import FrameFolderWriter
from ell_experiments.bench.measure import Measurement, SuiteSettings, median_ms, seconds
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.scenes import expand_scenes, open_world


class Settings(SuiteSettings):
    """The commands to time. The scene is a test house unless given."""

    beside_paper: bool = False
    """Only time `ell run` with and without the paper's learner and planner, which is slow."""
    stop_at: float | None = Field(None, gt=0)
    """Stop the paper's run once it has taken this many times as long as ours."""
    size: int = 256
    """Width and height of the images."""


def run(settings: Settings) -> Iterator[Measurement]:
    size = 32 if settings.quick else settings.size
    world = WorldConfig(
        scene=settings.scene or ("house:3000",), image_width=size, image_height=size
    )
    scene = expand_scenes(world)[0]
    learner = ["--backbone", "resnet18"] if settings.quick else []
    episode: list[object] = ["run", "--scene", scene, "--image-width", size, "--image-height", size]
    episode += ["--steps", 3] if settings.quick else []
    with tempfile.TemporaryDirectory(prefix="ell-bench-") as scratch:
        folder = Path(scratch)
        _ell(*episode, *learner, "--steps", 3, "--out", folder / "warm-up")
        ours = _timed_run("ell run", folder / "run", *episode, *learner)
        yield ours
        if settings.beside_paper:
            yield from _beside_paper(ours, settings.stop_at, folder / "paper", *episode)
            return
        for asked in (["--help"], ["run", "--help"]):
            taken_ms = median_ms(lambda w: _ell(*w), [asked] * 5)
            yield Measurement(f"ell {' '.join(asked)}", "", taken_ms, "ms")
        model = folder / "run" / "model"
        for count in (2,) if settings.quick else (30, 300):
            frames = _write_frames(scene, world, count, folder / f"frames{count}")
            for name, words in {
                "replay --learner none": ["replay", frames, "--learner", "none"],
                "replay --every 10": ["replay", frames, "--every", 10, *learner],
                "segment": ["segment", frames, "--model", model],
            }.items():
                taken_s = seconds(partial(_ell, *words, "--out", folder / f"{name}{count}"))
                yield Measurement(f"ell {name}", f"{count} frames", taken_s, "s")
        taken_s = seconds(partial(_ell, "export", "--model", model, "--out", folder / "onnx"))
        yield Measurement("ell export", "", taken_s, "s")


def _beside_paper(
    ours: Measurement, stop_at: float | None, out: Path, *episode: object
) -> Iterator[Measurement]:
    paper = "--learner", "paper", "--planner", "paper"
    feature, limit_s = f"ell run {' '.join(paper)}", stop_at and stop_at * ours.value
    try:
        theirs, unit = _timed_run(feature, out, *episode, *paper, limit_s=limit_s), "x"
    except subprocess.TimeoutExpired as stop:
        case = f"stopped after {len(list(out.glob('*/annotations/label/*')))} labels"
        theirs, unit = Measurement(feature, case, stop.timeout, "s"), "x or more"
    yield theirs
    yield Measurement("ell run against the paper's", "", theirs.value / ours.value, unit)


def _ell(*words: object, limit_s: float | None = None) -> None:
    command = [sys.executable, "-m", "ell_experiments", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=limit_s)
    if done.returncode:
        raise EllError(f"ell {words[0]} failed: {done.stderr.strip()}")


def _timed_run(
    feature: str, out: Path, *words: object, limit_s: float | None = None
) -> Measurement:
    taken_s = seconds(partial(_ell, *words, "--out", out, limit_s=limit_s))
    (episode,) = read_json(out / "summary.json")["episodes"]
    case = (
        f"{episode['scene']}: {episode['steps']} steps, {episode['annotations']} labels, "
        f"episode {episode['seconds']:.1f} s, mIoU {episode['miou'] or 0:.2f}"
    )
    return Measurement(feature, case, taken_s, "s")


def _write_frames(scene: str, config: WorldConfig, count: int, folder: Path) -> Path:
    writer = FrameFolderWriter(folder)
    with open_world(scene, config) as world:
        for index, view in enumerate(world.random_views(count, seed=0)):
            writer.put_annotation(str(index), view)
    return folder
