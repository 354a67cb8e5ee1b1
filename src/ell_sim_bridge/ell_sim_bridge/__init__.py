"""Simulated worlds: scene readers, house generator, renderer and Habitat backend."""
