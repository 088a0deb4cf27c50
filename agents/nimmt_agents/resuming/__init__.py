"""Folders that a later command goes on in: the arena's `out`, data sets and training runs."""
