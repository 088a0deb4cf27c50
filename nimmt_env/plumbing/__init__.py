"""What knows nothing of the game."""
