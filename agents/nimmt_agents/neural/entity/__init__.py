"""The entity network, which plays under any rules."""
