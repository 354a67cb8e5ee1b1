"""Agents that decide when to move and when to ask for a label."""
