"""The master: the entity network, with a memory, a belief and an eye on the win."""
