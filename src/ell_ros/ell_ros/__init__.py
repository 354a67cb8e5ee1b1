"""Message conversion, frame synchronising, QoS and parameters."""
