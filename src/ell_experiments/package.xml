<?xml version="1.0"?>
<package format="3">
  <name>ell_experiments</name>
  <version>0.2.0</version>
  <description>The recorder node, and the ell command: runs, training, evaluation, benchmarks.</description>
  <maintainer email="maintainers@example.invalid">embodied-lifelong-learning</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>ell_annotator</exec_depend>
  <exec_depend>ell_core</exec_depend>
  <exec_depend>ell_interfaces</exec_depend>
  <exec_depend>ell_mapper</exec_depend>
  <exec_depend>ell_perception</exec_depend>
  <exec_depend>ell_planner</exec_depend>
  <exec_depend>ell_policy</exec_depend>
  <exec_depend>ell_robot_bridge</exec_depend>
  <exec_depend>ell_ros</exec_depend>
  <exec_depend>ell_sim_bridge</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tensorboard-pip</exec_depend>
  <exec_depend>python3-torchrl-pip</exec_depend>
  <exec_depend>python3-trimesh-pip</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
