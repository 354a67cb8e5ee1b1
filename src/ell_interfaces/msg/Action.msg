# The policy's answer to the ActionResult that has this header's stamp.
uint8 FORWARD=0
uint8 LEFT=1
uint8 RIGHT=2
uint8 ANNOTATE=3

std_msgs/Header header
uint8 action
string end_reason  # if set (explored, stuck, step_limit), the episode is over and action means nothing
