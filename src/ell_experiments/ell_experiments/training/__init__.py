"""`ell train`: the environment, its rewards, imitation and PPO."""
