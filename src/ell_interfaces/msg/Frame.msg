# Colour and depth, aligned pixel for pixel.
Viewpoint view
sensor_msgs/Image rgb    # rgb8
sensor_msgs/Image depth  # 32FC1, metres, NaN where unknown
