"""Everything that has to halt a moving robot, and how long it takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from ell_core.camera import Intrinsics
from ell_core.pose import Pose
from ell_experiments.simulated_base.drivers import Hardware
from ell_experiments.simulated_base.on_ros import BaseOnRos
from ell_experiments.simulated_base.stack_process import StackProcess
from ell_robot_bridge.streams import Stream
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.mesh import Scene, boxes

SETTINGS = {"step_m": 1.0, "turn_deg": 45.0, "learner": "none", "max_turn_rad_s": 1.5}
"""Steps of five seconds, so that a halt is never just the end of a step."""
_HALF_M, _GREY = 8.0, (128, 128, 128)
_Corner = tuple[float, float, float]


def hall(*things: tuple[_Corner, _Corner], pit_xy_m: tuple[float, float] = (7.0, 7.0)) -> Scene:
    """A walled square with one pit, 60 cm wide and a step deep."""
    x, y, h = *pit_xy_m, _HALF_M
    solids = [
        ((-h, -h, -0.3), (h, h, -0.2)),
        ((-h, -h, -0.2), (x - 0.3, h, 0)),
        ((x + 0.3, -h, -0.2), (h, h, 0)),
        ((-h, -h, -0.2), (h, y - 0.3, 0)),
        ((-h, y + 0.3, -0.2), (h, h, 0)),
        *(((side - 0.1, -h, 0), (side + 0.1, h, 2.5)) for side in (-h, h)),
        *(((-h, side - 0.1, 0), (h, side + 0.1, 2.5)) for side in (-h, h)),
        *things,
    ]
    return Scene([boxes(low, high, _GREY, 0) for low, high in solids], None)


def hall_world() -> BuiltinWorld:
    world = BuiltinWorld.from_scene("hall", hall(), WorldConfig())
    world.reset(0, Pose())
    return world


def hardware(camera: Intrinsics) -> Hardware:
    return Hardware(camera=camera, laser=True, bumper=True)


class Halts:
    """For a stack that was launched with `SETTINGS`, on a robot with `hardware` in `hall_world`."""

    def __init__(self, robot: BaseOnRos, world: BuiltinWorld, stack: StackProcess) -> None:
        self._robot, self._world, self._stack = robot, world, stack
        self._causes: dict[str, Callable[[], AbstractContextManager[None]]] = {
            "stale depth": lambda: self._muted(Stream.DEPTH),
            "stale pose": lambda: self._muted(Stream.TF, Stream.ODOMETRY),
            "stale scan": lambda: self._muted(Stream.SCAN),
            "pause": self._paused,
            "a frozen node": self._frozen,
            "an obstacle": self._obstacle,
            "a drop": self._drop,
            "the bumper": self._bumper,
            "a killed node": self._killed,
        }

    def each(self) -> Iterator[tuple[str, float]]:
        """Each cause, with the seconds from it to a standstill. The last one ends the run."""
        for name, cause in self._causes.items():
            self._get_going()
            with cause():
                yield name, self._until_still()

    def _get_going(self) -> None:
        robot = self._robot
        robot.start()
        robot.hurry(60, until=lambda: robot.body.speed_m_s > 0.19)
        if not robot.body.speed_m_s:
            raise TimeoutError(f"the robot does not go forward: {robot.diagnostics}")

    def _until_still(self) -> float:
        return self._robot.run(5, until=lambda: not self._robot.body.moving)

    @contextmanager
    def _muted(self, *streams: Stream) -> Iterator[None]:
        self._robot.base.muted.update(streams)
        yield
        self._robot.base.muted.clear()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self._robot.send("pause")
        yield

    @contextmanager
    def _frozen(self) -> Iterator[None]:
        """Launch does not notice this, so only the missing heartbeat can."""
        planner = self._stack.node("ell_planner")
        planner.suspend()
        yield
        planner.resume()

    @contextmanager
    def _killed(self) -> Iterator[None]:
        self._stack.node("ell_mapper").kill()
        yield

    @contextmanager
    def _bumper(self) -> Iterator[None]:
        self._robot.base.bumper_held = True
        yield
        self._robot.base.bumper_held = False

    @contextmanager
    def _obstacle(self) -> Iterator[None]:
        """It hangs above the laser's plane."""
        x, y = self._ahead_xy_m()
        self._world.rebuild(hall(((x - 0.15, y - 0.15, 0.4), (x + 0.15, y + 0.15, 0.9))))
        yield
        self._world.rebuild(hall())

    @contextmanager
    def _drop(self) -> Iterator[None]:
        self._world.rebuild(hall(pit_xy_m=self._ahead_xy_m()))
        yield
        self._world.rebuild(hall())

    def _ahead_xy_m(self) -> tuple[float, float]:
        return (self._robot.body.pose @ Pose((0.95, 0.0, 0.0))).xy_m
