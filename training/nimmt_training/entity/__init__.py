"""Training the entity network in torch."""
