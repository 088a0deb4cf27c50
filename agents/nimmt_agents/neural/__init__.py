"""Agents that play from a network's scores."""
