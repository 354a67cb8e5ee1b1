"""A recipe as a launch description. The only module that needs `launch`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from ell_bringup.stack import CLOSING_S, Recipe, Stack, take_flag
from launch import LaunchContext, LaunchDescription

RVIZ_CONFIG = Path(__file__).with_name("config") / "ell.rviz"


def describe(recipe: Recipe) -> LaunchDescription:
    def start(context: LaunchContext) -> list[Any]:
        """Any setting may be given on the command line, declared or not."""
        names = {argument.name for argument in recipe.arguments}
        names.update(word.partition(":=")[0] for word in context.argv)
        given = {k: v for k, v in context.launch_configurations.items() if k in names}
        return _actions(recipe.stack(given))

    declared = [
        DeclareLaunchArgument(a.name, default_value=a.default, description=a.description)
        for a in recipe.arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _actions(stack: Stack) -> list[Any]:
    actions = [
        Node(
            package=node.package,
            executable=node.name,
            ros_arguments=stack.ros_arguments(),
            additional_env=dict(stack.environment),
            output="screen",
            sigterm_timeout=str(CLOSING_S),
            on_exit=_end_launch,
        )
        for node in stack.nodes
    ]
    return [*actions, _rviz(stack)] if stack.rviz else actions


def _rviz(stack: Stack) -> Any:
    if "rviz2" not in get_packages_with_prefixes():
        return LogInfo(msg="RViz is not installed, so the run goes on without it")
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=stack.namespace,
        arguments=["--display-config", str(RVIZ_CONFIG)],
        parameters=[{"use_sim_time": take_flag(dict(stack.settings), "use_sim_time")}],
        remappings=[("/tf", "tf")] if stack.own_tf else [],
        additional_env=dict(stack.environment),
    )


def _end_launch(event: Any, context: LaunchContext) -> Any:
    """No node is any use without the others. Raising is how a launch gets a failing exit code."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} ended with code {event.returncode}: see above")
    return Shutdown(reason=f"{event.process_name} has finished")
