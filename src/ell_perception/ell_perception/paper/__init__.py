"""The learner of the paper, section 3.2."""
