# Published once a node is ready, after each Episode event, and when it stops.
string node
uint32 sequence  # of the last Episode event that it has dealt with
bool stopping
string settings_json       # its settings, by name
string[] other_settings    # parameters that it was given and does not know
string stage_seconds_json  # its time in this episode, by stage
