<?xml version="1.0"?>
<package format="3">
  <name>ell_perception</name>
  <version>0.2.0</version>
  <description>Semantic segmentation that learns from a few labels, and keeps them.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>ell_core</exec_depend>
  <exec_depend>ell_interfaces</exec_depend>
  <exec_depend>ell_ros</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>python3-huggingface-hub-pip</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-timm-pip</exec_depend>
  <exec_depend>python3-torchvision-pip</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
