# Perception's model and labels.
uint32 version  # rises with each new set of weights
bool trained
string[] inputs  # what a prediction can use, poorest first and the run's own last; empty without a learner
ClassList classes
int32[] label_ids  # this building's stored labels
uint32 edits       # rises whenever a stored label is replaced or a class is renamed
