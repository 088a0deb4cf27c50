"""What users of Stable-Baselines3 need: the VecEnv, and their models as agents."""
