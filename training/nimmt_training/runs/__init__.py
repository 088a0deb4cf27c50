"""A training run: its config, its learner, its loop and its checkpoint."""
