"""A real robot or a bag as a source of frames and a sink of actions."""
