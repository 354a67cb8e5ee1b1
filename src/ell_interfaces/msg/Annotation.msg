# A frame with its labels.
Frame frame
sensor_msgs/Image labels  # 16SC1 ids of classes, -1 where unlabelled
ClassList classes
