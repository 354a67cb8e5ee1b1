<?xml version="1.0"?>
<package format="3">
  <name>ell_policy</name>
  <version>0.2.0</version>
  <description>Agents that choose between moving and asking for a label.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>ell_core</exec_depend>
  <exec_depend>ell_interfaces</exec_depend>
  <exec_depend>ell_ros</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
