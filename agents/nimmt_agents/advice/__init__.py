"""What an agent thinks of a seat's decisions: as a hint, or as the review of a game."""
