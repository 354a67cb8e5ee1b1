"""The fast learner: a small head on a frozen backbone."""
