"""Launch files, parameter files, the RViz config, and all nodes in one process."""
