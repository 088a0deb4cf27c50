"""Agents that follow rules of thumb, count cards or search."""
