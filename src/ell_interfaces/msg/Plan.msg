# The planner's answer to one ActionResult.
ActionResult result
Viewpoint view              # where it planned from
float64 explored_m2
float64[] path_xy_m         # x, y, x, y ... in the map frame, from the robot to its goal
float64[2] local_goal_xy_m  # where the path next bends
uint8 follow                # the path follower's move, one of Action's
bool forward_blocked
string finished             # explored or stuck once there is nowhere left to go, else empty
