# TurtleBot 4. As shipped its OAK-D gives no depth: in oakd_pro.yaml set camera.i_pipeline_type to
# RGBD and rgb.i_publish_topic to true. Undock the robot before starting.
/**:
  ros__parameters:
    rgb_topic: /oakd/rgb/image_raw
    depth_topic: /oakd/stereo/image_raw
    bumper_topic: /hazard_detection
    base_frame: base_link
    radius_m: 0.18
    obstacle_max_height_m: 0.45
    # The base cannot climb much more than a carpet's edge.
    obstacle_min_height_m: 0.03
