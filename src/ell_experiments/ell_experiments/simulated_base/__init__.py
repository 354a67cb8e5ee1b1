"""A wheeled robot that behaves like hardware, for the tests and benchmarks of the robot bridge."""
