# Hello Robot Stretch. Start stretch_driver with mode:=navigation and broadcast_odom_tf:=True, stow
# the arm, and tilt the head 30 degrees down. The camera is on its side: frames are turned
# upright from its pose in TF.
/**:
  ros__parameters:
    rgb_topic: /camera/color/image_raw
    depth_topic: /camera/aligned_depth_to_color/image_raw
    cmd_vel_topic: /stretch/cmd_vel
    base_frame: base_link
    # It turns about its drive wheels, at the front, so its rear corners swing wide.
    radius_m: 0.34
    obstacle_max_height_m: 1.45
    max_speed_m_s: 0.15
    max_turn_rad_s: 0.5
