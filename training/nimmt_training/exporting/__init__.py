"""Writing a model as an agent that plays without torch."""
