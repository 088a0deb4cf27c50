"""The engine in the formats that RL libraries expect. No rule of the game is here."""
