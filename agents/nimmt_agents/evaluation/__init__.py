"""Measuring agents: the arena, the standard suite, and their results."""
