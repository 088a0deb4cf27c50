"""Self-play among the learner, its past selves and other agents."""
