<?xml version="1.0"?>
<package format="3">
  <name>ell_bringup</name>
  <version>0.2.0</version>
  <description>Launch files, parameter files, the RViz config, and all nodes in one process.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>ell_annotator</exec_depend>
  <exec_depend>ell_experiments</exec_depend>
  <exec_depend>ell_mapper</exec_depend>
  <exec_depend>ell_perception</exec_depend>
  <exec_depend>ell_planner</exec_depend>
  <exec_depend>ell_policy</exec_depend>
  <exec_depend>ell_robot_bridge</exec_depend>
  <exec_depend>ell_ros</exec_depend>
  <exec_depend>ell_sim_bridge</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
