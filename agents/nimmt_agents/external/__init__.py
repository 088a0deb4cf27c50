"""Agents that live elsewhere: in another process, another language, or a language model."""
