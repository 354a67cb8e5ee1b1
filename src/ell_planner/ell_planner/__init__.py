"""Frontier choice, shortest paths, local goals and the path follower."""
