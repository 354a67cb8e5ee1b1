"""`ell bench`: one module a suite, each with a `Settings` class and `run(settings)`."""
