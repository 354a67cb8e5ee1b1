# Asks for the next action. The stamp is that of the first frame taken at rest after the last one.
uint8 NONE=255

uint8 DONE=0
uint8 BUMPED=1
uint8 ABORTED=2

std_msgs/Header header
uint8 action 255  # one of Action's, or NONE on an episode's first frame
uint8 outcome
