"""Frames, actions, labels, camera geometry, settings and frame folders."""
