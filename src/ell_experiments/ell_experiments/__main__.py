"""`python -m ell_experiments` is the `ell` command."""

import sys

from ell_experiments.cli import main

if __name__ == "__main__":
    sys.exit(main())
