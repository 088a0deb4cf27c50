"""Training the master's network: numpy plays, and torch learns."""
