"""The master: the entity network, with opponent statistics, a belief and the win probability."""
