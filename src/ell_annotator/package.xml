<?xml version="1.0"?>
<package format="3">
  <name>ell_annotator</name>
  <version>0.2.0</version>
  <description>The web page for the live view and a person's labels.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>ell_core</exec_depend>
  <exec_depend>ell_interfaces</exec_depend>
  <exec_depend>ell_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-fastapi</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-uvicorn</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
