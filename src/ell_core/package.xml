<?xml version="1.0"?>
<package format="3">
  <name>ell_core</name>
  <version>0.2.0</version>
  <description>Frames, actions, labels, camera geometry and settings that all stages share.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
