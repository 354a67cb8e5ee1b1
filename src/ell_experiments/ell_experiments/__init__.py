"""The ell command: runs, recording, training, evaluation and benchmarks."""
