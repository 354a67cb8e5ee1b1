# Asks for a label. Answer with submit_label, at any time and any number of times, or delete_label.
int32 label_id
Frame frame
sensor_msgs/Image guess  # 16SC1, the model's prediction; empty when a simulator is to answer
ClassList classes        # the ids of guess
