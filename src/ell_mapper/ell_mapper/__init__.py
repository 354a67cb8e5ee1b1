"""Occupancy grid and frontiers from depth and pose."""
