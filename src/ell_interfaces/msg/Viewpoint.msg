# Where the robot and its undistorted pinhole camera were at header.stamp, in the map frame.
std_msgs/Header header
geometry_msgs/Pose camera  # optical axes: z forward, x right, y down
geometry_msgs/Pose base    # the footprint; its z is the height of the floor
float64 fx
float64 fy
float64 cx
float64 cy
uint32 width
uint32 height
