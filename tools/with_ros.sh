#!/usr/bin/env bash
# Runs a command with ROS 2, the built workspace and the project's Python environment at hand.
source "$(dirname "$0")/ros_env.sh"

if [[ $ros_source == wheels && -d $wheels ]]; then
    use_wheels
fi
if [[ $ros_source != none && -f $root/ros2_ws/install/local_setup.bash ]]; then
    COLCON_PYTHON_EXECUTABLE=$venv/bin/python source "$root/ros2_ws/install/local_setup.bash"
    # The workspace holds copies of the Python packages. The checkout's own come first.
    for package in "$root"/src/*/; do
        prepend PYTHONPATH "${package%/}"
    done
fi
prepend PATH "$venv/bin"
exec "$@"
