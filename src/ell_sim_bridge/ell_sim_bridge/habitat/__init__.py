"""The habitat-sim backend, which runs Habitat in a process of its own."""
