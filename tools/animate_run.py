"""Makes the README's animation from a real run: `python tools/animate_run.py OUT.gif [SCENE]`."""

import sys

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ell_core.grid import OccupancyGrid
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import LoopConfig
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.figures import draw_grid, draw_walk
from ell_experiments.interrupt import Interrupt
from ell_experiments.loop import Loop, Walk
from ell_experiments.runner import play
from ell_perception.perception import Perception
from ell_policy.agents import make_agent
from ell_sim_bridge.scenes import open_world

STEPS_PER_PICTURE = 12
PICTURE_MS = 450


def picture(loop: Loop, log: EpisodeLog, bounds: OccupancyGrid) -> Image.Image:
    figure = Figure((8.1, 3), dpi=90, layout="constrained")
    camera, segmentation, plan = figure.subplots(1, 3)
    seen = loop.observation
    camera.imshow(seen.frame.rgb)
    segmentation.imshow(seen.classes.palette()[seen.percept().segmentation])
    draw_grid(plan, loop.walk.map_state.grid)
    path_xy_m = np.array([(step.x, step.y) for step in log.steps])
    draw_walk(plan, path_xy_m, [(p.x, p.y, p.yaw) for p in log.places.values()])
    plan.get_legend().remove()
    low, high = bounds.centre_xy_m(np.array([(0, 0), bounds.cells.shape]))
    plan.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), facecolor="#dadada")
    titles = f"camera, step {seen.step}", "what the robot makes of it", log.status()
    for axes, title in zip((camera, segmentation, plan), titles, strict=True):
        axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
        axes.set_title(title, fontsize=10)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(96)


def main(out: str, scene: str = "house:1") -> None:
    config = LoopConfig()
    perception, pictures = Perception(config), []
    with open_world(scene, config) as world:
        perception.begin_building(world.name, world.classes)
        loop = Loop(config, Walk(config, world), perception)
        log, bounds = EpisodeLog(scene, world.reference_views()), world.floor_truth().cropped(8)
        bookkeeper = Bookkeeper(log, perception, perception.inputs_available[-1:])
        for _ in play(loop, make_agent(config), log, bookkeeper, Interrupt()):
            if len(log.steps) % STEPS_PER_PICTURE == 1:
                pictures.append(picture(loop, log, bounds))
    pictures[0].save(out, save_all=True, append_images=pictures[1:], duration=PICTURE_MS, loop=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
