# A RealSense on any base that runs Nav2. Start the camera with
#   ros2 launch realsense2_camera rs_launch.py enable_sync:=true
# Its own depth is used: it sees more of the floor than depth that is aligned to colour.
/**:
  ros__parameters:
    rgb_topic: /camera/camera/color/image_raw
    depth_topic: /camera/camera/depth/image_rect_raw
    drive: nav2
    # Measure these two on your robot. The radius encloses all of it, from its turning axis.
    radius_m: 0.25
    obstacle_max_height_m: 1.4
