<?xml version="1.0"?>
<package format="3">
  <name>ell_mapper</name>
  <version>0.2.0</version>
  <description>An occupancy grid and its frontiers from depth and pose.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>ell_core</exec_depend>
  <exec_depend>ell_interfaces</exec_depend>
  <exec_depend>ell_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
