"""The game as numbers for a learner: observations, actions and rewards."""
