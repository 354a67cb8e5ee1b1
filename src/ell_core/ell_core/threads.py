"""How PyTorch's worker threads wait between two operations."""

import os

SPIN_COUNT = 1000
"""Long enough to catch a network's next layer. With GNU OpenMP's own 300,000, a waiting thread
keeps the core from the one that it waits for whenever another program is busy."""


def limit_spinning() -> None:
    """Call it before torch is imported. Child processes inherit it, and a user's choice wins."""
    if "OMP_WAIT_POLICY" not in os.environ:  # a spin count would overrule it
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPIN_COUNT))
