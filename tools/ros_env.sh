# Sourced by the other scripts here. Sets `root` and `venv`, and `ros_source` to where ROS 2 comes
# from: "installed" (a sourced one always wins), "wheels" or "none".
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$(cd "$root" && cd "${VENV:-.venv}" && pwd)
wheels=$venv/ros

prepend() { export "$1=$2${!1:+:${!1}}"; }

# The wheels lie in a prefix of their own that only these variables reveal, so that plain `ell`
# never pays for them.
use_wheels() {
    local packages folder
    packages=$(echo "$wheels"/lib/python3*/site-packages)
    prepend AMENT_PREFIX_PATH "$wheels"
    prepend CMAKE_PREFIX_PATH "$wheels"
    prepend PYTHONPATH "$packages"
    for folder in "$packages"/ros_*.libs "$wheels/lib"; do
        prepend LD_LIBRARY_PATH "$folder"
    done
}

if [[ -n ${ROS_DISTRO:-} ]]; then
    ros_source=installed
elif [[ $(uname -sm) == "Linux x86_64" ]]; then
    ros_source=wheels
else
    ros_source=none
fi
